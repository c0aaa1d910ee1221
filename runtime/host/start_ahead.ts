// A server starts the processes that the next calls are likely to need, in the pauses between calls.

/** Calls that follow each other more closely than this would only be slowed by a start. */
const PAUSE_MS = 20;

export class StartAhead implements AsyncDisposable {
  /** Each starts what is missing. One that fails has cost only time, since the call then starts its own process. */
  readonly tasks: (() => Promise<void> | undefined)[] = [];
  #calls = 0;
  #endedAt = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #work: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  callBegan(): void {
    this.#calls++;
  }

  callEnded(): void {
    this.#calls--;
    this.#endedAt = performance.now();
    if (this.#timer === undefined) this.#awaitPause();
  }

  /** Runs a task after those that are under way. */
  run(task: StartAhead["tasks"][number]): void {
    this.#work = this.#work.then(() => this.#isClosed ? undefined : task()).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.#work;
  }

  #awaitPause(): void {
    if (this.#isClosed) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (this.#calls > 0) return;
      if (performance.now() - this.#endedAt < PAUSE_MS - 1) return this.#awaitPause();
      for (const task of this.tasks) this.run(task);
    }, PAUSE_MS);
    Deno.unrefTimer(this.#timer);
  }
}
