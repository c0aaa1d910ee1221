// Waiting: for a free slot, for an abort, for a child process.

/** A call that waits for no timer, file or process has ended within this many turns of the promise queue. */
export const QUICK_CALL_TURNS = 200;

/** Lets a fixed number of tasks run at once, while the rest wait in order. */
export class Semaphore {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(private readonly size: number) {
    this.#free = size;
  }

  get isFull(): boolean {
    return this.#free === 0;
  }

  get unused(): boolean {
    return this.#free === this.size;
  }

  /** Waits for a slot, to be held with `using`. Gives `undefined` if `signal` aborts first. */
  take(signal?: AbortSignal): Promise<Disposable | undefined> {
    const slot = { [Symbol.dispose]: () => this.#release() };
    if (signal?.aborted) return Promise.resolve(undefined);
    if (this.#free > 0) {
      this.#free--;
      return Promise.resolve(slot);
    }
    return new Promise((resolve) => {
      const finish = (taken?: Disposable) => {
        this.#waiting.delete(grant);
        signal?.removeEventListener("abort", giveUp);
        resolve(taken);
      };
      const grant = () => finish(slot);
      const giveUp = () => finish();
      this.#waiting.add(grant);
      signal?.addEventListener("abort", giveUp);
    });
  }

  #release(): void {
    const [next] = this.#waiting;
    if (next) next();
    else this.#free++;
  }
}

/** The result of `work`, or `undefined` as soon as `signal` aborts. The work itself is not stopped. */
export function untilAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const stop = () => resolve(undefined);
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", stop));
  });
}

/** Sets whether `child` keeps this process from exiting. */
export function keepAliveFor(child: Pick<Deno.ChildProcess, "ref" | "unref">, keep: boolean): void {
  try {
    if (keep) child.ref();
    else child.unref();
  } catch (error) {
    // Deno throws this if the child has ended and its status has not arrived yet.
    if (!(error instanceof Deno.errors.BadResource)) throw error;
  }
}
