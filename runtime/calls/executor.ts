import type { Catalog } from "../catalog/catalog.ts";
import { ChangeSet, type PendingChanges } from "../changes/change_set.ts";
import type { JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import type { Manifest } from "../core/manifest.ts";
import { type Success, ToolError } from "../core/result.ts";
import { type Checker, checker } from "../core/schema/check.ts";
import { structureOf } from "../core/schema/rewrite.ts";
import type { CallHandlers, Outcome } from "../sandbox/process/exchange.ts";
import type { Run, Sandbox } from "../sandbox/sandbox.ts";
import { protectedPathsOf, unseenNotice } from "../workspace/protected_paths.ts";
import { checkFolders } from "./arguments.ts";
import { boundsOf, type Call } from "./call.ts";
import { unsetSecretNotices } from "./secrets.ts";
import { handlersOf, type RunningCall, type Services } from "./services.ts";

export interface ExecutionResult {
  result: Success;
  /** What the tool has staged. It is not committed yet. */
  changes?: PendingChanges;
  /** For a prompt about a command that has run: a sentence on how it ended. */
  ran?: string;
}

type CommandHooks = Pick<Run, "overlay" | "ahead" | "isReviewed" | "beforeRun" | "afterExit">;

type SandboxOptions = Pick<Run, "protectedPaths" | "warm"> & CommandHooks;

export interface RunOptions extends Partial<Pick<Run, "protectedPaths">>, CommandHooks {
  /** The tool's process may serve, or may have served, another call. */
  warm: boolean;
  /** A person has approved this very call. */
  confirmed?: boolean;
}

/** Runs a call, in the sandbox or on its mounted server, and checks what comes back. It never asks or commits. */
export class Executor {
  constructor(
    private readonly sandbox: Sandbox,
    private readonly catalog: Catalog,
    private readonly services: Services,
    private readonly whileWaiting?: () => void,
  ) {}

  /** Throws if the call fails. */
  async run(call: Call, { confirmed, ...options }: RunOptions): Promise<ExecutionResult> {
    const { tool, spec } = call;
    using _stage = call.caller.span?.stage("execute");
    const protectedPaths = options.protectedPaths ?? await protectedPathsOf(call, { confirmed });
    const running: RunningCall = { call };
    const handlers = handlersOf(running, this.services);
    handlers.whileWaiting = this.whileWaiting;
    const { network } = call;
    if (network) {
      network.call = call;
      handlers.started = (waiting) => network.waiting = waiting;
    }
    const { result, staged } = tool.manifest.mounted
      ? await this.#runMounted(call, handlers)
      : await this.#runSandboxed(call, { ...options, protectedPaths }, handlers);

    const notices = protectedPaths.unseen.length > 0 ? [unseenNotice(protectedPaths.unseen)] : [];
    notices.push(...network?.noticesOn(result) ?? []);
    notices.push(...unsetSecretNotices(call, result));
    if (!result.success) throw new ToolError([result.error, ...notices].join(" "), result.code);
    checkOutput(tool.manifest, result, spec.limits.outputBytes);
    if (notices.length > 0) result.notice = [result.notice ?? [], notices].flat().join(" ");

    if (staged && running.undo) throw new ToolError("A call that undoes a change can make no other.");
    const changes = staged ? ChangeSet.of(staged, boundsOf(call)) : running.undo;
    if (changes) checkFolders(call, changes.draft);
    return { result, changes };
  }

  /** Runs only the checks in the tool's schema that JSON Schema cannot express. Throws if one fails. */
  async checkArguments({ tool, given, caller }: Call): Promise<void> {
    if (tool.manifest.refined) await this.sandbox.check(tool.code, given, caller.signal);
  }

  async #runMounted(call: Call, handlers: CallHandlers): Promise<Outcome> {
    const { runMounted } = await import("./mounted_call.ts");
    return { result: await runMounted(this.catalog, call, handlers) };
  }

  async #runSandboxed(
    call: Call,
    options: SandboxOptions,
    handlers: CallHandlers,
  ): Promise<Outcome> {
    const { context, spec } = call;
    try {
      return await this.sandbox.run(spec, runOf(call, options), handlers);
    } finally {
      if (spec.grants.rawWrite && (!options.overlay || spec.grants.folders)) context.expireScans();
    }
  }
}

/** The call as the sandbox needs it. */
export function runOf(
  { tool, context, spec, caller, given, through, job, network }: Call,
  options: SandboxOptions,
): Run {
  return {
    ...options,
    args: given,
    config: context.configOf(tool),
    owner: [caller.session, tool.manifest.name, context.workspace.path, caller.feature].join("\n"),
    nested: through.length > 0,
    isJob: job !== undefined,
    egress: spec.grants.isReadingMode ? undefined : network?.egress,
  };
}

/** The keywords that a result may no longer satisfy once it has been cut to its limit. */
const SIZE_KEYWORDS = ["minLength", "maxLength", "minItems"];

const outputCheckers = new WeakMap<JsonSchema, { whole: Checker; cut?: Checker }>();

/** The guest has checked and cut the result already. The host checks again, since the guest runs the tool's code. */
function checkOutput({ outputSchema }: Manifest, result: Success, outputBytes: number): void {
  if (JSON.stringify(result.data).length > outputBytes) {
    throw new ToolError(`The tool's result is over its limit of ${outputBytes} bytes.`, "LIMIT");
  }
  if (result.content && JSON.stringify(result.content).length * 3 / 4 > LIMITS.mediaBytes) {
    const problem = `The tool's images and other content are over the limit of ${LIMITS.mediaBytes} bytes.`;
    throw new ToolError(problem, "LIMIT");
  }
  if (!outputSchema) return;
  const problems = outputChecker(outputSchema, Boolean(result.notice))(result.data);
  if (problems.length === 0) return;
  throw new ToolError(`The tool's result does not fit its outputSchema: ${problems.join(" ")}`, "INVALID_OUTPUT");
}

function outputChecker(schema: JsonSchema, mayBeCut: boolean): Checker {
  if (!outputCheckers.has(schema)) outputCheckers.set(schema, { whole: checker(structureOf(schema)) });
  const known = outputCheckers.get(schema)!;
  if (!mayBeCut) return known.whole;
  return known.cut ??= checker(structureOf(schema, SIZE_KEYWORDS));
}
