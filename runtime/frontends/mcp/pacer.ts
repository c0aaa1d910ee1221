import { LIMITS } from "../../core/limits.ts";
import type { StdioPipes } from "./stdio_pipes.ts";

/** How many requests are started ahead of their replies. */
const REQUESTS_AHEAD = 32;
/** When no reply has come for this long, the requests are slow ones, and must not hold up those behind them. */
const SLOW_REQUEST_MS = 250;

/**
 * Decides when a client's next request may start. A reply cannot be held back once its call runs, so requests start
 * only as fast as the client reads.
 */
export class Pacer {
  #ahead = 0;
  #onReply?: () => void;

  constructor(private readonly pipes: StdioPipes) {}

  get isReady(): boolean {
    return this.pipes.backlog < LIMITS.unreadBytes && this.#ahead < REQUESTS_AHEAD;
  }

  /** Only one caller may wait at a time. */
  async ready(): Promise<void> {
    while (!this.isReady) {
      if (this.pipes.backlog >= LIMITS.unreadBytes) await this.pipes.flushed();
      else if (!await this.#replyComes()) this.#ahead = 0;
    }
  }

  started(): void {
    this.#ahead++;
  }

  replied(): void {
    this.#ahead = Math.max(0, this.#ahead - 1);
    this.#onReply?.();
  }

  async #replyComes(): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, SLOW_REQUEST_MS, false);
    this.#onReply = () => resolve(true);
    const came = await promise;
    clearTimeout(timer);
    return came;
  }
}
