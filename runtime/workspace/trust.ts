import { join } from "node:path";
import { leadsToFolder } from "../core/files/disk.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { RecordFolder } from "../state/private_file.ts";

interface Trusted {
  folder: string;
  since: string;
  /** Set if its tools were in `OWN_TOOLS` when it was trusted. */
  hasOtherTools?: true;
}

/** Where a project keeps its tools if its `tools/` holds other things. That folder is then like any other. */
export const OWN_TOOLS = ".toolcrib/tools";

/** The name of a folder's tool folder, by what is on the disk. */
export function toolFolderNameIn(folder: string): string {
  return leadsToFolder(join(folder, OWN_TOOLS)) ? OWN_TOOLS : "tools";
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
    const hasOtherTools = toolFolderNameIn(folder) === OWN_TOOLS || undefined;
    this.#records.put(idOf(folder), { folder, since: new Date().toISOString(), hasOtherTools });
  }

  /**
   * For a trusted folder this is settled when it is trusted. A tool may have written to a `tools/` that was left alone,
   * so that must not come to count when `OWN_TOOLS` goes missing.
   */
  toolFolderNameOf(folder: string): string {
    const record = this.#records.get(idOf(folder));
    if (!record) return toolFolderNameIn(folder);
    return record.hasOtherTools ? OWN_TOOLS : "tools";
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
