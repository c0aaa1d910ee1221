import { withoutSecrets } from "../audit/secrets.ts";
import { ChangeSet } from "../changes/change_set.ts";
import type { Deadline } from "../sandbox/deadline.ts";
import type { Attendant } from "../sandbox/exchange.ts";
import type { Service } from "../sandbox/frames.ts";
import { NOTHING_OFF_LIMITS } from "../sandbox/confinement.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { isObject } from "../shared/json.ts";
import { LIMITS } from "../shared/limits.ts";
import { type CallResult, type Success, ToolError } from "../shared/result.ts";
import { untilAborted } from "../shared/until_aborted.ts";
import type { Request } from "./admit.ts";
import { type Call, secretsOf } from "./call.ts";
import type { Caller } from "./caller.ts";
import { checkOutput } from "./check_output.ts";

/** The gate, for the calls that a tool makes. */
export type Pass = (request: Request) => Promise<CallResult>;

export interface Done {
  result: Success;
  changes?: ChangeSet;
}

/** Runs a call in the sandbox and checks what comes back. Throws if it fails. Commits nothing. */
export async function runCall(call: Call, sandbox: Sandbox, pass: Pass, { warm }: { warm: boolean }): Promise<Done> {
  const { tool, site, job, caller, given, through } = call;
  const { access, rawWrite } = job.grants;
  const run = {
    args: given,
    config: site.configOf(tool),
    offLimits: access === "none"
      ? { ...NOTHING_OFF_LIMITS, version: 0 }
      : await site.scanFor(call.subject, rawWrite).current(),
    owner: [caller.session, tool.manifest.name, site.workspace.path, caller.feature].join("\n"),
    warm,
    nested: through.length > 0,
  };
  const { result, staged } = await sandbox.run(job, run, attendantOf(call, pass));
  if (rawWrite) site.expireScans();
  if (!result.success) throw new ToolError(result.error, result.code);
  checkOutput(tool.manifest, result, job.limits.outputBytes);
  return {
    result,
    changes: staged && new ChangeSet(staged, { root: site.workspace.path, access, protection: site.protection }),
  };
}

function attendantOf(call: Call, pass: Pass): Attendant {
  const { caller, tool: { manifest: { name } } } = call;
  const clean = <T>(said: T) => withoutSecrets(said, secretsOf(call));
  return {
    signal: caller.signal,
    log: (level, message) => heedless(() => caller.onLog?.({ tool: name, level, message: clean(message) })),
    progress: (progress) => heedless(() => caller.onProgress?.(clean(progress))),
    serve: (request, signal, deadline) =>
      request.service === "ask"
        ? ask(call, clean(request), signal, deadline)
        : callOther(call, clean(request), signal, deadline, pass),
  };
}

async function ask(
  { caller, tool }: Call,
  { question, options }: Service & { service: "ask" },
  signal: AbortSignal,
  deadline: Deadline,
): Promise<CallResult> {
  if (!caller.ask) throw new ToolError("This client cannot put a question to the user. Ask in your own reply instead.");
  const asked = { tool: tool.manifest.name, question, ...options && { options: [...options] }, signal };
  const answer = await deadline.hold(() => untilAborted(Promise.resolve(caller.ask!(asked)), signal));
  if (typeof answer !== "string") throw new ToolError("The user gave no answer.", "DECLINED");
  return { success: true, data: answer };
}

// deno-lint-ignore require-await -- A refusal is to be a rejection.
async function callOther(
  { caller, tool, job, site, through }: Call,
  request: Service & { service: "call" },
  signal: AbortSignal,
  deadline: Deadline,
  pass: Pass,
): Promise<CallResult> {
  const { name } = tool.manifest;
  if (!job.grants.call.includes(request.tool)) {
    throw new ToolError(
      `${name} may not call ${JSON.stringify(request.tool)}: that needs permissions.call.`,
      "NOT_PERMITTED",
    );
  }
  if (through.length >= LIMITS.callDepth) {
    throw new ToolError(
      `Tools can call tools at most ${LIMITS.callDepth} deep: ${[...through, name].join(" > ")}.`,
      "LIMIT",
    );
  }
  if (!isObject(request.args)) throw new ToolError("The arguments of ctx.call must be an object.", "INVALID_INPUT");
  const { confirm, ask } = caller;
  const inner: Caller = {
    ...caller,
    signal,
    onProgress: undefined,
    confirm: confirm && ((request) => deadline.hold(() => confirm(request))),
    ask: ask && ((question) => deadline.hold(() => ask(question))),
  };
  const args = { ...request.args, workspace: site.workspace.name };
  return pass({ name: request.tool, args, caller: inner, through: [...through, name] });
}

/** A listener that throws has no say in the call. */
function heedless(tell: () => void): void {
  try {
    tell();
  } catch {
    // See above.
  }
}
