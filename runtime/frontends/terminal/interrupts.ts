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
