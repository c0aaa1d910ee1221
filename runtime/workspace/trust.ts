import { join } from "node:path";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { RecordFolder } from "../state/private_file.ts";

interface Trusted {
  folder: string;
  since: string;
}

/** The folders whose own policy and tools count. Folders are named by their real paths. */
export class Trust {
  readonly #records: RecordFolder<Trusted>;
  readonly #refusals: RecordFolder<Trusted>;

  constructor(home: HomeFolders) {
    this.#records = new RecordFolder(join(home.state, "trust"), 1);
    this.#refusals = new RecordFolder(join(home.state, "trust", "refused"), 1);
  }

  get folder(): string {
    return this.#records.folder;
  }

  has(folder: string): boolean {
    return this.#records.get(idOf(folder))?.folder === folder;
  }

  list(): string[] {
    return this.#records.list().map(({ folder }) => folder).sort();
  }

  add(folder: string): void {
    this.#records.put(idOf(folder), { folder, since: new Date().toISOString() });
  }

  /** The user does not want to be asked about this folder again. */
  refuse(folder: string): void {
    this.#refusals.put(idOf(folder), { folder, since: new Date().toISOString() });
  }

  wasRefused(folder: string): boolean {
    return this.#refusals.get(idOf(folder)) !== undefined;
  }

  remove(folder: string): boolean {
    return this.#records.remove(idOf(folder));
  }
}
