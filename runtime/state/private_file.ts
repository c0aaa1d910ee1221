// The owner-only files and folders in which toolcrib keeps its state.
import { dirname, join } from "node:path";
import { infoAt, isMissing } from "../core/files/disk.ts";
import { renameWhenFree, whenFree } from "../core/files/held_files.ts";
import { isObject } from "../core/json.ts";
import { HAS_MODES } from "../core/platform.ts";

export function makePrivateFolder(path: string): void {
  Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Replaces an owner-only file in one step, so that no reader ever sees a part of it. */
export function writePrivateFile(path: string, content: string | Uint8Array): void {
  makePrivateFolder(dirname(path));
  const temporary = `${path}.${crypto.randomUUID()}.tmp`;
  try {
    Deno.writeFileSync(temporary, typeof content === "string" ? new TextEncoder().encode(content) : content, {
      mode: 0o600,
    });
    renameWhenFree(temporary, path);
  } catch (error) {
    removeIfThere(temporary);
    throw error;
  }
}

/** The file's JSON, or `undefined` if it is missing or damaged. Only for what can be rebuilt. */
export function readCached(path: string): unknown {
  try {
    return JSON.parse(Deno.readTextFileSync(path));
  } catch {
    return undefined;
  }
}

/** Removes a file or a whole folder, with any read-only folders in it, and says whether there was one. */
export function removeIfThere(path: string): boolean {
  try {
    whenFree(path, () => Deno.removeSync(path, { recursive: true }));
  } catch (error) {
    if (isMissing(error)) return false;
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
    makeFoldersWritable(path);
    Deno.removeSync(path, { recursive: true });
  }
  return true;
}

/** Links are not followed, and files stay as they are, since a file may have another name elsewhere. */
function makeFoldersWritable(path: string): void {
  const info = infoAt(path);
  if (!info?.isDirectory) return;
  if (HAS_MODES && ((info.mode ?? 0) & 0o700) !== 0o700) Deno.chmodSync(path, 0o700);
  for (const { name, isDirectory } of Deno.readDirSync(path)) {
    if (isDirectory) makeFoldersWritable(join(path, name));
  }
}

/**
 * Small records, each in its own JSON file, so that several processes need no lock. A record grants something, so it
 * is safe to treat one that is damaged or of another version as absent.
 */
export class RecordFolder<T extends object> {
  constructor(readonly folder: string, private readonly version: number) {}

  fileOf(id: string): string {
    return join(this.folder, `${id}.json`);
  }

  get(id: string): T & { id: string } | undefined {
    const stored = /^[\w-]+$/.test(id) ? readCached(this.fileOf(id)) : undefined;
    return isObject(stored) && stored.version === this.version ? { ...stored as T, id } : undefined;
  }

  list(): (T & { id: string })[] {
    try {
      const names = Array.from(Deno.readDirSync(this.folder), ({ name }) => name).sort();
      const ids = names.filter((name) => name.endsWith(".json")).map((name) => name.slice(0, -".json".length));
      return ids.flatMap((id) => this.get(id) ?? []);
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  }

  put(id: string, record: T): void {
    writePrivateFile(this.fileOf(id), `${JSON.stringify({ version: this.version, ...record }, null, 2)}\n`);
  }

  /** If several processes remove one record at once, only one of them gets `true`. */
  remove(id: string): boolean {
    return /^[\w-]+$/.test(id) && removeIfThere(this.fileOf(id));
  }
}
