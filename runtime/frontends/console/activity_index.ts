import { Buffer } from "node:buffer";
import { type AuditRecord, parseRecord } from "../../audit/entry.ts";
import { filesOf, ifThere, namesIn } from "../../audit/folder.ts";
import { pendingRecords } from "../../audit/log.ts";
import { argumentsInBrief } from "../../audit/summary.ts";
import { withPauses, type Work } from "../../changes/digest.ts";
import { stampOf } from "../../core/files/disk.ts";
import type { ActivityRow } from "./api.ts";

/** A record as the index keeps it. The rest is read from its file when it is asked for. */
export interface Indexed extends Omit<ActivityRow, "time"> {
  /** In milliseconds since 1970. */
  at: number;
  /** What a search looks in. */
  text: string;
  /** Where its line is. A call that is not in a chain yet has its record here. */
  place: { path: string; start: number; length: number } | AuditRecord;
}

interface LogFile {
  stamp: string;
  /** The last line that was read, and where it ends. If it is still there, the file has only grown. */
  lastLine: Buffer;
  end: number;
  rows: Indexed[];
}

/** Hashes would match any short word by chance, and a tool's grants are the same in each of its records. */
const NOT_SEARCHED = new Set(["v", "seq", "prev", "hash", "sourceHash", "grants", "durationMs", "session", "id"]);
const NEWLINE = 10;

/** The audit log of all processes, in memory. Each `refresh` looks at every file, and reads only what is new. */
export class ActivityIndex {
  /** Newest first. */
  rows: Indexed[] = [];
  /** The rows of the files, newest first. */
  #logged: Indexed[] = [];
  readonly #files = new Map<string, LogFile>();
  readonly #byKey = new Map<string, Indexed>();
  readonly #byChange = new Map<string, Indexed>();
  readonly #names = new Map<string, string>();
  #running: Promise<void> = Promise.resolve();
  #next?: Promise<void>;

  constructor(readonly folder: string) {}

