import { withoutSecrets } from "../audit/secrets.ts";
import type { ChangeSet } from "../changes/change_set.ts";
import { Journal } from "../changes/journal.ts";
import type { Deadline } from "../sandbox/deadline.ts";
import type { Attendant } from "../sandbox/exchange.ts";
import type { Service } from "../sandbox/frames.ts";
import { isObject, isStringList, type JsonObject, own } from "../shared/json.ts";
import { LIMITS } from "../shared/limits.ts";
import type { Capability } from "../shared/manifest.ts";
import { type CallResult, ToolError } from "../shared/result.ts";
import { untilAborted } from "../shared/until_aborted.ts";
import { boundsOf, type Call, secretsOf } from "./call.ts";
import type { Caller } from "./caller.ts";
import type { GateParts } from "./gate.ts";
import type { Pass } from "./run_call.ts";

/** A running call, as the host's services see it. */
export interface Serving {
  call: Call;
  parts: GateParts;
  pass: Pass;
  /** What `ctx.undo` has staged. */
  undo?: ChangeSet;
}

/** `signal` aborts when the call ends; `deadline` is held while a person is waited for. */
export interface Waiting {
  signal: AbortSignal;
  deadline: Deadline;
}

/** `input` comes from the tool's process, and is checked here. */
type Serve = (serving: Serving, input: JsonObject, waiting: Waiting) => Promise<CallResult>;

const SERVICES: Record<Service["service"], Serve> = { ask, call: callOther, undo };

/** What the host does for a running call: it passes on what the tool says, and serves its requests. */
export function attendantOf(serving: Serving): Attendant {
  const { caller, subject: { name } } = serving.call;
  const clean = <T>(said: T) => withoutSecrets(said, secretsOf(serving.call));
  return {
    signal: caller.signal,
    log: (level, message) => heedless(() => caller.onLog?.({ tool: name, level, message: clean(message) })),
    progress: (progress) => heedless(() => caller.onProgress?.(clean(progress))),
    async serve({ service, input }, signal, deadline) {
      const serve = own(SERVICES, service);
      if (!serve) throw new ToolError(`The host has no service ${JSON.stringify(service)}.`);
      return await serve(serving, clean(input), { signal, deadline });
    },
  };
}

async function ask(
  { call: { caller, subject } }: Serving,
  input: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  if (!caller.ask) throw new ToolError("This client cannot put a question to the user. Ask in your own reply instead.");
  const options = isStringList(input.options) &&
    { options: input.options.slice(0, 100).map((one) => one.slice(0, 200)) };
  const question = { tool: subject.name, question: String(input.question).slice(0, 10_000), ...options, signal };
  const answer = await deadline.hold(() => untilAborted(Promise.try(caller.ask!, question), signal));
  if (typeof answer !== "string") throw new ToolError("The user gave no answer.", "DECLINED");
  return { success: true, data: answer };
}

async function callOther(
  { call, pass }: Serving,
  { tool, args }: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  const { caller, subject: { name }, job, site, through } = call;
  if (typeof tool !== "string" || !job.grants.call.includes(tool)) {
    throw new ToolError(`${name} may not call ${JSON.stringify(tool)}: that needs permissions.call.`, "NOT_PERMITTED");
  }
  if (through.length >= LIMITS.callDepth) {
    throw new ToolError(
      `Tools can call tools at most ${LIMITS.callDepth} deep: ${[...through, name].join(" > ")}.`,
      "LIMIT",
    );
  }
  if (!isObject(args)) throw new ToolError("The arguments of ctx.call must be an object.", "INVALID_INPUT");
  const { confirm, ask } = caller;
  const inner: Caller = {
    ...caller,
    signal,
    commanded: false,
    onProgress: undefined,
    confirm: confirm && ((request) => deadline.hold(() => confirm(request))),
    ask: ask && ((question) => deadline.hold(() => ask(question))),
  };
  return await pass({
    name: tool,
    args: { ...args, workspace: site.workspace.name },
    caller: inner,
    through: [...through, name],
  });
}

async function undo(serving: Serving, { id }: JsonObject): Promise<CallResult> {
  const { call, parts } = serving;
  need(call, "undo");
  if (serving.undo) throw new ToolError("One call can undo one change.");
  const { stageUndo } = await import("../changes/undo.ts");
  const which = { id: id === undefined ? undefined : String(id), principal: call.caller.principal };
  const { changes, undone } = await stageUndo(new Journal(parts.home, call.site.workspace.path), boundsOf(call), which);
  serving.undo = changes;
  return { success: true, data: undone };
}

function need({ job, subject }: Call, capability: Capability): void {
  if (job.grants.host.includes(capability)) return;
  throw new ToolError(`${subject.name} must declare permissions.host: ["${capability}"] for that.`, "NOT_PERMITTED");
}

function heedless(tell: () => void): void {
  try {
    tell();
  } catch {
    // A listener that throws has no say in the call.
  }
}
