import { join } from "node:path";
import { makePrivateFolder, removeIfThere } from "../state/private_file.ts";
import { type AuditRecord, parseRecord } from "./entry.ts";
import { createPrivate, filesOf, ifThere, namesIn, textOf, writeAll } from "./folder.ts";

const pathOf = (folder: string, id: string) => join(folder, "pending", `${id}.json`);

/**
 * An attempt that is under way, in a file of its own. Nobody waits for its lock: the kernel drops the lock with the
 * process, which tells a dead owner from a slow one where a process id could mislead.
 */
export class Ticket {
  readonly id: string;
  readonly #path: string;
  #file: Deno.FsFile | undefined;

  constructor(folder: string, id: string, record: AuditRecord) {
    this.id = id;
    this.#path = pathOf(folder, id);
    makePrivateFolder(join(folder, "pending"));
    this.#file = createPrivate(this.#path);
    try {
      this.#file.lockSync(false);
      writeAll(this.#file, new TextEncoder().encode(`${JSON.stringify(record)}\n`));
      this.#file.syncDataSync();
    } catch (error) {
      this.settle();
      throw error;
    }
  }

  /** The attempt has its record. */
  settle(): void {
    try {
      removeIfThere(this.#path);
    } catch {
      // Whoever finds the file also finds the record.
    }
    this.abandon();
  }

  /** Leaves the attempt to be found as interrupted. */
  abandon(): void {
    this.#file?.close();
    this.#file = undefined;
  }
}

/** The attempts that were announced and are not settled, each `running` or `interrupted`. */
export function pendingRecords(folder: string): AuditRecord[] {
  const records: AuditRecord[] = [];
  visitPending(folder, (record) => records.push(record));
  return records;
}

/** Hands each attempt of a dead process to `append`, once. */
export function adoptInterrupted(folder: string, append: (record: AuditRecord) => void): void {
  visitPending(folder, (record, id) => {
    if (record.outcome !== "interrupted") return;
    if (!isRecorded(folder, id)) append(record);
    removeIfThere(pathOf(folder, id));
  });
}

function visitPending(folder: string, visit: (record: AuditRecord, id: string) => void): void {
  for (const id of namesIn(join(folder, "pending"), ".json")) {
    const path = pathOf(folder, id);
    // A file that is not whole belongs to a call that has not started.
    const record = parseRecord(textOf(path) ?? "");
    using file = record && ifThere(() => Deno.openSync(path));
    if (!record || !file) continue;
    const ownerless = file.tryLockSync(true);
    if (ifThere(() => Deno.statSync(path))) visit({ ...record, outcome: ownerless ? "interrupted" : "running" }, id);
  }
}

/** The owner may have died between writing the record and settling. An id starts with its writer's. */
function isRecorded(folder: string, id: string): boolean {
  return namesIn(folder, ".jsonl").filter((name) => name.includes(`-${id.split("-")[0]}-`)).some((name) =>
    textOf(filesOf(folder, name).log)?.split("\n").some((line) => line.includes(id) && parseRecord(line)?.id === id)
  );
}
