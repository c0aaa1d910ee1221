// One workspace's copies: pieces of files and listings of folders, each under its SHA-256. They are rows of a SQLite
// database, because a file for each would make the first copy of a large workspace several times slower and larger.
import { statfsSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { infoAt } from "../../core/files/disk.ts";
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import { lockFile } from "../../state/file_lock.ts";
import { readCached, removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import { hashOf } from "../digest.ts";
import { decodeListing, encodeListing, type Listing, piecesOf } from "./snapshot.ts";
import { unfinishedIn } from "./unfinished.ts";

const DAY_MS = 86_400_000;
/** Unused content is collected once this much has been added, or a quarter of the store if that is more. */
const SLACK_BYTES = 32 * 2 ** 20;

/** The key of each folder's listing. */
export type ListingKeys = [path: string, key: string][];

interface Latest {
  listings: ListingKeys;
  collectedAt: number;
  /** What has been added since then. */
  addedBytes: number;
}

/** By store folder, the listings that this process saved last. Loading them again would be most of a checkpoint's time. */
const remembered = new Map<string, { listings: Map<string, Listing>; timer: ReturnType<typeof setTimeout> }>();

function remember(folder: string, listings: Map<string, Listing>): void {
  clearTimeout(remembered.get(folder)?.timer);
  const timer = setTimeout(() => remembered.delete(folder), LIMITS.checkpointWarmMs);
  Deno.unrefTimer(timer);
  remembered.set(folder, { listings, timer });
}

/** The store, locked. What is put in it lasts only if `saveLatest` follows. */
export class Store implements Disposable {
  #database?: DatabaseSync;
  #statements?: Record<"get" | "put", StatementSync>;
  #addedBytes = 0;
  #isWriting = false;
  #latest?: Latest;

  private constructor(readonly folder: string, private readonly lock: Disposable) {}

  static async open(folder: string): Promise<Store> {
    const lock = await lockFile(join(folder, "store.lock"), LIMITS.checkpointWaitMs);
    if (lock) return new Store(folder, lock);
    throw new ToolError(`Another toolcrib has been using the checkpoints in ${folder} for too long.`, "TIMEOUT");
  }

  get #file(): string {
    return join(this.folder, "content.db");
  }

  /** How much the copied files may add up to. They never take more than half of the disk's free space. */
  get room(): number {
    const { bavail, bsize } = statfsSync(this.folder);
    return Math.min(LIMITS.checkpointBytes, (bavail * bsize + (infoAt(this.#file)?.size ?? 0)) / 2);
  }

  put(bytes: Uint8Array, key = hashOf(bytes)): string {
    const { put } = this.#open();
    if (!this.#isWriting) this.#database!.exec("BEGIN");
    this.#isWriting = true;
    if (put.run(key, bytes).changes > 0) this.#addedBytes += bytes.length;
    return key;
  }

  get(key: string): Uint8Array {
    const row = this.#open().get.get(key);
    if (!row) throw new DamagedStore(`${this.#file} has lost some of its content.`);
    return (row.data as Uint8Array | null) ?? new Uint8Array();
  }

  listings(keys: ListingKeys): Map<string, Listing> {
    const loaded = remembered.get(this.folder)?.listings;
    return new Map(keys.map(([path, key]) => {
      const known = loaded?.get(path);
      return [path, known?.key === key ? known : decodeListing(key, this.get(key))];
    }));
  }

  /** The listings of the latest checkpoint, from which the next one starts. */
  latestListings(): Map<string, Listing> {
    const stored = infoAt(this.#file) && readCached(join(this.folder, "latest.json")) as Latest | undefined;
    this.#latest = Array.isArray(stored?.listings) ? stored : undefined;
    return this.listings(this.#latest?.listings ?? []);
  }

  /** Saves the listings, and all that was put. Now and then it drops what no checkpoint needs any more. */
  saveLatest(listings: Map<string, Listing>): ListingKeys {
    const keys: ListingKeys = [];
    for (const [path, listing] of listings) keys.push([path, listing.key ??= this.put(encodeListing(listing))]);
    if (this.#isWriting) this.#database!.exec("COMMIT");
    this.#isWriting = false;
    remember(this.folder, listings);

    const earlier = this.#latest;
    const addedBytes = earlier ? earlier.addedBytes + this.#addedBytes : 0;
    const latest = { listings: keys, collectedAt: earlier?.collectedAt ?? 0, addedBytes };
    const slack = Math.max(SLACK_BYTES, (infoAt(this.#file)?.size ?? 0) / 4);
    const isDue = addedBytes > slack || Date.now() - latest.collectedAt > DAY_MS;
    const save = () => writePrivateFile(join(this.folder, "latest.json"), JSON.stringify(latest));
    const isSame = earlier?.listings.length === keys.length &&
      keys.every(([, key], i) => key === earlier.listings[i][1]);
    // This comes first, so that after a crash the file never names what has been collected.
    if (!isSame) save();
    if (!isDue) return keys;
    this.#collect(listings);
    Object.assign(latest, { collectedAt: Date.now(), addedBytes: 0 });
    save();
    dropUnusedStores(dirname(this.folder));
    return keys;
  }

  /** Starts afresh, after damage. */
  empty(): void {
    this.#close();
    this.#latest = undefined;
    removeContent(this.folder);
  }

  [Symbol.dispose](): void {
    using _lock = this.lock;
    this.#close();
  }

  #collect(latest: Map<string, Listing>): void {
    this.#open();
    const database = this.#database!;
    const needed = new Set<string>();
    const keep = ({ key, entries }: Listing) => {
      needed.add(key!);
      for (const entry of entries) for (const piece of piecesOf(entry)) needed.add(piece);
    };
    latest.forEach(keep);
    for (const id of unfinishedIn(this.folder)) {
      const running = readCached(runningFile(this.folder, id, "json")) as { listings?: ListingKeys } | undefined;
      for (const [, key] of running?.listings ?? []) {
        const row = needed.has(key) ? undefined : this.#open().get.get(key);
        if (row) keep(decodeListing(key, row.data as Uint8Array));
      }
    }
    const remove = database.prepare("DELETE FROM content WHERE key = ?");
    database.exec("BEGIN");
    for (const { key } of database.prepare("SELECT key FROM content").all()) {
      if (!needed.has(key as string)) remove.run(key);
    }
    database.exec("COMMIT");
  }

  #open(): Record<"get" | "put", StatementSync> {
    if (this.#statements) return this.#statements;
    Deno.openSync(this.#file, { create: true, write: true, mode: 0o600 }).close();
    const database = this.#database ??= new DatabaseSync(this.#file);
    database.exec(`
      PRAGMA auto_vacuum = FULL;
      PRAGMA synchronous = NORMAL;
      PRAGMA locking_mode = EXCLUSIVE;
      PRAGMA cache_size = -16000;
      CREATE TABLE IF NOT EXISTS content (key TEXT NOT NULL UNIQUE, data BLOB);
    `);
    return this.#statements = {
      get: database.prepare("SELECT data FROM content WHERE key = ?"),
      put: database.prepare("INSERT OR IGNORE INTO content VALUES (?, ?)"),
    };
  }

  #close(): void {
    this.#database?.close();
    this.#database = this.#statements = undefined;
    this.#isWriting = false;
  }
}

class DamagedStore extends Error {}

export function isDamage(error: unknown): boolean {
  if (error instanceof DamagedStore || error instanceof SyntaxError) return true;
  return error instanceof Error && /not a database|malformed/.test(error.message);
}

/** A running command's checkpoint is described in one file. Its host holds a lock on the other for as long as it lives. */
export function runningFile(storeFolder: string, id: string, extension: "json" | "lock"): string {
  return join(storeFolder, "running", `${id}.${extension}`);
}

function removeContent(folder: string): void {
  for (const name of ["latest.json", "content.db", "content.db-journal"]) removeIfThere(join(folder, name));
}

/** Empties the stores of the workspaces in which no command has run for the longest time. */
function dropUnusedStores(parent: string): void {
  const stores = Array.from(Deno.readDirSync(parent), ({ name }) => join(parent, name))
    .map((folder) => ({ folder, usedAt: infoAt(join(folder, "latest.json"))?.mtime?.getTime() ?? 0 }))
    .filter(({ folder }) => infoAt(join(folder, "content.db")))
    .sort((a, b) => b.usedAt - a.usedAt);
  for (const [rank, { folder, usedAt }] of stores.entries()) {
    const isOld = Date.now() - usedAt > LIMITS.journalDays * DAY_MS;
    if (!isOld && rank < LIMITS.checkpointStores) continue;
    using lock = Deno.openSync(join(folder, "store.lock"), { create: true, write: true, mode: 0o600 });
    if (lock.tryLockSync(true) && unfinishedIn(folder).length === 0) removeContent(folder);
  }
}
