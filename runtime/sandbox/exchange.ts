import type { LogLevel } from "../authoring/context.ts";
import { LIMITS } from "../shared/limits.ts";
import { type CallResult, type Failure, failureOf } from "../shared/result.ts";
import { Deadline } from "./deadline.ts";
import type { Request, Service, Staged } from "./frames.ts";
import type { ToolProcess } from "./tool_process.ts";

/** What the host does for a running call. */
export interface Attendant {
  signal?: AbortSignal;
  logBytes?: number;
  log?(level: LogLevel, message: string): void;
  progress?(progress: { progress: number; total?: number; message?: string }): void;
  /** `signal` aborts when the call ends; `deadline` can be held while a person thinks. */
  serve?(request: Service, signal: AbortSignal, deadline: Deadline): Promise<CallResult>;
}

export interface Outcome {
  result: CallResult;
  staged?: Staged;
}

/** How long a tool has to act on `ctx.signal` before its process is killed. */
const GRACE_MS = 100;

/** `ctx.files` makes these requests, as often as the number of files calls for. */
const FILE_SERVICES = ["changes", "judgeAs", "readable"];

/** Sends one request and attends to the process until it answers. After a time-out or a cancellation it has gone. */
export function exchange(
  process: ToolProcess,
  request: Request,
  timeoutMs: number,
  attendant: Attendant,
): Promise<Outcome> {
  const { promise, resolve } = Promise.withResolvers<Outcome>();
  let services: AbortController | undefined;
  let served = 0;
  let stopping: { why: Failure; timer: ReturnType<typeof setTimeout> } | undefined;
  let logRoom = attendant.logBytes ?? LIMITS.logBytes;

  const stop = (error: string, code: Failure["code"]) => {
    const why: Failure = { success: false, error, code };
    stopping ??= { why, timer: setTimeout(() => process.end(why), GRACE_MS) };
    services?.abort();
    process.send({ type: "cancel" });
  };
  const cancel = () => stop("The call was cancelled.", "CANCELLED");
  const deadline = new Deadline(timeoutMs, () => stop(`The tool did not finish within ${timeoutMs} ms.`, "TIMEOUT"));
  const finish = (outcome: Outcome) => {
    process.listener = undefined;
    deadline.cancel();
    clearTimeout(stopping?.timer);
    attendant.signal?.removeEventListener("abort", cancel);
    services?.abort();
    resolve(outcome);
  };
  const log = (level: LogLevel, message: string) => {
    if (logRoom <= 0) return;
    const shown = message.slice(0, logRoom);
    logRoom -= message.length + 1;
    attendant.log?.(level, logRoom > 0 ? shown : `${shown}\n[cut: the tool's further output is dropped]`);
  };
  const serve = async (id: number, service: Service) => {
    if (!FILE_SERVICES.includes(service.service) && ++served > LIMITS.nestedCalls) {
      return stop(`The tool made more than ${LIMITS.nestedCalls} requests.`, "LIMIT");
    }
    if (stopping || !attendant.serve) return;
    const result = await attendant.serve(service, (services ??= new AbortController()).signal, deadline).catch(
      failureOf,
    );
    if (!services.signal.aborted) process.send({ type: "reply", id, result });
  };

  process.listener = {
    printed: (text) => log("info", text.replace(/\n$/, "")),
    ended: (why) => finish({ result: stopping?.why ?? why }),
    frame(frame) {
      if (frame.type === "log") log(frame.level, frame.message);
      else if (frame.type === "progress") {
        attendant.progress?.({ progress: frame.progress, total: frame.total, message: frame.message });
      } else if (frame.type === "service") serve(frame.id, frame);
      else if (stopping) process.end(stopping.why);
      else if (frame.spent) process.end(frame.result.success ? undefined : frame.result);
      else finish({ result: frame.result, staged: frame.staged });
    },
  };
  attendant.signal?.addEventListener("abort", cancel);
  if (attendant.signal?.aborted) cancel();
  else process.send(request);
  return promise;
}
