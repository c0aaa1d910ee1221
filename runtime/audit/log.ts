import { messageOf } from "../core/result.ts";
import { Chain } from "./chain.ts";
import { type Attempt, type Hidden, stamped } from "./entry.ts";
import { adoptInterrupted, Ticket } from "./pending.ts";
import { redact } from "./redact.ts";
import { noteGrowth, UNIT } from "./retention.ts";

export type { Attempt, Hidden, Ticket };

/** One process's part of the audit log. It touches no disk until it is used. */
export class AuditLog implements Disposable {
  readonly #folder: string;
  readonly #rotateBytes: number;
  readonly #keepBytes: number;
  readonly #writer = crypto.randomUUID().slice(-12);
  #serial = 0;
  #chain: Chain | undefined;
  /** The bytes that retention has not heard of yet. */
  #growth = 0;

  constructor(folder: string, options: { rotateBytes?: number; keepBytes?: number } = {}) {
    this.#folder = folder;
    this.#rotateBytes = options.rotateBytes ?? 4 * 2 ** 20;
    this.#keepBytes = options.keepBytes ?? 128 * 2 ** 20;
  }

  /** Announces a call that changes something, or throws. Without a `record` later, it shows as interrupted. */
  begin(attempt: Attempt, hidden: Hidden): Ticket {
    try {
      this.#open();
      const id = this.#nextId();
      return new Ticket(this.#folder, id, stamped(redact(attempt, hidden), id));
    } catch (error) {
      throw this.#unwritable(error);
    }
  }

  /** Writes the attempt's one record, or throws. */
  record(attempt: Attempt, hidden: Hidden, ticket?: Ticket): void {
    let chain: Chain;
    try {
      chain = this.#open();
      const bytes = chain.append(stamped(redact(attempt, hidden), ticket?.id));
      this.#growth += bytes;
    } catch (error) {
      ticket?.abandon();
      throw this.#unwritable(error);
    }
    ticket?.settle();
    if (this.#growth < UNIT) return;
    const units = Math.floor(this.#growth / UNIT);
    this.#growth %= UNIT;
    tidy(() => noteGrowth(this.#folder, units, this.#keepBytes, chain.name));
  }

  /** Closes the files. A call that ends later is still recorded, in a new file. */
  [Symbol.dispose](): void {
    this.#chain?.[Symbol.dispose]();
    this.#chain = undefined;
  }

  #open(): Chain {
    if (this.#chain && this.#chain.bytes < this.#rotateBytes && this.#chain.isIntact()) return this.#chain;
    this[Symbol.dispose]();
    const chain = this.#chain = new Chain(this.#folder, this.#nextId());
    this.#growth += UNIT;
    tidy(() => adoptInterrupted(this.#folder, (record) => chain.append(record)));
    if (!chain.isIntact()) throw new Error("its new file did not stay as it was written");
    return chain;
  }

  #nextId(): string {
    return `${this.#writer}-${String(++this.#serial).padStart(4, "0")}`;
  }

  #unwritable(cause: unknown): Error {
    return new Error(`The audit log in ${this.#folder} cannot be written: ${messageOf(cause)}`, { cause });
  }
}

function tidy(chore: () => void): void {
  try {
    chore();
  } catch {
    // Housekeeping must not fail a call that can be logged. The next process tries again.
  }
}
