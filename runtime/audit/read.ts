import { type AuditRecord, parseRecord } from "./entry.ts";
import { filesOf, ifThere, namesIn, textOf } from "./folder.ts";
import { pendingRecords } from "./log.ts";

export interface Query {
  matches?(record: AuditRecord): boolean;
  /** In milliseconds since 1970. */
  since?: number;
  /** How many of the newest to give. */
  limit?: number;
}

/** Some file systems round modification times down by up to this much. */
const CLOCK_SLACK_MS = 2000;

/** The records of all processes, oldest first. It skips damaged lines, and verifies nothing. */
export function readLog(folder: string, { matches, since = -Infinity, limit = Infinity }: Query = {}): AuditRecord[] {
  const wanted = (record: AuditRecord) => Date.parse(record.time) >= since && (matches?.(record) ?? true);
  // Pending calls are read first, so that one that ends meanwhile is not missed. `isNew` drops the duplicate.
  const pending = pendingRecords(folder);
  const files = namesIn(folder, ".jsonl").sort().reverse().map((name) => {
    const path = filesOf(folder, name).log;
    return { path, written: ifThere(() => Deno.statSync(path))?.mtime?.getTime() ?? Date.now() };
  }).sort((a, b) => b.written - a.written);

  const ids = new Set<string>();
  const isNew = ({ id }: AuditRecord) => id === undefined || (!ids.has(id) && Boolean(ids.add(id)));
  let newestFirst: AuditRecord[] = [];
  const trim = () => newestFirst = newestFirst.sort(byNewest).slice(0, limit);
  let floor = since;
  for (const { path, written } of files) {
    if (written + CLOCK_SLACK_MS < floor) break;
    for (const line of (textOf(path) ?? "").split("\n").slice(0, -1).reverse()) {
      const record = parseRecord(line);
      if (record && isNew(record) && wanted(record)) newestFirst.push(record);
    }
    if (limit > 0 && newestFirst.length >= 2 * limit) floor = Date.parse(trim().at(-1)!.time);
  }
  newestFirst = pending.filter((record) => isNew(record) && wanted(record)).concat(newestFirst);
  return trim().reverse();
}

function byNewest(a: AuditRecord, b: AuditRecord): number {
  return a.time < b.time ? 1 : a.time > b.time ? -1 : 0;
}
