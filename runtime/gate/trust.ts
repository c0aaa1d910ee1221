import { join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import type { HomeFolders } from "../shared/home.ts";
import { RecordFolder } from "../shared/record_folder.ts";
import { idOf } from "../shared/sha256.ts";

interface Trusted {
  folder: string;
  since: string;
}

/** The folders whose own policy and tools count. Folders are named by their real paths. */
export class Trust {
  readonly #records: RecordFolder<Trusted>;

  constructor(home: HomeFolders) {
    this.#records = new RecordFolder(join(home.state, "trust"), 1);
  }

  /** The file whose presence says that `folder` is trusted. */
  markOf(folder: string): string {
    return this.#records.fileOf(idOf(folder));
  }

  has(folder: string): boolean {
    return infoAt(this.markOf(folder)) !== undefined && this.#records.get(idOf(folder))?.folder === folder;
  }

  list(): string[] {
    return this.#records.list().map(({ folder }) => folder).sort();
  }

  add(folder: string): void {
    this.#records.put(idOf(folder), { folder, since: new Date().toISOString() });
  }

  remove(folder: string): boolean {
    return this.#records.remove(idOf(folder));
  }
}
