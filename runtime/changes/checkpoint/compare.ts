// Finds the differences between the snapshots from before and after a command.
import { childOf, isInGitFolder } from "../../core/files/relative_path.ts";
import { foldPath } from "../../core/files/spelling.ts";
import { EMPTY_FOLDER_DIGEST, type Work } from "../digest.ts";
import { examine } from "./content.ts";
import { type Coverage, isNamed, type Place } from "./coverage.ts";
import { bareEntry, type Copy, coveredTree, type Entry, type Listing, type Reason, type Snapshot } from "./snapshot.ts";
import type { Walked } from "./walk.ts";

/** `digest` is of what the path holds now. For `remove` that is "absent", or the digest of what took its place. */
export type Difference =
  | { op: "create" | "mkdir"; path: string; digest: string }
  | { op: "replace" | "remove"; path: string; digest: string; old: Entry }
  | { op: "chmod"; path: string; from: number; to: number };

export interface Comparison {
  /** A folder is made before what is in it, and a path is removed before it is made again. */
  differences: Difference[];
  /** The files that have changed though they are not covered, and the folders in which some may have. */
  uncovered: Map<string, Reason>;
}

export function* compareSnapshots(before: Copy, after: Walked, coverage: Coverage): Work<Comparison> {
  const comparer = new Comparer(before, after, coverage);
  for (const { path } of coverage.roots) {
    const inSnapshot = ({ listings, gaps }: Snapshot) =>
      path === "" || listings.has(path) || gaps.has(path) ? bareEntry(path, "directory") : undefined;
    yield* comparer.compare(path, undefined, inSnapshot(before), inSnapshot(after));
  }
  const { differences, uncovered, keptObjects } = comparer;
  const isKept = ({ op, path }: Difference) => op === "create" && keptObjects.has(objectFolderOf(path));
  return { differences: differences.filter((difference) => !isKept(difference)), uncovered };
}

class Comparer {
  readonly differences: Difference[] = [];
  readonly uncovered = new Map<string, Reason>();
  /** Git's folders of objects that have lost an uncovered file. Their new files hold its objects, and must stay. */
  readonly keptObjects = new Set<string | undefined>();
  #uncopiedFiles?: Set<string>;

  constructor(readonly before: Copy, readonly after: Walked, readonly coverage: Coverage) {
    for (const [path, { reason }] of [...before.gaps, ...after.gaps]) {
      if (reason !== "excluded") this.uncovered.set(`${path || "."}/`, reason);
    }
  }

  /** `place` is the folder that holds `path` now, and is missing only for a root. */
  *compare(path: string, place: Place | undefined, old: Entry | undefined, now: Entry | undefined): Work<void> {
    if (old?.kind === "directory" && now?.kind === "directory") return yield* this.#compareFolders(path);
    if (old && old.kind !== "directory" && !this.#canRestore(old, place!)) {
      const isUntouched = now && fileIdentityOf(old) === fileIdentityOf(now) && old.mode === now.mode;
      // Undo must not remove the new file either, since the old one would not come back.
      if (old.kind !== "other" && !isUntouched) return this.#noteLost(path, place!, old);
      if (old.kind === now?.kind) return;
    }
    if (old?.kind === "file" && now?.kind === "file") {
      const content = yield* examine(place!, now, old);
      if (!content) return void this.uncovered.set(path, "unreadable");
      if (content.isSame && old.mode === now.mode) return;
      return void this.differences.push({ op: "replace", path, digest: content.digest, old });
    }
    if (old?.kind === "symlink" && now?.kind === "symlink" && old.digest === now.digest) return;

    if (old?.kind === "directory") this.#noteLostIn(this.coverage.folderIn(place!, old.name));
    const isRemoved = old !== undefined && !coveredTree(this.before, path, old).next().done;
    const removal = isRemoved ? { op: "remove" as const, path, digest: "absent", old } : undefined;
    if (removal) this.differences.push(removal);
    if (!now) return;
    const digest = now.kind === "directory"
      ? yield* this.#addFolder(path)
      : yield* this.#addFile(path, place!, now, isRemoved);
    if (removal && digest) removal.digest = digest;
  }

