// Decides which paths a checkpoint covers, from the top down.
import { basename, join } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { childOf, relativeTo } from "../../core/files/relative_path.ts";
import { GlobCursor } from "../../core/glob.ts";
import { SEPARATOR } from "../../core/platform.ts";
import { idOf } from "../../core/sha256.ts";
import { type IgnoreFacts, type IgnoreScope, Ignoring } from "./ignoring.ts";
import type { Entry, Listing } from "./snapshot.ts";

export interface Extent {
  /** Folders to cover, relative to the workspace: "" and perhaps an outside git folder such as "../.git". */
  roots: string[];
  /** Absolute paths never to cover, such as toolcrib's own state. */
  excluded: string[];
  /** Globs (as for `pathGlob`) and plain paths to cover even if they are ignored. */
  alsoCovers: string[];
}

/** A folder, with what decides about its entries. */
export interface Place {
  path: string;
  absolute: string;
  /** The absolute path of the root that it lies in. */
  root: string;
  /**
   * - `all`: everything beneath is covered, as in `.git`.
   * - `unignored`: what the rules do not ignore, what git tracks and what a pattern names.
   * - `tracked`: it is ignored, so only what git tracks and what a pattern names.
   * - `named`: only what a pattern names.
   */
  covers: "all" | "unignored" | "tracked" | "named";
  scope: IgnoreScope;
  patterns: GlobCursor;
}

export class Coverage {
  readonly roots: Place[];
  /** Identifies the patterns, for listings that hold only what those match. */
  readonly filter: string;
  readonly ignoring: Ignoring;
  readonly #excluded: Set<string>;
  /** Their last names, which rule out most files without building a path. */
  readonly #excludedNames: Set<string>;

  /** With the `facts` of an earlier coverage, it decides as that one did. */
  constructor(readonly workspace: string, { roots, excluded, alsoCovers }: Extent, facts?: IgnoreFacts) {
    const folders = [...new Set(roots)].map((path) => ({ path, absolute: join(workspace, path) }));
    const liesInAnother = (inner: typeof folders[number]) =>
      folders.some((outer) => outer !== inner && relativeTo(outer.absolute, inner.absolute) !== undefined);
    this.ignoring = new Ignoring(workspace, folders.map(({ absolute }) => absolute), facts);
    this.filter = idOf(JSON.stringify(alsoCovers));
    this.#excluded = new Set(excluded.flatMap((path) => [path, realPathOf(path) ?? path]));
    this.#excludedNames = new Set(Array.from(this.#excluded, (path) => basename(path)));
    const patterns = GlobCursor.of(alsoCovers);
    this.roots = folders.filter((one) => one.path === "" || !liesInAnother(one)).map(({ path, absolute }) => {
      const place = { path, absolute, root: absolute, patterns };
      if (path !== "" || patterns.isMatch) return { ...place, covers: "all", scope: { rules: [] } };
      return { ...place, covers: "unignored", scope: this.ignoring.outerScope() };
    });
  }

  /** A bare repository can hold its own worktree, which is then not covered a second time. */
  excludes({ path, absolute }: Pick<Place, "path" | "absolute">): boolean {
    return this.#excluded.has(absolute) || (path !== "" && absolute === this.workspace);
  }

  excludesFile(place: Place, name: string): boolean {
    return this.#excludedNames.has(name) && this.#excluded.has(absoluteIn(place, name));
  }

  /** Adds the folder's own rules, once its names are known. */
  withRules(place: Place, { entries }: Listing): Place {
    if (place.covers !== "unignored") return place;
    const has = (wanted: string) => entries.some(({ name }) => name === wanted);
    return { ...place, scope: this.ignoring.scopeIn(place.path, place.scope, has) };
  }

  folderIn(parent: Place, name: string): Place {
    const path = childOf(parent.path, name);
    const patterns = parent.patterns.into(name);
    const place = { ...parent, path, absolute: absoluteIn(parent, name), patterns };
    const isCovered = parent.covers === "unignored";
    if (parent.covers === "all" || patterns.isMatch || (isCovered && name === ".git")) place.covers = "all";
    else if (parent.covers === "named") return place;
    else if (!isCovered || this.ignoring.ignores(parent.scope, path, "directory")) {
      place.covers = this.ignoring.tracks(parent.scope, path) ? "tracked" : "named";
    }
    return place;
  }

  /** Whether a file or link in `place` is covered, given room. */
  includes(place: Place, { name }: Entry): boolean {
    const { covers, scope } = place;
    if (this.excludesFile(place, name)) return false;
    if (covers === "all" || (covers === "unignored" && name === ".git")) return true;
    const path = childOf(place.path, name);
    if (covers === "unignored" && !this.ignoring.ignores(scope, path, "file")) return true;
    return isNamed(place, name) || (covers !== "named" && this.ignoring.tracks(scope, path));
  }
}

export function isIgnoredPlace({ covers }: Place): boolean {
  return covers === "tracked" || covers === "named";
}

/** Whether a pattern matches a name in `place`. */
export function isNamed(place: Place, name: string): boolean {
  return place.patterns.into(name).isMatch;
}

export function absoluteIn({ absolute }: Place, name: string): string {
  return absolute.endsWith(SEPARATOR) ? absolute + name : absolute + SEPARATOR + name;
}
