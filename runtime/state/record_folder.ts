import { join } from "node:path";
import { isMissing } from "../core/files/disk.ts";
import { isObject } from "../core/json.ts";
import { readCached, removeIfThere, writePrivateFile } from "./private_file.ts";

/**
 * Small records, an owner-only JSON file each, so that several processes need no lock. They all grant something, so
 * one that is damaged or of another version counts as absent.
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
      const names = Array.from(Deno.readDirSync(this.folder), ({ name }) => name).filter((name) =>
        name.endsWith(".json")
      );
      return names.sort().flatMap((name) => this.get(name.slice(0, -".json".length)) ?? []);
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  }

  put(id: string, record: T): void {
    writePrivateFile(this.fileOf(id), `${JSON.stringify({ version: this.version, ...record }, null, 2)}\n`);
  }

  /** Of several processes that remove one record, just one is told that it did. */
  remove(id: string): boolean {
    return /^[\w-]+$/.test(id) && removeIfThere(this.fileOf(id));
  }
}
