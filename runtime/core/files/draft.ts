import { HAS_MODES, PLATFORM } from "../platform.ts";
import { ToolError } from "../result.ts";
import { infoAt, type Kind, kindOf, LOST_BYTE, occupiedBy, realPathOf } from "./disk.ts";
import { absoluteOf, childOf, isAbsolute, isWithin, nameOf, namesOf, parentOf, relativeTo } from "./relative_path.ts";
import { foldPath, listedNameOf, mayHoldShortName, whyNotPlain } from "./spelling.ts";

/** One change that a call has staged. Paths are relative to the workspace, with links already resolved. */
export type Change =
  | { op: "write"; path: string; data: Uint8Array }
  | { op: "mkdir"; path: string }
  | { op: "remove"; path: string }
  /** In an undo, `from` is the absolute path of a file in the journal. */
  | { op: "copy"; from: string; path: string }
  | { op: "move"; from: string; path: string }
  /** For a command: the file at the absolute path `from` takes the place of another, with its own mode and times. */
  | { op: "replace"; from: string; path: string }
  /** For a command: a folder gets other permissions. */
  | { op: "chmod"; path: string; before: number; after: number };

/** Makes a draft list a folder as empty if its owner may not look into it. Such a folder can still be moved whole. */
export const SKIP_CLOSED = { skipsClosedFolders: true };

/** What a path holds in a draft: new bytes, a new folder, or whatever is on the disk at `source`. */
export type Entry =
  | { kind: "file"; data: Uint8Array; source?: undefined }
  | { kind: "directory"; source?: undefined }
  | { kind: Kind; source: string; info: Deno.FileInfo };

type Overlay = { data: Uint8Array } | { source: string } | "folder" | "gone";

/** Each folder of a path is checked along with all above it, so the work grows much faster than the depth. */
export const DEEPEST_NEW_FOLDER = 128;

const OWNER_READ_AND_SEARCH = 0o500;
const MOST_LINKS = 40;
const LONGEST_PATH = 4096;
const LONGEST_NAME = 255;

/**
 * The workspace as it would be after some changes, with nothing written. A tool's process keeps one so that the tool
 * reads its own writes; the host replays the same changes on another to check them.
 */
export class Draft {
  readonly changes: Change[] = [];
  readonly #overlay = new Map<string, Overlay>();
  /** For each folder, the paths directly in it that have an overlay or lead to one. */
  readonly #children = new Map<string, Set<string>>();
  readonly #garbledNames = new Map<string, Map<string, number>>();
  /** The folded paths that were removed or moved away. */
  readonly #vacated = new Set<string>();

