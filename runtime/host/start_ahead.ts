// A server starts the processes that the next calls are likely to need, in the pauses between calls.
import { redact } from "../audit/redact.ts";
import { verdictOn } from "../calls/verdict.ts";
import { resolveCall } from "../gate/resolve_call.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import type { ToolList } from "../workspace/tool_list.ts";

/** Calls that follow each other more closely than this would only be slowed by a start. */
const PAUSE_MS = 20;

/** Starts a process if it is missing. A failure costs only time, since the call then starts its own process. */
type Task = () => Promise<void> | undefined;

export class StartAhead implements AsyncDisposable {
  #calls = 0;
  #endedAt = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #work: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  /** `tasks` run in each pause. */
  constructor(private readonly tasks: Task[]) {}

  callBegan(): void {
    this.#calls++;
  }

  callEnded(): void {
    this.#calls--;
    this.#endedAt = performance.now();
    if (this.#timer === undefined) this.#awaitPause();
  }

  /** Runs a task after those that are under way. */
  run(task: Task): void {
    this.#work = this.#work.then(() => this.#isClosed ? undefined : task()).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.#work;
  }

  #awaitPause(): void {
    if (this.#isClosed) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (this.#calls > 0) return;
      if (performance.now() - this.#endedAt < PAUSE_MS - 1) return this.#awaitPause();
      for (const task of this.tasks) this.run(task);
    }, PAUSE_MS);
    Deno.unrefTimer(this.#timer);
  }
}

/** Starts the first spare. Then it judges a call that is neither run nor logged, so that the code for that is compiled. */
export async function prepareFirstCall(
  { workspaces, sandbox, tools }: { workspaces: WorkspaceRegistry; sandbox: Sandbox; tools: ToolList },
): Promise<void> {
  const context = await workspaces.any();
  const { protectedPaths, version } = await context.scan().current();
  const { workspace, externalPaths } = context;
  await sandbox.renewSpare({
    workspace: workspace.path,
    externalPaths,
    protectedPaths: { ...protectedPaths, version },
  });
  for (const path of ["a.md", "a/b.md"]) {
    const caller = { frontend: "library", session: "" } as const;
    const args = { workspace: workspace.name, path };
    const { reason } = verdictOn(await resolveCall(tools, { name: "read_file", args, caller, through: [] }), undefined);
    redact({ ...caller, tool: "read_file", args, reason }, { fields: [], values: [] });
  }
}
