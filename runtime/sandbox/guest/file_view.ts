import type { FileEntry, FileStat, WalkOptions } from "../../authoring/files.ts";
import { Draft, type Entry } from "../../shared/files/draft.ts";
import { inWorkspace, locate } from "../../shared/files/locate.ts";
import { Protection } from "../../shared/files/protection.ts";
import { ancestorsOf, childOf, nameOf, parentOf } from "../../shared/files/relative_path.ts";
import { ToolError } from "../../shared/result.ts";
import { nearest } from "../../shared/suggest.ts";
import type { Setting } from "../frames.ts";

let protection: Protection | undefined;

/** Finding and listing paths for one call: the workspace with its staged changes, less what is protected. */
export class FileView {
  readonly draft: Draft;
  readonly #protection: Protection;

  constructor(private readonly setting: Setting) {
    this.draft = new Draft(setting.workspace);
    this.#protection = protection ??= new Protection(setting.protection);
  }

  /** Where `written` really leads. Throws unless both it and that place are open for the purpose. */
  resolve(written: string, purpose: "read" | "change", follow = true): string {
    if (this.setting.access === "none") {
      throw new ToolError(
        `${this.setting.tool} is EXTERNAL, and has no workspace unless it declares permissions.workspace.`,
        "NOT_PERMITTED",
      );
    }
    const path = inWorkspace(this.draft.root, written);
    this.#protection.check(path, purpose, written);
    const real = locate(this.draft, path, follow);
    if (real !== path) this.#protection.check(real, purpose, written);
    return real;
  }

  /** What is at a resolved path. If nothing is, the error suggests names that are near. */
  existing(path: string, written: string): Entry {
    const entry = this.draft.get(path);
    if (entry) return entry;
    const missing = [...ancestorsOf(path), path].find((place) => !this.draft.get(place))!;
    const folder = parentOf(missing);
    const names = this.draft.get(folder)?.kind === "directory" ? this.#entries(folder).map(({ name }) => name) : [];
    const near = nearest(nameOf(missing), names).map((name) =>
      `"${childOf(folder, name)}${path.slice(missing.length)}"`
    );
    const hint = near.length > 0 ? ` Did you mean ${near.join(" or ")}?` : "";
    throw new ToolError(`${JSON.stringify(written)} does not exist.${hint}`, "NOT_FOUND");
  }

  stat(written: string): FileStat {
    const path = this.resolve(written, "read");
    const entry = this.existing(path, written);
    const size = "info" in entry ? entry.info.size : "data" in entry ? entry.data.length : 0;
    const modified = (("info" in entry && entry.info.mtime) || new Date()).toISOString();
    return { name: nameOf(path), path: path || ".", type: entry.kind, size, modified };
  }

  list(written: string): FileEntry[] {
    const path = this.resolve(written, "read");
    if (this.existing(path, written).kind !== "directory") {
      throw new ToolError(`${JSON.stringify(written)} is a file, not a folder.`, "INVALID_INPUT");
    }
    return this.#entries(path);
  }

  *walk(written: string, { filter }: WalkOptions): Generator<FileEntry> {
    const pending = this.list(written).reverse();
    for (let entry; (entry = pending.pop());) {
      if (filter && !filter(entry)) continue;
      yield entry;
      if (entry.type === "directory") { for (const inner of this.#entries(entry.path).reverse()) pending.push(inner); }
    }
  }

  #entries(folder: string): FileEntry[] {
    return Array.from(this.draft.list(folder), ([name, type]) => ({ name, path: childOf(folder, name), type }))
      .filter(({ path }) => !this.#protection.hidesEntry(path))
      .sort((a, b) => a.name < b.name ? -1 : 1);
  }
}
