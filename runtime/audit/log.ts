import { join } from "node:path";
import { writeAll } from "../core/files/disk.ts";
import { messageOf } from "../core/result.ts";
import { ContentLock, openToLock, removeWithLock } from "../state/content_lock.ts";
import { makePrivateFolder } from "../state/private_file.ts";
import { Chain } from "./chain.ts";
import { type Attempt, type AuditRecord, type Hidden, parseRecord, stamped } from "./entry.ts";
import { createPrivate, filesOf, ifThere, namesIn, noteGrowth, textOf, UNIT } from "./folder.ts";
import { redact } from "./redact.ts";

/** Gets each record after redaction, with its line in the log. It must not throw. */
export type RecordListener = (record: AuditRecord, line: string) => void;

/** Calls count as a burst once this many have each come within `GROUP_MS` of the last. */
const BURST_CALLS = 5;
const GROUP_MS = 10;

/** A call that has ended, and whose record is not written yet. */
interface Queued {
  attempt: Attempt;
  hidden: Hidden;
  endedAt: number;
  warn(line: string): void;
}

/** One process's part of the audit log. It touches no disk until it is used. */
export class AuditLog implements Disposable {
  onRecord?: RecordListener;
  readonly #folder: string;
  readonly #rotateBytes: number;
  readonly #keepBytes: number;
  readonly #writer = crypto.randomUUID().slice(-12);
  #serial = 0;
  #chain: Chain | undefined;
  /** Bytes that were written and have not been passed to `noteGrowth` yet. */
  #growth = 0;
  readonly #groupsReads: boolean;
  readonly #queued: Queued[] = [];
  #timer?: ReturnType<typeof setTimeout>;
  #burst = { calls: 0, lastAt: 0 };

  constructor(folder: string, options: { rotateBytes?: number; keepBytes?: number; groupsReads?: boolean } = {}) {
    this.#groupsReads = options.groupsReads ?? false;
    this.#folder = folder;
    this.#rotateBytes = options.rotateBytes ?? 4 * 2 ** 20;
    this.#keepBytes = options.keepBytes ?? 128 * 2 ** 20;
  }

