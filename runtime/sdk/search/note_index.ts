import { DatabaseSync } from "node:sqlite";
import { ToolError } from "../../core/result.ts";
import { Semaphore } from "../../core/async.ts";
import type { ToolContext } from "../context.ts";
import { joinNotices, type SkippedFile } from "../lists.ts";
import type { Note } from "./note.ts";

/** Work is committed this often, so a call that runs out of time leaves less for the next. */
const NOTES_PER_COMMIT = 4_000;
const NOTES_PER_REPORT = 500;
const MOST_NAMED = 20;
const LONGEST_REASON = 300;

const TABLES = `
  CREATE TABLE notes (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, problem TEXT);
  CREATE INDEX problems ON notes (path) WHERE problem IS NOT NULL;
  CREATE TABLE scan (digest TEXT NOT NULL)`;

/** What a tool keeps about each note, in tables of its own beside `notes`. */
export interface IndexDefinition extends Schema {
  writer(db: DatabaseSync): { add(id: number, note: Note): void; remove(id: number): void };
}

interface Answer<T> {
  found: T;
  skipped?: SkippedFile[];
  notice?: string;
}

/** SQLite blocks the process while it waits for a lock, so two queries in one process must not overlap. */
const turns = new Semaphore(1);

/** Brings the index up to date with the disk, and runs `ask` before any other process can change it. */
export async function queryIndex<T>(
  ctx: ToolContext,
  index: IndexDefinition,
  ask: (db: DatabaseSync) => T,
): Promise<Answer<T>> {
  const scan = await scanVault(ctx);
  const schema = { ...index, tables: `${TABLES}; ${index.tables}` };
  using _turn = await turns.take();
  return await withDatabase(ctx.cacheDir, schema, async (db, isKept) => {
    while (db.prepare("SELECT digest FROM scan").get()?.digest !== scan.digest) {
      if (await update(db, scan, index, ctx)) break;
    }
    const problems = db.prepare("SELECT path, problem FROM notes WHERE problem IS NOT NULL ORDER BY path").all();
    const skipped = problems.slice(0, MOST_NAMED).map((row) => ({ path: `${row.path}`, reason: `${row.problem}` }));
    const notice = joinNotices(
      problems.length > MOST_NAMED &&
        `${problems.length} notes were skipped in whole or part; the first ${MOST_NAMED} are named.`,
      !isKept && "The cache folder cannot be written, so each call reads every note.",
    );
    return { found: ask(db), skipped: skipped.length > 0 ? skipped : undefined, notice };
  });
}

/** False if another process wrote between two commits, so that what is left to do has to be worked out again. */
async function update(db: DatabaseSync, scan: Scan, index: IndexDefinition, ctx: ToolContext): Promise<boolean> {
  const writer = index.writer(db);
  const insert = db.prepare("INSERT INTO notes (path, stamp, problem) VALUES (?, ?, ?)");
  const othersWrites = () => db.prepare("PRAGMA data_version").get()!.data_version;
  const before = othersWrites();
  const missing = dropOutdated(db, scan, writer.remove);
  let done = 0, isFinal = true, reader, listed;
  for (const [path, stamp] of missing) {
    // The parsers take a while to load, and most calls have no note to read.
    reader ??= await import("./note.ts");
    const folder = path.slice(0, path.lastIndexOf("/") + 1) || ".";
    // A file that was just listed is read without its path being resolved again, which is quicker.
    if (folder !== listed) await ctx.files.list(listed = folder).catch(() => {});
    const note = await reader.readNote(ctx.files, path).catch(faultOf);
    const mayPass = "mayPass" in note && note.mayPass;
    const { lastInsertRowid } = insert.run(path, mayPass ? "" : stamp, note.problem?.slice(0, LONGEST_REASON) ?? null);
    if ("text" in note) writer.add(Number(lastInsertRowid), note);
    if (mayPass) isFinal = false;
    if (++done % NOTES_PER_REPORT === 0) {
      ctx.progress(done, missing.size, "Indexing notes");
      // Reads never wait, so without this neither a report nor a cancellation would get through.
      await new Promise((resolve) => setTimeout(resolve));
      ctx.signal.throwIfAborted();
    }
    if (done % NOTES_PER_COMMIT === 0) {
      db.exec("COMMIT; BEGIN IMMEDIATE");
      if (othersWrites() !== before) return false;
    }
  }
  if (isFinal) db.prepare("INSERT INTO scan VALUES (?)").run(scan.digest);
  return true;
}