  constructor(readonly root: string, private readonly options?: typeof SKIP_CLOSED) {}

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
    if (entry?.kind !== "file") return 0;
    return "data" in entry ? entry.data.length : entry.info.size;
  }

  /** The disk space that `path` and all beneath it take up. */
  occupiedAt(path: string): number {
    let bytes = 0;
    for (const [inner, kind] of this.tree(path)) {
      const entry = kind === "file" ? this.get(inner) : undefined;
      if (entry?.kind === "file") bytes += "data" in entry ? entry.data.length : occupiedBy(entry.info);
    }
    return bytes;
  }

  /** Whether `path` is how a listing shows a name that is not UTF-8, or lies beneath one. Deno cannot open those. */
  isNameBroken(path: string): boolean {
    if (!path.includes(LOST_BYTE) || this.#overlay.has(path)) return false;
    const folder = this.get(parentOf(path));
    if (!folder) return this.isNameBroken(parentOf(path));
    if (folder.kind !== "directory" || folder.source === undefined) return false;
    if (!nameOf(path).includes(LOST_BYTE)) return false;
    // A file whose name really has the replacement character accounts for one entry that is listed so.
    return (this.#garbledNamesIn(folder.source).get(nameOf(path)) ?? 0) > (this.get(path) ? 1 : 0);
  }

  checkNameIsText(path: string): void {
    if (!this.isNameBroken(path)) return;
    throw new ToolError(
      `The name of ${JSON.stringify(path)} is not UTF-8, so no file tool can reach it. Rename it with another program.`,
      "INVALID_INPUT",
    );
  }

  /** Whether no change has reached `path` or a folder above it. */
  isUntouched(path: string): boolean {
    const overlay = this.#overlayAt(path);
    return typeof overlay === "object" && "source" in overlay && overlay.source === path;
  }

  /** Whether the disk finds the entry `from` under `to` as well, so that a move would change only its spelling. */
  isRespelling(from: string, to: string): boolean {
    if (from === to || parentOf(from) !== parentOf(to) || foldPath(from) !== foldPath(to) || !this.get(to)) {
      return false;
    }
    return listedNameOf(nameOf(to), [...this.list(parentOf(to)).keys()]) === nameOf(from);
  }

  /** The name that a listing shows for the entry at `path`. Throws if the disk knows it by an alias that hides which. */
  listedName(path: string): string {
    const listed = listedNameOf(nameOf(path), [...this.list(parentOf(path)).keys()]);
    if (listed !== undefined) return listed;
    throw new ToolError(
      `${JSON.stringify(path)} is a short name or an alias. Give the name that a listing of its folder shows.`,
      "NOT_PERMITTED",
    );
  }

  /** The names in a folder, with what kind of thing each is. */
  list(folder: string): Map<string, Kind> {
    const entries = new Map<string, Kind>();
    const overlay = this.#overlayAt(folder);
    if (typeof overlay === "object" && "source" in overlay && !this.#skips(overlay.source)) {
      for (const entry of Deno.readDirSync(absoluteOf(this.root, overlay.source))) {
        entries.set(entry.name, kindOf(entry));
      }
    }
    for (const path of this.#children.get(folder) ?? []) {
      if (!this.#overlay.has(path)) continue;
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
    if (change.op === "chmod") return void this.changes.push(change);
    this.#check(change);
    const { path } = change;
    if (change.op === "write") this.#set(path, { data: change.data });
    else if (change.op === "mkdir") this.#set(path, "folder");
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
    const replacesFile = (change.op === "write" || change.op === "replace") && kind === "file";
    if (kind && !replacesFile && !(change.op === "move" && this.isRespelling(change.from, change.path))) {
      const what = kind === "directory" ? "a folder" : kind === "other" ? "a special file" : `a ${kind}`;
      throw new ToolError(`${quoted} already exists, and is ${what}. Choose another path.`, "CONFLICT");
    }
    if (!("from" in change)) return;
    if (!this.get(change.from)) throw new ToolError(`${JSON.stringify(change.from)} does not exist.`, "NOT_FOUND");
    if (isWithin(change.path, change.from)) {
      throw new ToolError(`${JSON.stringify(change.from)} cannot go inside itself, to ${quoted}.`, "INVALID_INPUT");
    }
  }

  #skips(source: string): boolean {
    return this.options?.skipsClosedFolders === true && isClosed(infoAt(absoluteOf(this.root, source))?.mode ?? 0);
  }

  #overlayAt(path: string): Overlay {
    if (this.#overlay.size === 0) return { source: path };
    const exact = this.#overlay.get(path);
    if (exact) return exact;
    let ancestor = parentOf(path);
    while (ancestor !== "" && !this.#overlay.has(ancestor)) ancestor = parentOf(ancestor);
    if (ancestor === "") return this.#isAliasOfVacated(path) ? "gone" : { source: path };
    const above = this.#overlay.get(ancestor)!;
    if (typeof above !== "object" || !("source" in above)) return "gone";
    return { source: above.source + path.slice(ancestor.length) };
  }

  /** On a disk that folds names, what has gone from the draft would otherwise still be found under another spelling. */
  #isAliasOfVacated(path: string): boolean {
    if (this.#vacated.size === 0 || !this.#vacated.has(foldPath(path))) return false;
    if (!infoAt(absoluteOf(this.root, path))) return false;
    const listing = Array.from(Deno.readDirSync(absoluteOf(this.root, parentOf(path))), ({ name }) => name);
    const listed = listedNameOf(nameOf(path), listing);
    return listed !== undefined && this.#overlay.get(childOf(parentOf(path), listed)) === "gone";
  }

  #transfer(from: string, to: string, erase: boolean): void {
    const inner = [...this.#overlaysBeneath(from)];
    this.#set(to, this.#overlayAt(from));
    for (const [path, overlay] of inner) this.#set(to + path.slice(from.length), overlay);
    if (erase) this.#erase(from);
  }

  #erase(path: string): void {
    this.#forgetBeneath(path);
    this.#set(path, "gone");
    this.#vacated.add(foldPath(path));
  }

  /** How often each name with a replacement character is listed in a folder on the disk. */
  #garbledNamesIn(source: string): Map<string, number> {
    let counts = this.#garbledNames.get(source);
    if (counts) return counts;
    counts = new Map();
    for (const { name } of Deno.readDirSync(absoluteOf(this.root, source))) {
      if (name.includes(LOST_BYTE)) counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    this.#garbledNames.set(source, counts);
    return counts;
  }

  #set(path: string, overlay: Overlay): void {
    this.#overlay.set(path, overlay);
    for (let child = path; child !== ""; child = parentOf(child)) {
      const siblings = this.#children.get(parentOf(child)) ?? new Set();
      if (siblings.has(child)) return;
      this.#children.set(parentOf(child), siblings.add(child));
    }
  }

  *#overlaysBeneath(folder: string): Generator<[path: string, overlay: Overlay]> {
    for (const path of this.#children.get(folder) ?? []) {
      const overlay = this.#overlay.get(path);
      if (overlay) yield [path, overlay];
      yield* this.#overlaysBeneath(path);
    }
  }

  #forgetBeneath(folder: string): void {
    for (const path of this.#children.get(folder) ?? []) {
      this.#overlay.delete(path);
      this.#forgetBeneath(path);
    }
    this.#children.delete(folder);
  }
}

