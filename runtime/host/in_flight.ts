import type { CallResult } from "../core/result.ts";

/** The calls under way, so that closing can cancel them and wait for their ends. */
export class InFlight implements AsyncDisposable {
  readonly #calls = new Map<AbortController, Promise<unknown>>();
  #closed = false;

  async run(signal: AbortSignal | undefined, call: (signal: AbortSignal) => Promise<CallResult>): Promise<CallResult> {
    if (this.#closed) return { success: false, error: "The runtime has been closed.", code: "CANCELLED" };
    const controller = new AbortController();
    const cancel = () => controller.abort();
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    const result = call(controller.signal);
    this.#calls.set(controller, result);
    try {
      return await result;
    } finally {
      this.#calls.delete(controller);
      signal?.removeEventListener("abort", cancel);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed = true;
    for (const controller of this.#calls.keys()) controller.abort();
    await Promise.allSettled(this.#calls.values());
  }
}
