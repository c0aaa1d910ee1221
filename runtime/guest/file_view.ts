import { Draft, type Entry, inWorkspace, locate } from "../core/files/draft.ts";
import { Protection } from "../core/files/protection.ts";
import { ancestorsOf, childOf, nameOf, parentOf } from "../core/files/relative_path.ts";
import type { GuestConfig } from "../core/frames.ts";
import { ToolError } from "../core/result.ts";
import { nearest } from "../core/wording.ts";
import type { FileEntry, FileStat, WalkOptions } from "../sdk/context.ts";
import { diskCache } from "./disk_cache.ts";

/** How long a listed path is trusted. It is short, since a folder above the path could be replaced by a link. */
const LISTED_MS = 100;
const LOOK_ALIKE = /(?! )[\p{Z}\p{Cf}\p{Cc}\u2010-\u2015\u2018\u2019\u201c\u201d]/gu;

let protection: Protection | undefined;

/** Resolves and lists paths for one call. It shows the workspace with the staged changes, and hides what is protected. */
export class FileView {
  readonly draft: Draft;
  readonly #protection: Protection;
  /** Paths just listed, and so known to be real and not hidden. Resolving each anew would double a search's time. */
  readonly #listed = new Map<string, FileEntry["type"]>();
  #listedUntil = 0;

  constructor(private readonly guestConfig: GuestConfig) {
    this.draft = new Draft(guestConfig.workspace);
    this.#protection = protection = protection?.rules === guestConfig.protection
      ? protection
      : new Protection(guestConfig.protection);
  }

  /** Where `written` really leads. Throws if either path is protected against `purpose`. */
  resolve(written: string, purpose: "read" | "change", follow = true): string {
    if (this.guestConfig.access === "none") {
      throw new ToolError(
        `${this.guestConfig.tool} is EXTERNAL, and has no workspace unless it declares permissions.workspace.`,
        "NOT_PERMITTED",
      );
    }
    if (purpose === "read" && this.justListed(written)) return written;
    const path = inWorkspace(this.draft.root, written);
    this.#protection.check(path, purpose, written);
    const real = locate(this.draft, path, follow);
    if (real !== path) this.#protection.check(real, purpose, written);
    return real;
  }

  /** What a listing showed at `path` a moment ago, if one did and it is not a link. */
  justListed(path: string): FileEntry["type"] | undefined {
    const type = this.#listed.get(path);
    return type && this.draft.changes.length === 0 && performance.now() < this.#listedUntil ? type : undefined;
  }

  /** What is at a resolved path. If nothing is, the error suggests names that are near. */
  existing(path: string, written: string): Entry {
    const entry = this.draft.get(path);
    if (entry) return entry;
    this.draft.checkNameIsText(path);
    const missing = [...ancestorsOf(path), path].find((place) => !this.draft.get(place))!;
    const folder = parentOf(missing);
    const names = this.draft.get(folder)?.kind === "directory" ? this.#entries(folder).map(({ name }) => name) : [];
    const near = nearest(nameOf(missing), names).map((name) => childOf(folder, name) + path.slice(missing.length));
    const hint = near.length > 0 ? ` Did you mean "${near.join('" or "')}"?${lookAlikeHint(near[0])}` : "";
    throw new ToolError(`${JSON.stringify(written)} does not exist.${hint}`, "NOT_FOUND");
  }

  stat(written: string): FileStat {
    const path = this.resolve(written, "read");
    const entry = this.existing(path, written);
    let size = 0;
    if ("info" in entry) size = entry.info.size;
    else if ("data" in entry) size = entry.data.length;
    const modified = (("info" in entry && entry.info.mtime) || new Date()).toISOString();
    return { name: nameOf(path), path: path || ".", type: entry.kind, size, modified };
  }

  version(written: string): string {
    const isListed = this.justListed(written) !== undefined;
    const known = isListed && diskCache.unchanged(written);
    if (known) return known.version;
    const path = this.resolve(written, "read");
    // A listed name that is not UTF-8 must not end a scan. Reading the file says what is wrong with it.
    if (this.draft.isNameBroken(path)) return crypto.randomUUID();
    const entry = this.existing(path, written);
    return "info" in entry ? diskCache.record(entry.source, entry.info).version : crypto.randomUUID();
  }

  list(written: string): FileEntry[] {
    const path = this.resolve(written, "read");
    const isAsOnDisk = this.draft.changes.length === 0;
    let entries = isAsOnDisk ? diskCache.unchanged(path)?.entries : undefined;
    if (!entries) {
      const folder = this.existing(path, written);
      if (folder.kind !== "directory") {
        throw new ToolError(`${JSON.stringify(written)} is a file, not a folder.`, "INVALID_INPUT");
      }
      const cached = isAsOnDisk && "info" in folder ? diskCache.record(path, folder.info) : undefined;
      entries = cached?.entries ?? this.#entries(path);
      if (cached) cached.entries = entries;
    }
    this.#rememberListed(entries);
    return entries.map(({ name, path, type }) => ({ name, path, type }));
  }

  *walk(written: string, { filter }: WalkOptions): Generator<FileEntry> {
    const pending = this.list(written).reverse();
    for (let entry; (entry = pending.pop());) {
      if (filter && !filter(entry)) continue;
      yield entry;
      if (entry.type === "directory") {
        for (const inner of this.#entriesIfAny(entry.path).reverse()) pending.push(inner);
      }
    }
  }

  /** A folder that cannot be read, or has just gone, must not end a walk. */
  #entriesIfAny(folder: string): FileEntry[] {
    try {
      return this.list(folder);
    } catch {
      return [];
    }
  }

  #rememberListed(entries: FileEntry[]): void {
    if (performance.now() >= this.#listedUntil) {
      this.#listed.clear();
      this.#listedUntil = performance.now() + LISTED_MS;
    }
    for (const { path, type } of entries) if (type !== "symlink") this.#listed.set(path, type);
  }

  #entries(folder: string): FileEntry[] {
    return Array.from(this.draft.list(folder), ([name, type]) => ({ name, path: childOf(folder, name), type }))
      .filter(({ path }) => !this.#protection.hidesEntry(path))
      .sort((a, b) => a.name < b.name ? -1 : 1);
  }
}

/** A suggestion that looks just like the wrong name is no help, so its look-alike characters are shown as escapes. */
function lookAlikeHint(path: string): string {
  const json = JSON.stringify(path);
  const escaped = json.replace(
    LOOK_ALIKE,
    (char) => char.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join(""),
  );
  return escaped === json ? "" : ` That name has a look-alike or invisible character. In JSON, write ${escaped}.`;
}
