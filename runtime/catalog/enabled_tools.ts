import { join } from "node:path";
import { FileWatch } from "../core/files/file_watch.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { RecordFolder } from "../state/private_file.ts";
import type { Tool } from "./tool.ts";

/** The choices made with `toolcrib enable` and `disable`, by tool name. They override a tool's own `enabled`. */
export class EnabledTools {
  onChange: () => void = () => {};
  readonly #records: RecordFolder<{ tool: string; enabled: boolean }>;
  readonly #watch: FileWatch;
  #overrides = new Map<string, boolean>();

  constructor(home: HomeFolders) {
    this.#records = new RecordFolder(join(home.state, "switches"), 1);
    this.#watch = new FileWatch([this.#records.folder]);
    this.refresh();
  }

  isOn({ manifest }: Tool): boolean {
    return this.#overrides.get(manifest.name) ?? manifest.enabled ?? true;
  }

  refresh(): void {
    if (!this.#watch.changed()) return;
    const before = JSON.stringify([...this.#overrides]);
    this.#overrides = new Map(this.#records.list().map(({ tool, enabled }) => [tool, enabled]));
    if (JSON.stringify([...this.#overrides]) !== before) this.onChange();
  }

  /** `undefined` removes the override. */
  set(tool: string, enabled: boolean | undefined): void {
    if (enabled === undefined) this.#records.remove(idOf(tool));
    else this.#records.put(idOf(tool), { tool, enabled });
  }
}
