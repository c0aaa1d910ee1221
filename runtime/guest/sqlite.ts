// Lets a tool read a SQLite database in WAL mode that it may not write. SQLite needs an index file beside such a
// database. While another program has the database open, that file exists and is enough. Otherwise SQLite would have to
// create it, so the tool reads a private copy.
import type { DatabaseSync, DatabaseSyncOptions } from "node:sqlite";
import { infoAt, realPathOf, stampOf } from "../core/files/disk.ts";
import { CAN_REMOVE_OPEN_FILES } from "../core/platform.ts";
import { ToolError } from "../core/result.ts";

/** The header's byte that holds the read format, and its value in WAL mode. */
const FORMAT_OFFSET = 19;
const WAL_FORMAT = 2;
const COPY_ATTEMPTS = 3;

export function withWalCopies(Database: typeof DatabaseSync, cacheDir: string): typeof DatabaseSync {
  return class DatabaseSync extends Database {
    readonly #original?: string;

    // deno-lint-ignore constructor-super -- the rule does not look inside `try`.
    constructor(path: string | URL | Buffer, options: DatabaseSyncOptions = {}) {
      const opensToRead = options.readOnly && options.open !== false && path !== ":memory:";
      const original = opensToRead ? realPathOf(pathOf(path)) : undefined;
      const folder = original && copyIfNeeded(original, cacheDir);
      try {
        super(folder ? `${folder}/db` : path, options);
        if (!folder) return;
        this.#original = original;
        // The first read opens all of the copy's files, which then last until the database is closed.
        this.exec("PRAGMA schema_version");
      } finally {
        if (folder) Deno.removeSync(folder, { recursive: true });
      }
    }

    override location(name = "main"): string | null {
      return name === "main" && this.#original ? this.#original : super.location(name);
    }
  };
}

function pathOf(path: string | URL | Buffer): string {
  return path instanceof URL ? process.getBuiltinModule("node:url").fileURLToPath(path) : String(path);
}

/** The folder that holds the copy, or `undefined` if SQLite can open the database where it is. */
function copyIfNeeded(path: string, cacheDir: string): string | undefined {
  const stamps = () => ["", "-wal", "-shm"].map((suffix) => stampOf(infoAt(path + suffix))).join();
  for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    if (!needsCopy(path)) return undefined;
    const before = stamps();
    const folder = Deno.makeTempDirSync({ dir: cacheDir, prefix: "sqlite-" });
    let isWhole = false;
    try {
      Deno.copyFileSync(path, `${folder}/db`);
      if (infoAt(`${path}-wal`)) Deno.copyFileSync(`${path}-wal`, `${folder}/db-wal`);
      isWhole = stamps() === before;
      if (isWhole) return folder;
    } finally {
      if (!isWhole) Deno.removeSync(folder, { recursive: true });
    }
  }
  throw new ToolError(`The database ${JSON.stringify(path)} kept changing while it was opened. Try again.`, "CONFLICT");
}

function needsCopy(path: string): boolean {
  // Windows cannot remove an open copy, and has no wall that would stop SQLite from creating the index.
  if (!CAN_REMOVE_OPEN_FILES || !infoAt(path)?.isFile) return false;
  if (Deno.permissions.querySync({ name: "write", path }).state === "granted" || infoAt(`${path}-shm`)) return false;
  const file = Deno.openSync(path);
  const header = new Uint8Array(FORMAT_OFFSET + 1);
  try {
    file.readSync(header);
  } finally {
    file.close();
  }
  return header[FORMAT_OFFSET] === WAL_FORMAT;
}
