import type { LogLevel, Request, Service, Staged } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import { type CallResult, type Failure, failureOf } from "../../core/result.ts";
import type { ToolProcess } from "./tool_process.ts";

/** What the host does for a running call. */
export interface CallHandlers {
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
  handlers: CallHandlers,
): Promise<Outcome> {
  const { promise, resolve } = Promise.withResolvers<Outcome>();
  let services: AbortController | undefined;
  let served = 0;
  let stopping: { why: Failure; timer: ReturnType<typeof setTimeout> } | undefined;
  let logRoom = handlers.logBytes ?? LIMITS.logBytes;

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
    handlers.signal?.removeEventListener("abort", cancel);
    services?.abort();
    resolve(outcome);
  };
  const log = (level: LogLevel, message: string) => {
    if (logRoom <= 0) return;
    const shown = message.slice(0, logRoom);
    logRoom -= message.length + 1;
    handlers.log?.(level, logRoom > 0 ? shown : `${shown}\n[cut: the tool's further output is dropped]`);
  };
  const serve = async (id: number, service: Service) => {
    if (!FILE_SERVICES.includes(service.service) && ++served > LIMITS.nestedCalls) {
      return stop(`The tool made more than ${LIMITS.nestedCalls} requests.`, "LIMIT");
    }
    if (stopping || !handlers.serve) return;
    const result = await handlers.serve(service, (services ??= new AbortController()).signal, deadline).catch(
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
        handlers.progress?.({ progress: frame.progress, total: frame.total, message: frame.message });
      } else if (frame.type === "service") serve(frame.id, frame);
      else if (stopping) process.end(stopping.why);
      else if (frame.spent) process.end(frame.result.success ? undefined : frame.result);
      else finish({ result: frame.result, staged: frame.staged });
    },
  };
  handlers.signal?.addEventListener("abort", cancel);
  if (handlers.signal?.aborted) cancel();
  else process.send(request);
  return promise;
}

/** A time limit whose clock stops while a person is being waited for. */
export class Deadline {
  #left: number;
  #since = 0;
  #holds = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #cancelled = false;

  constructor(ms: number, private readonly expire: () => void) {
    this.#left = ms;
    this.#run();
  }

  async hold<T>(wait: () => T | Promise<T>): Promise<T> {
    if (this.#holds++ === 0) {
      clearTimeout(this.#timer);
      this.#left -= performance.now() - this.#since;
    }
    try {
      return await wait();
    } finally {
      if (--this.#holds === 0 && !this.#cancelled) this.#run();
    }
  }

  cancel(): void {
    this.#cancelled = true;
    clearTimeout(this.#timer);
  }

  #run(): void {
    this.#since = performance.now();
    this.#timer = setTimeout(this.expire, Math.max(0, this.#left));
  }
}