/** Whether a folder with this mode keeps the user who owns it from looking in. Nothing keeps root out. */
export function isClosed(mode: number): boolean {
  return (mode & OWNER_READ_AND_SEARCH) !== OWNER_READ_AND_SEARCH && HAS_MODES && Deno.uid() !== 0;
}

/** Throws if a call may not make a folder at `path`. */
export function checkFolderDepth(path: string): void {
  const depth = path.split("/").length;
  if (depth <= DEEPEST_NEW_FOLDER) return;
  throw new ToolError(
    `A new folder can be at most ${DEEPEST_NEW_FOLDER} folders deep, and this one would be ${depth}. Choose a shorter path.`,
    "LIMIT",
  );
}

/** A path as a caller wrote it, made relative to the workspace. Throws if it points outside. */
export function inWorkspace(root: string, written: string): string {
  if (typeof written !== "string") throw new ToolError(`A path is a string, not ${typeof written}.`, "INVALID_INPUT");
  if (written.length > LONGEST_PATH || (written.length * 3 > LONGEST_NAME && namesOf(written).some(isTooLong))) {
    throw new ToolError(
      `A path has at most ${LONGEST_PATH} characters, a name ${LONGEST_NAME} bytes.`,
      "INVALID_INPUT",
    );
  }
  if (written.includes("\0") || !written.isWellFormed()) {
    throw new ToolError(`${JSON.stringify(written)} holds a character that no file name can.`, "INVALID_INPUT");
  }
  const why = whyNotPlain(written);
  if (why) {
    throw new ToolError(`${JSON.stringify(written)} cannot be used on Windows: ${why}. Give another.`, "INVALID_INPUT");
  }
  const path = relativeTo(root, written) ?? throughAlias(root, written);
  if (path === undefined || written === "~" || written.startsWith("~/")) {
    throw new ToolError(
      `${JSON.stringify(written)} is outside the workspace. Give a path within ${root}.`,
      "NOT_PERMITTED",
    );
  }
  return path;
}

