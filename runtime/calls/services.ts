import { withoutSecrets } from "../audit/secrets.ts";
import type { ChangeSet } from "../changes/change_set.ts";
import type { Service } from "../core/frames.ts";
import { type JsonObject, own } from "../core/json.ts";
import { CAPABILITIES, type Capability } from "../core/manifest.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { GateParts } from "../gate/gate.ts";
import { authorizeFetch } from "../host/services/fetch.ts";
import { judgeAs } from "../host/services/judge_as.ts";
import { open } from "../host/services/open.ts";
import { script } from "../host/services/script.ts";
import { ask, callOther, changes, undo, vaults } from "../host/services/services.ts";
import type { CallHandlers, Deadline } from "../sandbox/process/exchange.ts";
import { type Call, isPreviewed, secretsOf } from "./call.ts";
import type { Caller } from "./caller.ts";
import type { HandleCall } from "./executor.ts";
import type { NestedCalls } from "./nested_calls.ts";
import { readable } from "./verdict.ts";

/** A running call, as the host's services see it. */
export interface RunningCall {
  call: Call;
  parts: GateParts;
  handleCall: HandleCall;
  nested?: NestedCalls;
  /** What `ctx.undo` has staged. */
  undo?: ChangeSet;
}

/** `signal` aborts when the call ends; `deadline` is held while a person is waited for. */
export interface Waiting {
  signal: AbortSignal;
  deadline: Deadline;
}

/** `input` comes from the tool's process, and is checked here. */
export type Serve = (running: RunningCall, input: JsonObject, waiting: Waiting) => Promise<CallResult>;

/** Throws unless the call may use the capability. */
export function need(call: Call, capability: Capability): void {
  const { spec, subject: { name } } = call;
  if (!spec.grants.host.includes(capability)) {
    throw new ToolError(`${name} must declare permissions.host: ["${capability}"] for that.`, "NOT_PERMITTED");
  }
  if (CAPABILITIES[capability] === "EXTERNAL" && isPreviewed(call)) {
    throw new ToolError(`${name} runs before it is approved, so it cannot use ctx.${capability}.`, "NOT_PERMITTED");
  }
}

/** The caller of what a running call sets off. The user's command covered the outer call alone. */
export function innerCaller(caller: Caller, { signal, deadline }: Waiting): Caller {
  const { confirm, ask } = caller;
  return {
    ...caller,
    signal,
    commanded: false,
    onProgress: undefined,
    confirm: confirm && ((request) => deadline.hold(() => confirm(request))),
    ask: ask && ((question) => deadline.hold(() => ask(question))),
  };
}

const SERVICES: Record<Service["service"], Serve> = {
  ask,
  call: callOther,
  changes,
  judgeAs,
  readable,
  undo,
  fetch: authorizeFetch,
  open,
  vaults,
  script,
};

/** What the host does for a running call: it passes on what the tool says, and serves its requests. */
export function handlersOf(running: RunningCall): CallHandlers {
  const { caller, subject: { name } } = running.call;
  const clean = <T>(said: T) => withoutSecrets(said, secretsOf(running.call));
  return {
    signal: caller.signal,
    log: (level, message) => heedless(() => caller.onLog?.({ tool: name, level, message: clean(message) })),
    progress: (progress) => heedless(() => caller.onProgress?.(clean(progress))),
    async serve({ service, input }, signal, deadline) {
      const serve = own(SERVICES, service);
      if (!serve) throw new ToolError(`The host has no service ${JSON.stringify(service)}.`);
      return await serve(running, clean(input), { signal, deadline });
    },
  };
}

function heedless(tell: () => void): void {
  try {
    tell();
  } catch {
    // A listener that throws has no say in the call.
  }
}
