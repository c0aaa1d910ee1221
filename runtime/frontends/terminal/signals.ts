import { EXIT } from "./exit_status.ts";

// `deno task` and `npx` pass on the signal that the terminal has already sent, so one key press can arrive twice.
const SAME_PRESS_MS = 1000;

/** Turns Ctrl-C into the cancellation of the step in hand. Another, if that step will not end, exits. */
export class Interrupts implements Disposable {
  #step = new AbortController();
  #interruptedAt = 0;

  readonly interrupt = (): void => {
    if (!this.#step.signal.aborted) {
      this.#interruptedAt = performance.now();
      this.#step.abort();
    } else if (performance.now() - this.#interruptedAt > SAME_PRESS_MS) Deno.exit(EXIT.interrupted);
  };

  constructor() {
    Deno.addSignalListener("SIGINT", this.interrupt);
  }

  /** Starts a step, and gives the signal that aborts if it is interrupted. */
  nextStep(): AbortSignal {
    this.#step = new AbortController();
    return this.#step.signal;
  }

  [Symbol.dispose](): void {
    Deno.removeSignalListener("SIGINT", this.interrupt);
  }
}

const SIGNALS: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM"];

/** How long closing may take before the process ends all the same. */
const CLOSE_MS = 10_000;

let listening = 0;
let closers = 0;
let status: number | undefined;

/** Hears each request to stop, in place of dying of it. */
export function onStopSignal(stop: () => void): Disposable {
  listening++;
  for (const signal of SIGNALS) Deno.addSignalListener(signal, stop);
  return {
    [Symbol.dispose]() {
      listening--;
      for (const signal of SIGNALS) Deno.removeSignalListener(signal, stop);
    },
  };
}

/** Whether something in this process will wind down by itself when it is told to stop. */
export function stopsByItself(): boolean {
  return listening > 0 || closers > 0;
}

/** Has SIGTERM and SIGHUP close `host` before the process ends, so that its calls are cancelled and cleared up. */
export function closeOnTermination(host: AsyncDisposable): void {
  const terminate = async (asked: number) => {
    // A server has its own way to stop.
    if (listening > 0 || status !== undefined) return;
    status = asked;
    Deno.unrefTimer(setTimeout(() => Deno.exit(asked), CLOSE_MS));
    await Promise.try(() => host[Symbol.asyncDispose]()).catch(() => {});
    Deno.exit(asked);
  };
  if (Deno.build.os !== "windows") {
    closers++;
    Deno.addSignalListener("SIGTERM", () => terminate(143));
    // A listener would undo `nohup`, which also takes the terminal away from the output.
    if (Deno.stderr.isTerminal()) Deno.addSignalListener("SIGHUP", () => terminate(129));
  }
}

/** The exit status for the signal that is closing the host, if one is. */
export function terminationStatus(): number | undefined {
  return status;
}
