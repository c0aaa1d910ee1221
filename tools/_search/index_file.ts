import { DatabaseSync } from "node:sqlite";

const WAIT_FOR_OTHERS_MS = 600_000;
const REBUILDS = 2;

export interface Schema {
  /** Raise it when the tables change, or what goes into them does. */
  version: number;
  tables: string;
}

/**
 * Runs `work` on the database in `folder`, holding its write lock, and commits. The file is only a cache: one that is
 * damaged or of another version is made anew, and if the folder takes no file, `work` runs on one in memory.
 */
export async function withDatabase<T>(
  folder: string,
  schema: Schema,
  work: (db: DatabaseSync, isKept: boolean) => Promise<T>,
): Promise<T> {
  const file = `${folder}/index.db`;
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
