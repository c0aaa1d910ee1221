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