/** Removes the notes that have changed, gone or become protected, and gives those that the index then lacks. */
function dropOutdated(db: DatabaseSync, scan: Scan, remove: (id: number) => void): Map<string, string> {
  db.exec("DELETE FROM scan");
  const missing = new Map(scan.stamps);
  const outdated: number[] = [];
  for (const { id, path, stamp } of db.prepare("SELECT id, path, stamp FROM notes").iterate()) {
    if (missing.get(`${path}`) === stamp) missing.delete(`${path}`);
    else outdated.push(Number(id));
  }
  const drop = db.prepare("DELETE FROM notes WHERE id = ?");
  for (const id of outdated) {
    remove(id);
    drop.run(id);
  }
  return missing;
}

/** A fault in a note's content lasts until the note changes. Any other may pass, so the next call tries again. */
function faultOf(error: unknown): { problem: string; mayPass: boolean } {
  const problem = error instanceof Error ? error.message : String(error);
  return { problem, mayPass: !(error instanceof ToolError && ["INVALID_INPUT", "LIMIT"].includes(error.code)) };
}

interface Scan {
  /** For each note, text that differs once it has changed. */
  stamps: Map<string, string>;
  /** The same for the whole vault. */
  digest: string;
}

/** The notes that this call may see. Like Obsidian, it leaves out names that start with a dot, such as `.trash`. */
async function scanVault({ files }: ToolContext): Promise<Scan> {
  const stamps = new Map<string, string>();
  let all = "";
  const filter = ({ name, type }: { name: string; type: string }) =>
    name[0] !== "." && (type === "directory" || (type === "file" && /\.md$/i.test(name)));
  for await (const { path, type } of files.walk(".", { filter })) {
    const stamp = type === "file" && await files.version(path).catch(whenUnreadable);
    if (!stamp) continue;
    stamps.set(path, stamp);
    all += `${path}\0${stamp}\0`;
  }
  const digest = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(all));
  return { stamps, digest: new Uint8Array(digest).toHex() };
}

/** A note that has gone is left out. Any other fault is met again, and reported, when the note is read. */
function whenUnreadable(error: unknown): string | undefined {
  return error instanceof ToolError && error.code === "NOT_FOUND" ? undefined : crypto.randomUUID();
}

const WAIT_FOR_OTHERS_MS = 600_000;
const REBUILDS = 2;

interface Schema {
  /** The database's name in the cache folder. */
  file: string;
  /** Raise it when the tables change, or what goes into them does. */
  version: number;
  tables: string;
}

/**
 * Runs `work` on the database in `folder`, holding its write lock, and commits. The file is only a cache: one that is
 * damaged or of another version is made anew, and if the folder takes no file, `work` runs on one in memory.
 */
async function withDatabase<T>(
  folder: string,
  schema: Schema,
  work: (db: DatabaseSync, isKept: boolean) => Promise<T>,
): Promise<T> {
  const file = `${folder}/${schema.file}`;
  for (let attempt = 0; attempt < REBUILDS; attempt++) {
    try {
      return await transact(file, schema, (db) => work(db, true));
    } catch (error) {
      if (!isDatabaseFault(error)) throw error;
      await Deno.mkdir(folder, { recursive: true }).catch(() => {});
      for (const path of [file, `${file}-journal`]) await Deno.remove(path).catch(() => {});
    }
  }
  return transact(":memory:", schema, (db) => work(db, false));
}

class OtherVersion extends Error {}

/** It is opened for each call, which is cheap, so that no process holds on to a file that has been replaced. */
async function transact<T>(file: string, schema: Schema, work: (db: DatabaseSync) => Promise<T>): Promise<T> {
  const db = new DatabaseSync(file);
  try {
    db.exec(`PRAGMA busy_timeout = ${WAIT_FOR_OTHERS_MS}; PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE`);
    const version = db.prepare("PRAGMA user_version").get()!.user_version;
    if (version === 0) db.exec(`${schema.tables}; PRAGMA user_version = ${schema.version}`);
    else if (version !== schema.version) throw new OtherVersion();
    const result = await work(db);
    db.exec("COMMIT");
    return result;
  } finally {
    db.close();
  }
}

function isDatabaseFault(error: unknown): boolean {
  return error instanceof OtherVersion || error instanceof Deno.errors.NotFound ||
    (error instanceof Error && "code" in error && error.code === "ERR_SQLITE_ERROR");
}