  /** Logs a call as pending before it changes anything, or throws. If no `record` follows, it shows as interrupted. */
  begin(attempt: Attempt, hidden: Hidden): PendingAttempt {
    this.catchUp();
    try {
      this.#open();
      const id = this.#nextId();
      return new PendingAttempt(this.#folder, id, stamped(redact(attempt, hidden), id));
    } catch (error) {
      throw this.#unwritable(error);
    }
  }

  /** Writes the attempt's one record, or throws. The listener gets it either way. */
  record(attempt: Attempt, hidden: Hidden, pending?: PendingAttempt, onRecord = this.onRecord): void {
    this.catchUp();
    let record: AuditRecord | undefined;
    let line: string | undefined;
    try {
      record = stamped(redact(attempt, hidden), pending?.id);
      line = this.#append(this.#open(), record);
    } catch (error) {
      pending?.abandon();
      throw this.#unwritable(error);
    } finally {
      if (record) onRecord?.(record, line ?? JSON.stringify(record));
    }
    pending?.settle();
    this.#noteGrowth();
  }

  /**
   * For a call that has only read. With `groupsReads`, the records of a burst of those wait for `catchUp`, for at most
   * `GROUP_MS`, and never until after another record. `warn` hears if one cannot be written then.
   */
  recordRead(attempt: Attempt, hidden: Hidden, warn: (line: string) => void): void {
    const endedAt = Date.now();
    const { calls, lastAt } = this.#burst;
    this.#burst = { calls: endedAt - lastAt <= GROUP_MS ? calls + 1 : 0, lastAt: endedAt };
    const mayWait = this.#groupsReads && !this.onRecord && this.#burst.calls >= BURST_CALLS;
    if (!mayWait) return this.record(attempt, hidden);
    this.#queued.push({ attempt, hidden, endedAt, warn });
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.catchUp();
    }, GROUP_MS);
  }

  /** Writes the records that wait. */
  catchUp(): void {
    for (const { attempt, hidden, endedAt, warn } of this.#queued.splice(0)) {
      try {
        this.#append(this.#open(), stamped(redact(attempt, hidden), undefined, endedAt));
        this.#noteGrowth();
      } catch (error) {
        warn(this.#unwritable(error).message);
      }
    }
  }

  /** Closes the files. A call that ends later is still recorded, in a new file. */
  [Symbol.dispose](): void {
    this.catchUp();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#close();
  }

  #close(): void {
    this.#chain?.[Symbol.dispose]();
    this.#chain = undefined;
  }

  #append(chain: Chain, record: AuditRecord): string {
    const before = chain.bytes;
    const line = chain.append(record);
    this.#growth += chain.bytes - before;
    return line;
  }

  #noteGrowth(): void {
    if (this.#growth < UNIT) return;
    const units = Math.floor(this.#growth / UNIT);
    this.#growth %= UNIT;
    ignoringErrors(() => noteGrowth(this.#folder, units, this.#keepBytes, this.#chain!.name));
  }

  #open(): Chain {
    if (this.#chain && this.#chain.bytes < this.#rotateBytes && this.#chain.isIntact()) return this.#chain;
    this.#close();
    const chain = this.#chain = new Chain(this.#folder, this.#nextId());
    this.#growth += UNIT;
    const adopt = (record: AuditRecord) => {
      const line = chain.append(record);
      this.onRecord?.(record, line);
    };
    ignoringErrors(() => adoptInterrupted(this.#folder, adopt));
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

function ignoringErrors(chore: () => void): void {
  try {
    chore();
  } catch {
    // Housekeeping must not fail a call that can be logged. The next process tries again.
  }
}

const pathOf = (folder: string, id: string) => join(folder, "pending", `${id}.json`);

/**
 * An attempt that is under way, in a locked file of its own. The kernel drops the lock when the process dies, so the
 * lock shows whether the call is still running. A process id would not, since ids are reused.
 */
export class PendingAttempt {
  readonly id: string;
  readonly #path: string;
  #file: Deno.FsFile | undefined;
  #lock: ContentLock | undefined;

  constructor(folder: string, id: string, record: AuditRecord) {
    this.id = id;
    this.#path = pathOf(folder, id);
    makePrivateFolder(join(folder, "pending"));
    this.#file = createPrivate(this.#path);
    try {
      this.#lock = new ContentLock(this.#path, this.#file).take("shared");
      writeAll(this.#file, new TextEncoder().encode(`${JSON.stringify(record)}\n`));
      this.#file.syncDataSync();
    } catch (error) {
      this.settle();
      throw error;
    }
  }

  /** Removes the file, once the attempt's final record is written. */
  settle(): void {
    try {
      removeWithLock(this.#path);
    } catch {
      // A leftover file is harmless: `adoptInterrupted` sees that the attempt has a record.
    }
    this.abandon();
  }

  /** Leaves the attempt to be found as interrupted. */
  abandon(): void {
    this.#lock?.[Symbol.dispose]();
    this.#file?.close();
    this.#file = undefined;
  }
}

/** The attempts that have no final record yet, each `running` or `interrupted`. */
export function pendingRecords(folder: string): AuditRecord[] {
  const records: AuditRecord[] = [];
  visitPending(folder, (record) => records.push(record));
  return records;
}

/** Hands each attempt of a dead process to `append`, once. */
function adoptInterrupted(folder: string, append: (record: AuditRecord) => void): void {
  visitPending(folder, (record, id) => {
    if (record.outcome !== "interrupted") return;
    if (!isRecorded(folder, id)) append(record);
    removeWithLock(pathOf(folder, id));
  });
}

function visitPending(folder: string, visit: (record: AuditRecord, id: string) => void): void {
  for (const id of namesIn(join(folder, "pending"), ".json")) {
    const path = pathOf(folder, id);
    // An incomplete file belongs to a call that has not started.
    const record = parseRecord(textOf(path) ?? "");
    using file = record && ifThere(() => openToLock(path));
    if (!record || !file) continue;
    using lock = new ContentLock(path, file);
    const ownerless = lock.tryToTake();
    if (ifThere(() => Deno.statSync(path))) visit({ ...record, outcome: ownerless ? "interrupted" : "running" }, id);
  }
}

/** A process may die after it writes the record and before it removes the pending file. */
function isRecorded(folder: string, id: string): boolean {
  const [writer] = id.split("-");
  const chains = namesIn(folder, ".jsonl").filter((name) => name.includes(`-${writer}-`));
  const isItsRecord = (line: string) => line.includes(id) && parseRecord(line)?.id === id;
  return chains.some((name) => textOf(filesOf(folder, name).log)?.split("\n").some(isItsRecord));
}
