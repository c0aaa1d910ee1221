import type { DatabaseSync } from "node:sqlite";
import { type ToolContext, ToolError, z } from "toolcrib";
import { type Schema, withDatabase } from "./index_file.ts";
import type { Note } from "./note.ts";
import { type Scan, scanVault } from "./vault_scan.ts";

/** Work is committed this often, so a call that runs out of time leaves less for the next. */
const NOTES_PER_COMMIT = 4_000;
const NOTES_PER_REPORT = 500;
const MOST_NAMED = 20;

const TABLES = `
  CREATE TABLE notes (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, problem TEXT);
  CREATE INDEX problems ON notes (path) WHERE problem IS NOT NULL;
  CREATE TABLE scan (digest TEXT NOT NULL)`;

export const SKIPPED = z.array(z.object({ path: z.string(), reason: z.string() })).optional();

/** What a tool keeps about each note, in tables of its own beside `notes`. */
export interface Contents extends Schema {
  writer(db: DatabaseSync): { add(id: number, note: Note): void; remove(id: number): void };
}

export interface Answer<T> {
  found: T;
  skipped: z.infer<typeof SKIPPED>;
  notice?: string;
}

/** Brings the index up to date with the disk, and runs `ask` before any other process can change it. */
export async function askIndex<T>(
  ctx: ToolContext,
  contents: Contents,
  ask: (db: DatabaseSync) => T,
): Promise<Answer<T>> {
  const scan = await scanVault(ctx);
  const schema = { version: contents.version, tables: `${TABLES}; ${contents.tables}` };
  return withDatabase(ctx.cacheDir, schema, async (db, isKept) => {
    while (db.prepare("SELECT digest FROM scan").get()?.digest !== scan.digest) {
      if (await update(db, scan, contents, ctx)) break;
    }
    const problems = db.prepare("SELECT path, problem FROM notes WHERE problem IS NOT NULL ORDER BY path").all();
    const skipped = problems.slice(0, MOST_NAMED).map((row) => ({ path: `${row.path}`, reason: `${row.problem}` }));
    const notice = [
      problems.length > MOST_NAMED && `${problems.length} notes were skipped; the first ${MOST_NAMED} are named.`,
      !isKept && "The cache folder cannot be written, so each call reads every note.",
    ].filter(Boolean).join(" ");
    return { found: ask(db), skipped: skipped.length > 0 ? skipped : undefined, notice: notice || undefined };
  });
}

/** False if another process wrote between two commits, so that what is left to do has to be worked out again. */
async function update(db: DatabaseSync, scan: Scan, contents: Contents, ctx: ToolContext): Promise<boolean> {
  const writer = contents.writer(db);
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
    const mayPass = "problem" in note && note.mayPass;
    const { lastInsertRowid } = insert.run(path, mayPass ? "" : stamp, "problem" in note ? note.problem : null);
    if (!("problem" in note)) writer.add(Number(lastInsertRowid), note);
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
  const problem = (error instanceof Error ? error.message : String(error)).slice(0, 300);
  return { problem, mayPass: !(error instanceof ToolError && ["INVALID_INPUT", "LIMIT"].includes(error.code)) };
}
