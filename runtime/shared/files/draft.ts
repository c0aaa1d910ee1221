import { ToolError } from "../result.ts";
import { infoAt, type Kind, kindOf } from "./disk.ts";
import { absoluteOf, ancestorsOf, childOf, isWithin, nameOf, parentOf } from "./relative_path.ts";

/** One step of what a call wants done. Paths are relative to the workspace, with links already resolved. */
export type Change =
  | { op: "write"; path: string; data: Uint8Array }
  | { op: "mkdir"; path: string }
  | { op: "remove"; path: string }
  /** An undo brings a file back as a copy from its absolute path in the journal. */
  | { op: "copy"; from: string; path: string }
  | { op: "move"; from: string; path: string };

/** What a path holds in a draft: new bytes, a new folder, or whatever is on the disk at `source`. */
export type Entry =
  | { kind: "file"; data: Uint8Array; source?: undefined }
  | { kind: "directory"; source?: undefined }
  | { kind: Kind; source: string; info: Deno.FileInfo };

type Overlay = { data: Uint8Array } | { source: string } | "folder" | "gone";

/**
 * The workspace as it would be after some changes, with nothing written. A tool's process keeps one so that the tool
 * reads its own writes; the host replays the same changes on another to check them.
 */
export class Draft {
  readonly changes: Change[] = [];
  readonly #overlay = new Map<string, Overlay>();

  constructor(readonly root: string) {}

  get(path: string): Entry | undefined {
    const overlay = this.#overlayAt(path);
    if (overlay === "gone") return undefined;
    if (overlay === "folder") return { kind: "directory" };
    if ("data" in overlay) return { kind: "file", data: overlay.data };
    const info = infoAt(absoluteOf(this.root, overlay.source));
    return info && { kind: kindOf(info), source: overlay.source, info };
  }

  /** The bytes of the file at `path`; 0 for anything else. */
  sizeOf(path: string): number {
    const entry = this.get(path);
    return entry?.kind !== "file" ? 0 : "data" in entry ? entry.data.length : entry.info.size;
  }

  /** Whether no change has reached `path` or a folder above it. */
  isUntouched(path: string): boolean {
    const overlay = this.#overlayAt(path);
    return typeof overlay === "object" && "source" in overlay && overlay.source === path;
  }

  /** The names in a folder, with what kind of thing each is. */
  list(folder: string): Map<string, Kind> {
    const entries = new Map<string, Kind>();
    const overlay = this.#overlayAt(folder);
    if (typeof overlay === "object" && "source" in overlay) {
      for (const entry of Deno.readDirSync(absoluteOf(this.root, overlay.source))) {
        entries.set(entry.name, kindOf(entry));
      }
    }
    for (const path of this.#overlay.keys()) {
      if (parentOf(path) !== folder) continue;
      const entry = this.get(path);
      if (entry) entries.set(nameOf(path), entry.kind);
      else entries.delete(nameOf(path));
    }
    return entries;
  }

  /** `path` and everything beneath it, parents first. Links are not followed. */
  *tree(path: string, kind = this.get(path)?.kind): Generator<[path: string, kind: Kind]> {
    if (!kind) return;
    yield [path, kind];
    if (kind === "directory") {
      for (const [name, inner] of this.list(path)) yield* this.tree(childOf(path, name), inner);
    }
  }

  /** Adds a change, or throws if it cannot be made. Its folder must exist. */
  apply(change: Change): void {
    this.#check(change);
    const { path } = change;
    if (change.op === "write") this.#overlay.set(path, { data: change.data });
    else if (change.op === "mkdir") this.#overlay.set(path, "folder");
    else if ("from" in change) this.#transfer(change.from, path, change.op === "move");
    else this.#erase(path);
    this.changes.push(change);
  }

  #check(change: Change): void {
    const quoted = JSON.stringify(change.path);
    const kind = this.get(change.path)?.kind;
    if (change.path === "" || ("from" in change && change.from === "")) {
      throw new ToolError(
        "The workspace itself cannot be written, moved or removed. Name a path in it.",
        "INVALID_INPUT",
      );
    }
    if (change.op === "remove") {
      if (!kind) throw new ToolError(`${quoted} does not exist.`, "NOT_FOUND");
      return;
    }
    if (this.get(parentOf(change.path))?.kind !== "directory") {
      throw new ToolError(
        `${quoted} cannot be made: ${JSON.stringify(parentOf(change.path))} is not a folder.`,
        "CONFLICT",
      );
    }
    if (kind && !(change.op === "write" && kind === "file")) {
      const what = kind === "directory" ? "a folder" : kind === "other" ? "a special file" : `a ${kind}`;
      throw new ToolError(`${quoted} already exists, and is ${what}. Choose another path.`, "CONFLICT");
    }
    if (!("from" in change)) return;
    if (!this.get(change.from)) throw new ToolError(`${JSON.stringify(change.from)} does not exist.`, "NOT_FOUND");
    if (isWithin(change.path, change.from)) {
      throw new ToolError(`${JSON.stringify(change.from)} cannot go inside itself, to ${quoted}.`, "INVALID_INPUT");
    }
  }

  #overlayAt(path: string): Overlay {
    if (this.#overlay.size === 0) return { source: path };
    const exact = this.#overlay.get(path);
    if (exact) return exact;
    const ancestor = ancestorsOf(path).findLast((folder) => this.#overlay.has(folder));
    if (ancestor === undefined) return { source: path };
    const above = this.#overlay.get(ancestor)!;
    return typeof above === "object" && "source" in above
      ? { source: above.source + path.slice(ancestor.length) }
      : "gone";
  }

  #transfer(from: string, to: string, erase: boolean): void {
    const inner = this.get(from)?.kind === "directory"
      ? [...this.#overlay].filter(([path]) => isWithin(path, from))
      : [];
    this.#overlay.set(to, this.#overlayAt(from));
    for (const [path, overlay] of inner) this.#overlay.set(to + path.slice(from.length), overlay);
    if (erase) this.#erase(from);
  }

  #erase(path: string): void {
    if (this.get(path)?.kind === "directory") {
      for (const inner of this.#overlay.keys()) if (isWithin(inner, path)) this.#overlay.delete(inner);
    }
    this.#overlay.set(path, "gone");
  }
}