  /** Resolves once `rows` has all that was logged before this call. Other requests are served meanwhile. */
  refresh(): Promise<void> {
    return this.#next ??= this.#running.catch(() => {}).then(() => {
      this.#next = undefined;
      return this.#running = withPauses(this.#reading());
    });
  }

  find(key: string): Indexed | undefined {
    return this.#byKey.get(key) ?? this.rows.find((row) => row.key === key);
  }

  /** The whole record, unless retention has just dropped it. */
  recordOf({ place }: Indexed): AuditRecord | undefined {
    if ("time" in place) return place;
    return parseRecord(bytesOf(place.path, place.start, place.length).toString());
  }

  callOfChange(workspace: string, id: string): Indexed | undefined {
    return this.#byChange.get(`${id} ${workspace}`);
  }

  /** When each workspace was last used. */
  workspaces(): Map<string, number> {
    const lastUsed = new Map<string, number>();
    for (const { workspace, at } of this.rows) if (workspace && !lastUsed.has(workspace)) lastUsed.set(workspace, at);
    return lastUsed;
  }

  *#reading(): Work<void> {
    // Pending calls are read first, so that one that ends meanwhile is not missed.
    const pending = pendingRecords(this.folder);
    const names = new Set(namesIn(this.folder, ".jsonl"));
    let hasLost = false;
    for (const name of this.#files.keys()) if (!names.has(name)) hasLost = this.#files.delete(name);
    let added: Indexed[] = [];
    try {
      for (const name of names) hasLost = (yield* this.#readFile(name, added)) || hasLost;
    } finally {
      if (hasLost) added = this.#startOver();
      this.#merge(added);
    }
    const unfinished = pending.filter(({ id }) => !this.#byKey.has(id!)).map((one) => this.#rowOf(one, one.id!, one));
    this.rows = unfinished.length > 0 ? this.#logged.concat(unfinished).sort(byNewest) : this.#logged;
  }

  /** Says whether rows that were read earlier have gone. */
  *#readFile(name: string, added: Indexed[]): Work<boolean> {
    yield;
    const path = filesOf(this.folder, name).log;
    const info = ifThere(() => Deno.statSync(path));
    const known = this.#files.get(name);
    const stamp = stampOf(info);
    if (known?.stamp === stamp) return false;
    const hasOnlyGrown = known !== undefined && (info?.size ?? 0) > known.end &&
      bytesOf(path, known.end - known.lastLine.length, known.lastLine.length).equals(known.lastLine);
    const file = hasOnlyGrown ? known : { stamp, lastLine: Buffer.alloc(0), end: 0, rows: [] };
    const offset = file.end;
    const bytes = bytesOf(path, offset, (info?.size ?? 0) - offset);
    let [previous, start] = [0, 0];
    for (let end; (end = bytes.indexOf(NEWLINE, start)) >= 0; [previous, start] = [start, end + 1]) {
      const record = parseRecord(bytes.toString("utf8", start, end));
      if (!record) continue;
      const place = { path, start: offset + start, length: end - start };
      // The padding keeps the records of one millisecond in their order.
      const key = typeof record.id === "string" ? record.id : `${name}@${String(place.start).padStart(9, "0")}`;
      const row = this.#rowOf(record, key, place);
      file.rows.push(row);
      added.push(row);
      if (file.rows.length % 256 === 0) yield;
    }
    if (start > 0) file.lastLine = Buffer.from(bytes.subarray(previous, start));
    this.#files.set(name, Object.assign(file, { stamp, end: offset + start }));
    return known !== undefined && !hasOnlyGrown;
  }

  /** Forgets the order and the keys, and gives the rows that are left. */
  #startOver(): Indexed[] {
    this.#logged = [];
    for (const map of [this.#byKey, this.#byChange, this.#names]) map.clear();
    return Array.from(this.#files.values(), ({ rows }) => rows).flat();
  }

  #merge(added: Indexed[]): void {
    if (added.length === 0) return;
    const fresh = added.filter(({ key }, i) => !this.#byKey.has(key) && this.#byKey.set(key, added[i])).sort(byNewest);
    for (const row of fresh.toReversed()) if (row.changeId) this.#byChange.set(`${row.changeId} ${row.workspace}`, row);
    // Both parts are sorted, which the engine's merge sort makes use of.
    this.#logged = fresh.concat(this.#logged).sort(byNewest);
  }

  /** The log may have been edited, so no field is taken to have its type. */
  #rowOf(record: AuditRecord, key: string, place: Indexed["place"]): Indexed {
    const { time, through, durationMs, changeId } = record;
    return {
      key,
      at: Date.parse(time) || 0,
      tool: this.#name(record.tool) ?? "",
      outcome: this.#name(record.outcome) ?? "interrupted",
      summary: argumentsInBrief(record.args),
      frontend: this.#name(record.frontend),
      client: this.#name(record.client),
      principal: this.#name(record.principal),
      person: this.#name(record.person),
      through: Array.isArray(through) ? through.map(String) : undefined,
      workspace: this.#name(record.workspace),
      decision: this.#name(record.decision) as Indexed["decision"],
      durationMs: typeof durationMs === "number" ? durationMs : undefined,
      dryRun: record.dryRun === true || undefined,
      changeId: typeof changeId === "string" ? changeId : undefined,
      text: searchTextOf(record),
      place,
    };
  }

  /** A name occurs in thousands of records, and is kept once. */
  #name(value: unknown): string | undefined {
    if (typeof value !== "string") return undefined;
    if (!this.#names.has(value)) this.#names.set(value, value);
    return this.#names.get(value);
  }
}

export function byNewest(a: Pick<Indexed, "at" | "key">, b: Pick<Indexed, "at" | "key">): number {
  return b.at - a.at || (a.key < b.key ? 1 : a.key > b.key ? -1 : 0);
}

/** The form in which a search and a record are compared. */
export function searchable(text: string): string {
  return text.toLowerCase().normalize();
}

function searchTextOf(record: AuditRecord): string {
  const values: unknown[] = [];
  const collect = (value: unknown) => {
    if (typeof value === "object" && value !== null) Object.values(value).forEach(collect);
    else values.push(value);
  };
  for (const name in record) if (!NOT_SEARCHED.has(name)) collect(record[name as keyof AuditRecord]);
  return searchable(values.join("\n"));
}

/** Fewer bytes, or none, if the file has been cut or removed. */
function bytesOf(path: string, start: number, length: number): Buffer {
  using file = ifThere(() => Deno.openSync(path));
  const bytes = Buffer.allocUnsafe(Math.max(length, 0));
  file?.seekSync(start, Deno.SeekMode.Start);
  let done = 0;
  for (let count; done < length && (count = file?.readSync(bytes.subarray(done)));) done += count;
  return bytes.subarray(0, done);
}