  *#compareFolders(path: string): Work<void> {
    const old = this.before.listings.get(path);
    const now = this.after.listings.get(path);
    if (!old || !now) return;
    if (old.mode !== now.mode && !this.before.gaps.has(path)) {
      this.differences.push({ op: "chmod", path, from: old.mode, to: now.mode });
    }
    yield* this.#compareEntries(path, old, now);
  }

  *#compareEntries(path: string, old: Listing | undefined, now: Listing): Work<void> {
    if (old === now) {
      for (const { name, kind } of now.entries) {
        if (kind === "directory") yield* this.#compareFolders(childOf(path, name));
        else if (kind === "unnamed") this.uncovered.set(childOf(path, name), "unnamed");
      }
      return;
    }
    const place = this.after.places.get(path);
    const byName = (listing: Listing | undefined) => {
      const named = new Map<string, Entry>();
      for (const entry of listing?.entries ?? []) {
        if (entry.kind === "unnamed") this.uncovered.set(childOf(path, entry.name), "unnamed");
        else named.set(entry.name, entry);
      }
      return named;
    };
    const oldEntries = byName(old);
    const newEntries = byName(now);
    for (const name of namesInOrder(oldEntries, newEntries)) {
      const oldEntry = oldEntries.get(name);
      const newEntry = newEntries.get(name);
      if (oldEntry === newEntry && oldEntry?.kind !== "directory") continue;
      yield* this.compare(childOf(path, name), place, oldEntry, newEntry);
    }
  }

  /** Gives the new folder's digest, unless it is not covered. */
  *#addFolder(path: string): Work<string | undefined> {
    const listing = this.after.listings.get(path);
    if (!listing) return undefined;
    const count = this.differences.push({ op: "mkdir", path, digest: EMPTY_FOLDER_DIGEST });
    yield* this.#compareEntries(path, undefined, listing);
    const leadsNowhere = this.after.gaps.has(path) && this.differences.length === count;
    return leadsNowhere ? void this.differences.pop() : EMPTY_FOLDER_DIGEST;
  }

  /** Gives the new file's digest, unless it is not covered. One that is in the way of a covered path always is. */
  *#addFile(path: string, place: Place, entry: Entry, isInTheWay: boolean): Work<string | undefined> {
    if (!isInTheWay && !this.coverage.includes(place, entry)) return void this.#noteUncovered(path, place, entry);
    // What arrives in a git folder is always reviewed, since it may be a hook.
    if (!isInTheWay && this.#wasUncopied(entry) && !isNamed(place, entry.name) && !isInGitFolder(path)) {
      return void this.uncovered.set(path, "moved");
    }
    let digest = entry.kind === "other" ? "special" : entry.digest;
    if (entry.kind === "file") digest = (yield* examine(place, entry))?.digest;
    if (digest === undefined) this.uncovered.set(path, "unreadable");
    else this.differences.push({ op: "create", path, digest });
    return digest;
  }

  /** A link has its digest from being listed, whether or not it is covered. */
  #canRestore(entry: Entry, place: Place): boolean {
    return entry.digest !== undefined && (entry.kind === "file" || this.coverage.includes(place, entry));
  }

  /** Whether a file that seems new is one that was not copied, under a new name. Undo would remove its only copy. */
  #wasUncopied(entry: Entry): boolean {
    this.#uncopiedFiles ??= new Set(
      this.before.listings.values().flatMap(({ entries }) => entries)
        .filter(({ kind, digest }) => kind === "file" && digest === undefined).map(fileIdentityOf),
    );
    return this.#uncopiedFiles.has(fileIdentityOf(entry));
  }

  /** Notes what will not come back of a folder that has been removed. */
  #noteLostIn(found: Place): void {
    const listing = this.before.listings.get(found.path);
    if (!listing) return;
    const place = this.coverage.withRules(found, listing);
    for (const entry of listing.entries) {
      const path = childOf(place.path, entry.name);
      if (entry.kind === "directory") this.#noteLostIn(this.coverage.folderIn(place, entry.name));
      else if (entry.kind === "unnamed") this.uncovered.set(path, "unnamed");
      else if (entry.kind !== "other" && entry.digest === undefined) this.#noteLost(path, place, entry);
    }
  }

  #noteLost(path: string, place: Place, entry: Entry): void {
    const objects = objectFolderOf(path);
    if (objects !== undefined) this.keptObjects.add(objects);
    this.#noteUncovered(path, place, entry);
  }

  #noteUncovered(path: string, place: Place, entry: Entry): void {
    if (this.coverage.excludesFile(place, entry.name)) return;
    if (!this.coverage.includes(place, entry)) this.uncovered.set(path, "ignored");
    else this.uncovered.set(path, entry.size >= this.before.tooLarge ? "size" : "unreadable");
  }
}

/** A name that has only changed its spelling goes first. A disk that folds names cannot hold both at once in an undo. */
function namesInOrder(old: Map<string, Entry>, now: Map<string, Entry>): Set<string> {
  const gone = [...old.keys()].filter((name) => !now.has(name));
  const added = gone.length === 0 ? [] : [...now.keys()].filter((name) => !old.has(name));
  const folded = new Set(added.map((name) => foldPath(name)));
  const respelled = gone.filter((name) => folded.has(foldPath(name)));
  return new Set([...respelled.sort(), ...[...gone, ...now.keys()].sort()]);
}

function objectFolderOf(path: string): string | undefined {
  return /^(.*\/)?\.git\/(.*\/)?objects\//s.exec(path)?.[0];
}

function fileIdentityOf({ kind, inode, size, mtime }: Entry): string {
  return `${kind}:${inode}:${size}:${mtime}`;
}

const REASONS: [Reason, string][] = [
  ["size", "too large"],
  ["count", "too many files"],
  ["depth", "too deep"],
  ["moved", "moved from an uncovered place"],
  ["unreadable", "unreadable"],
  ["unnamed", "not named in UTF-8"],
  ["overwritten", "as another call left it meanwhile"],
  ["ignored", "ignored by git"],
];
const NAMED_PATHS = 3;

/** One sentence on what is not covered, or `undefined` if all is. */
export function describeUncovered(uncovered: Map<string, Reason>): string | undefined {
  const byReason = Map.groupBy(uncovered.keys(), (path) => uncovered.get(path));
  const parts = REASONS.flatMap(([reason, words]) => {
    const paths = outermostFirst(byReason.get(reason) ?? [], uncovered);
    if (paths.length === 0) return [];
    const more = paths.length > NAMED_PATHS ? ` and ${paths.length - NAMED_PATHS} more` : "";
    return `${paths.slice(0, NAMED_PATHS).join(", ")}${more} (${words})`;
  });
  return parts.length === 0 ? undefined : `Undo does not cover ${parts.join("; ")}.`;
}

/** Leaves out what lies in a folder that is itself uncovered. */
function outermostFirst(paths: string[], uncovered: Map<string, Reason>): string[] {
  const liesInAnother = (path: string) => uncovered.has(path.replace(/[^/]+\/?$/, ""));
  const depthOf = (path: string) => path.replace(/\/$/, "").split("/").length;
  return paths.filter((path) => !liesInAnother(path)).sort().sort((a, b) => depthOf(a) - depthOf(b));
}
