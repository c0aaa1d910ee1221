import type { LogLevel, OutputStream, Request, Service, Staged } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import { type CallResult, type Failure, failureOf } from "../../core/result.ts";
import type { ToolProcess } from "./tool_process.ts";

/** The running call that waits for an answer from the host. */
export interface Waiting {
  /** Aborts when that call ends. */
  signal: AbortSignal;
  /** Its time limit, which is paused while a person is asked. */
  deadline: Deadline;
}

/** What the host does for a running call. */
export interface CallHandlers {
  signal?: AbortSignal;
  logBytes?: number;
  log?(level: LogLevel, message: string): void;
  progress?(progress: { progress: number; total?: number; message?: string }): void;
  output?(text: string, stream: OutputStream): void;
  started?(waiting: Waiting): void;
  /** Set if the host serves nobody else. It is work to do while the tool runs. */
  whileWaiting?(): void;
  /** The tool has answered or was stopped, and nothing more will come from it. */
  finished?(): void;
  /** `signal` aborts when the call ends; `deadline` can be paused while a person is asked. */
  serve?(request: Service, signal: AbortSignal, deadline: Deadline): Promise<CallResult>;
}

export interface Outcome {
  result: CallResult;
  staged?: Staged;
}

/** How long a tool has to act on `ctx.signal` before its process is killed. */
const GRACE_MS = 100;

/** For at most this long, a deadline has no timer of its own. */
const YOUNG_MS = 100;

/** Requests that `ctx.files` makes. They do not count towards the limit, as their number grows with the files. */
const FILE_SERVICES = ["changes", "judgeAs", "readable"];

/** Sends one request, and serves the process until it answers. A time-out or a cancellation ends the process. */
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
  let logBytesLeft = handlers.logBytes ?? LIMITS.logBytes;

  const stop = (error: string, code: Failure["code"]) => {
    const why: Failure = { success: false, error, code };
    stopping ??= { why, timer: setTimeout(() => process.end(why), GRACE_MS) };
    services?.abort();
    process.send({ type: "cancel" });
  };
  const cancel = () => stop("The call was cancelled.", "CANCELLED");
  const timeOut = () => stop(`The tool did not finish within ${timeoutMs} ms.`, "TIMEOUT");
  const deadline = new Deadline(timeoutMs, timeOut, handlers.whileWaiting !== undefined);
  const finish = (outcome: Outcome) => {
    process.listener = undefined;
    deadline.cancel();
    if (stopping) clearTimeout(stopping.timer);
    handlers.signal?.removeEventListener("abort", cancel);
    services?.abort();
    handlers.finished?.();
    resolve(outcome);
  };
  const log = (level: LogLevel, message: string) => {
    if (logBytesLeft <= 0) return;
    const shown = message.slice(0, logBytesLeft);
    logBytesLeft -= message.length + 1;
    handlers.log?.(level, logBytesLeft > 0 ? shown : `${shown}\n[cut: the tool's further output is dropped]`);
  };
  const serve = async (id: number, service: Service) => {
    if (!FILE_SERVICES.includes(service.service) && ++served > LIMITS.nestedCalls) {
      return stop(`The tool made more than ${LIMITS.nestedCalls} requests.`, "LIMIT");
    }
    if (stopping || !handlers.serve) return;
    services ??= new AbortController();
    const result = await handlers.serve(service, services.signal, deadline).catch(failureOf);
    if (!services.signal.aborted) process.send({ type: "reply", id, result });
  };

  process.listener = {
    printed: (text) => log("info", text.replace(/\n$/, "")),
    ended: (why) => finish({ result: stopping?.why ?? why }),
    frame(frame) {
      switch (frame.type) {
        case "log":
          return log(frame.level, frame.message);
        case "progress":
          return handlers.progress?.({ progress: frame.progress, total: frame.total, message: frame.message });
        case "output":
          return handlers.output?.(frame.text, frame.stream);
        case "service":
          return serve(frame.id, frame);
        case "done":
          if (stopping) return process.end(stopping.why);
          if (frame.spent) return process.end(frame.result.success ? undefined : frame.result);
          return finish({ result: frame.result, staged: frame.staged });
      }
    },
  };
  handlers.started?.({ signal: (services ??= new AbortController()).signal, deadline });
  handlers.signal?.addEventListener("abort", cancel);
  if (handlers.signal?.aborted) cancel();
  else process.request(request, handlers.whileWaiting);
  return promise;
}

/** A time limit whose clock stops while a person is being waited for. */
export class Deadline {
  /** Setting a timer is a good part of a call in a burst, so those calls share one at first. */
  static readonly #young = new Set<Deadline>();
  static #sharedTimer?: ReturnType<typeof setTimeout>;
  #remainingMs: number;
  #startedAt = performance.now();
  #holds = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #cancelled = false;

  constructor(ms: number, private readonly expire: () => void, mayShareTimer = false) {
    this.#remainingMs = ms;
    if (!mayShareTimer || ms <= YOUNG_MS) this.#resume();
    else {
      Deadline.#young.add(this);
      if (Deadline.#sharedTimer !== undefined) return;
      Deno.unrefTimer(Deadline.#sharedTimer = setTimeout(Deadline.#giveOwnTimers, YOUNG_MS));
    }
  }

  static #giveOwnTimers(): void {
    Deadline.#sharedTimer = undefined;
    for (const deadline of Deadline.#young) {
      deadline.#pause();
      deadline.#resume();
    }
  }

  async hold<T>(wait: () => T | Promise<T>): Promise<T> {
    if (this.#holds++ === 0) this.#pause();
    try {
      return await wait();
    } finally {
      if (--this.#holds === 0 && !this.#cancelled) this.#resume();
    }
  }

  cancel(): void {
    this.#cancelled = true;
    this.#pause();
  }

  #pause(): void {
    if (!Deadline.#young.delete(this)) clearTimeout(this.#timer);
    this.#remainingMs -= performance.now() - this.#startedAt;
  }

  #resume(): void {
    this.#startedAt = performance.now();
    this.#timer = setTimeout(this.expire, Math.max(0, this.#remainingMs));
  }
}

/** Adds a sentence to the result, or to its error. */
export function withNotice(outcome: Outcome, notice: string | undefined): Outcome {
  if (notice === undefined) return outcome;
  const { result } = outcome;
  if (!result.success) return { ...outcome, result: { ...result, error: `${result.error} ${notice}` } };
  return { ...outcome, result: { ...result, notice: [result.notice ?? [], notice].flat().join(" ") } };
}