/**
 * Where a relative path really leads: links are followed at every depth (the last only if `follow`), and a name takes
 * the spelling that it has on disk. The path need not exist. Throws if a link leaves the workspace.
 */
export function locate(draft: Draft, path: string, follow: boolean): string {
  const absolute = absoluteOf(draft.root, path);
  if (draft.changes.length === 0 && !mayHoldShortName(path) && realPathOf(absolute) === absolute) return path;
  const leadsOutside = () =>
    new ToolError(`${JSON.stringify(path)} leads out of the workspace through a symbolic link.`, "NOT_PERMITTED");
  let pending = namesOf(path);
  let reached = "";
  for (let links = 0; pending.length > 0;) {
    const name = pending.shift()!;
    if (name === "..") {
      if (reached !== "") reached = parentOf(reached);
      else pending = namesOf(relativeTo(draft.root, ["..", ...pending].join("/")) ?? raise(leadsOutside()));
      continue;
    }
    const next = childOf(reached, nameOnDisk(draft, reached, name));
    const entry = draft.get(next);
    if (entry?.kind !== "symlink" || (pending.length === 0 && !follow)) {
      reached = next;
      continue;
    }
    if (++links > MOST_LINKS) throw new ToolError(`${JSON.stringify(path)} is a loop of symbolic links.`, "NOT_FOUND");
    let target = Deno.readLinkSync(absoluteOf(draft.root, entry.source));
    if (isAbsolute(target)) {
      target = relativeTo(draft.root, target) ?? throughAlias(draft.root, target) ?? raise(leadsOutside());
      reached = "";
    }
    pending.unshift(...namesOf(target));
  }
  return reached;
}

/** An absolute path that reaches the workspace by another name, as /tmp does /private/tmp on macOS. */
function throughAlias(root: string, written: string): string | undefined {
  if (!isAbsolute(written)) return undefined;
  const names = namesOf(written);
  // A path to another machine gets the slash too, and so is never looked up: that would send it the user's login.
  const start = isAbsolute(names[0] ?? "") ? "" : "/";
  for (let depth = 1; depth <= names.length; depth++) {
    const real = realPathOf(start + names.slice(0, depth).join("/") + (depth === 1 && start === "" ? "/" : ""));
    if (real === undefined) return undefined;
    if (relativeTo(root, real) !== undefined) return relativeTo(root, [real, ...names.slice(depth)].join("/"));
  }
}

/** `name` as the folder's entry has it: in its Unicode form, composed or not, and on Windows and macOS in its case. */
function nameOnDisk(draft: Draft, folder: string, name: string): string {
  const path = childOf(folder, name);
  const mayBeShort = mayHoldShortName(name);
  const isAscii = /^[ -~]*$/.test(name);
  if (PLATFORM === "linux" && isAscii && !mayBeShort) return name;
  const entry = draft.get(path);
  if (entry) return mayBeShort || !isSpelledAsStored(draft.root, entry, name) ? draft.listedName(path) : name;
  if (isAscii || draft.get(folder)?.kind !== "directory") return name;
  const composed = name.normalize("NFC");
  return [...draft.list(folder).keys()].find((other) => other.normalize("NFC") === composed) ?? name;
}

/** Windows and macOS give the stored spelling in a real path, which saves a listing. Linux cannot tell without one. */
function isSpelledAsStored(root: string, { source }: Entry, name: string): boolean {
  if (PLATFORM === "linux" || source === undefined) return true;
  return namesOf(realPathOf(absoluteOf(root, source)) ?? "").at(-1) === name;
}

function isTooLong(name: string): boolean {
  return name.length * 3 > LONGEST_NAME && new TextEncoder().encode(name).length > LONGEST_NAME;
}

function raise(error: Error): never {
  throw error;
}
