// A running tool can ask the host for services, such as calling another tool. This is how its requests are served.
import { withoutSecrets } from "../audit/secrets.ts";
import type { PendingChanges } from "../changes/change_set.ts";
import type { Service } from "../core/frames.ts";
import { type JsonObject, own } from "../core/json.ts";
import { CAPABILITIES, type Capability } from "../core/manifest.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { CallHandlers } from "../sandbox/process/exchange.ts";
import { type Call, isPreviewed, secretsOf } from "./call.ts";
import type { Progress } from "./caller.ts";
import type { NestedCalls, Waiting } from "./nested_calls.ts";
import { OutputLog, OutputWriter } from "./output.ts";

/** A call, with what the services remember while it runs. */
export interface RunningCall {
  call: Call;
  nested?: NestedCalls;
  /** What `ctx.undo` has staged. */
  undo?: PendingChanges;
  isRunningScript?: boolean;
  output?: OutputWriter;
  /** The job that `ctx.output.keep` has made. */
  keptAs?: string;
}

/** `input` comes from the tool's process, so each service checks it. */
export type Serve = (running: RunningCall, input: JsonObject, waiting: Waiting) => Promise<CallResult>;

export type Services = Record<Service["service"], Serve>;

/** Passes a running tool's log, progress and output to its caller, and serves its requests. */
export function handlersOf(running: RunningCall, services: Services): CallHandlers {
  const { call } = running;
  const { caller, subject: { name } } = call;
  const clean = <T>(output: T) => withoutSecrets(output, secretsOf(call));
  return {
    signal: caller.signal,
    log: (level, message) => ignoreErrors(() => caller.onLog?.({ tool: name, level, message: clean(message) })),
    progress: (progress) => progressOf(call)(clean(progress)),
    output(text, stream) {
      running.output ??= new OutputWriter(call.job?.output ?? new OutputLog(), secretsOf(call), progressOf(call));
      running.output.write(text, stream);
    },
    finished: () => running.output?.[Symbol.dispose](),
    async serve({ service, input }, signal, deadline) {
      const serve = own(services, service);
      if (!serve) throw new ToolError(`The host has no service ${JSON.stringify(service)}.`);
      return await serve(running, clean(input), { signal, deadline });
    },
  };
}

export function progressOf({ caller }: Call): (progress: Progress) => void {
  return (progress) => ignoreErrors(() => caller.onProgress?.(progress));
}

/** Throws unless the call may use the capability. */
export function requireCapability(call: Call, capability: Capability): void {
  const { spec, subject: { name } } = call;
  if (!spec.grants.host.includes(capability)) {
    throw new ToolError(`${name} must declare permissions.host: ["${capability}"] for that.`, "NOT_PERMITTED");
  }
  if (CAPABILITIES[capability] === "EXTERNAL" && isPreviewed(call)) {
    throw new ToolError(`${name} runs before it is approved, so it cannot use ctx.${capability}.`, "NOT_PERMITTED");
  }
}

function ignoreErrors(notify: () => void): void {
  try {
    notify();
  } catch {
    // A listener that throws must not fail the call.
  }
}
