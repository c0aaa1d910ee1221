import type { Attempt } from "./entry.ts";

/** This many failures in a row get a record each, at once. */
const RECORDED_SINGLY = 10;
const FIRST_WAIT_MS = 1_000;
const LONGEST_WAIT_MS = 3_600_000;
const MOST_ADDRESSES = 10;

/** Not a valid tool name, so that no call can be mistaken for a sign-in. */
const SIGN_IN = "(sign-in)";

/**
 * Turns failed sign-ins into records. Anyone who can reach the port can cause one, so a flood is counted, and written
 * at intervals that double. It then adds about one record an hour, and cannot push other records out of retention.
 */
export class FailedSignIns implements Disposable {
  readonly #session = `sign-in-${crypto.randomUUID()}`;
  readonly #addresses = new Set<string>();
  readonly #reasons = new Set<string>();
  #count = 0;
  /** The records since the last quiet hour. */
  #written = 0;
  #lastFailure = -Infinity;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly frontend: string, private readonly record: (attempt: Attempt) => void) {}

  /** `reason` must be the server's own words. Nothing that the client sent is kept, since it may be a real token. */
  add(address: string, reason: string): void {
    if (this.#count === 0 && performance.now() - this.#lastFailure > LONGEST_WAIT_MS) this.#written = 0;
    this.#lastFailure = performance.now();
    this.#count++;
    this.#reasons.add(reason);
    if (this.#addresses.size < MOST_ADDRESSES) this.#addresses.add(address);
    if (this.#written < RECORDED_SINGLY) return this.#flush();
    const wait = Math.min(FIRST_WAIT_MS * 2 ** (this.#written - RECORDED_SINGLY), LONGEST_WAIT_MS);
    this.#timer ??= setTimeout(() => this.#flush(), wait);
  }

  [Symbol.dispose](): void {
    this.#flush();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#count === 0) return;
    this.record({
      frontend: this.frontend,
      session: this.#session,
      tool: SIGN_IN,
      args: { from: [...this.#addresses] },
      decision: "DENY",
      outcome: "DENIED",
      error: [...this.#reasons].join(" "),
      count: this.#count,
    });
    this.#written++;
    this.#count = 0;
    this.#addresses.clear();
    this.#reasons.clear();
  }
}
