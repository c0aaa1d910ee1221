import type { ChangeSet } from "../../changes/change_set.ts";
import type { Deadline } from "../../sandbox/deadline.ts";
import type { JsonObject } from "../../shared/json.ts";
import { CAPABILITIES, type Capability } from "../../shared/manifest.ts";
import { type CallResult, ToolError } from "../../shared/result.ts";
import { type Call, isPreviewed } from "../call.ts";
import type { Caller } from "../caller.ts";
import type { GateParts } from "../gate.ts";
import type { Pass } from "../run_call.ts";
import type { NestedCalls } from "./nested_calls.ts";

/** A running call, as the host's services see it. */
export interface Serving {
  call: Call;
  parts: GateParts;
  pass: Pass;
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
export type Serve = (serving: Serving, input: JsonObject, waiting: Waiting) => Promise<CallResult>;

/** Throws unless the call may use the capability. */
export function need(call: Call, capability: Capability): void {
  const { job, subject: { name } } = call;
  if (!job.grants.host.includes(capability)) {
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
