import { HAS_SIGNALS } from "../../core/platform.ts";
import { EXIT } from "./exit_status.ts";

// `deno task` and `npx` pass on the signal that the terminal has already sent, so one key press can arrive twice.
const SAME_PRESS_MS = 1000;

/**
 * Turns Ctrl-C into cancellation of the current step. A second Ctrl-C, if that step has not ended, exits the process.
 */
export class Interrupts implements Disposable {
  #step = new AbortController();
  #interruptedAt = 0;

  readonly interrupt = (): void => {
    if (!this.#step.signal.aborted) {
      this.#interruptedAt = performance.now();
      this.#step.abort();
    } else if (performance.now() - this.#interruptedAt > SAME_PRESS_MS) {
      Deno.exit(EXIT.interrupted);
    }
  };

  constructor() {
    Deno.addSignalListener("SIGINT", this.interrupt);
  }

  /** Starts a step, and returns the signal that aborts if it is interrupted. */
  nextStep(): AbortSignal {
    this.#step = new AbortController();
    return this.#step.signal;
  }

  [Symbol.dispose](): void {
    Deno.removeSignalListener("SIGINT", this.interrupt);
  }
}

const SIGNALS: Deno.Signal[] = ["SIGINT", HAS_SIGNALS ? "SIGTERM" : "SIGBREAK"];

/** How long closing the host may take before the process exits anyway. */
const CLOSE_MS = 10_000;

let stopHandlers = 0;
let hostsToClose = 0;
let status: number | undefined;

/** Calls `stop` on each SIGINT or SIGTERM, in place of the default exit. */
export function onStopSignal(stop: () => void): Disposable {
  stopHandlers++;
  for (const signal of SIGNALS) Deno.addSignalListener(signal, stop);
  return {
    [Symbol.dispose]() {
      stopHandlers--;
      for (const signal of SIGNALS) Deno.removeSignalListener(signal, stop);
    },
  };
}

/** Whether a handler is installed that shuts the process down on SIGTERM. */
export function handlesTermination(): boolean {
  return stopHandlers > 0 || hostsToClose > 0;
}

/** Closes `host` on SIGTERM or SIGHUP before exiting, so that its calls are cancelled and cleaned up. */
export function closeOnTermination(host: AsyncDisposable): void {
  const terminate = async (exitCode: number) => {
    // A server that uses `onStopSignal` shuts itself down.
    if (stopHandlers > 0 || status !== undefined) return;
    status = exitCode;
    Deno.unrefTimer(setTimeout(() => Deno.exit(exitCode), CLOSE_MS));
    await Promise.try(() => host[Symbol.asyncDispose]()).catch(() => {});
    Deno.exit(exitCode);
  };
  if (HAS_SIGNALS) {
    hostsToClose++;
    Deno.addSignalListener("SIGTERM", () => terminate(143));
    // A SIGHUP listener would defeat `nohup`. Under `nohup`, stderr is not a terminal.
    if (Deno.stderr.isTerminal()) Deno.addSignalListener("SIGHUP", () => terminate(129));
  }
}

/** The exit status for the signal that is closing the host, if one is. */
export function terminationStatus(): number | undefined {
  return status;
}
