// Lists the covered folders. It reads no file's content, and reuses each earlier listing that is still true.
import { infoAt, isMissing, isSettling, kindOf, LOST_BYTE, quietInfoAt, stampOf } from "../../core/files/disk.ts";
import { DEEPEST_NEW_FOLDER } from "../../core/files/draft.ts";
import { nameOf } from "../../core/files/relative_path.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Work } from "../digest.ts";
import { type Coverage, isIgnoredPlace, isNamed, type Place } from "./coverage.ts";
import { inFolder, lockedModeOf } from "./exact_read.ts";
import { areCurrent, filesOf } from "./file_stamps.ts";
import { shareWalk } from "./shared_walk.ts";
import {
  bareEntry,
  type Entry,
  identityOf,
  isCurrent,
  type Listing,
  modeOf,
  ownerOf,
  type Snapshot,
  timeOf,
} from "./snapshot.ts";

/** Installed packages and build output that no rule ignores. They come last, so that the limit cuts them off first. */
export const BULKY = /(^|\/)(node_modules|\.venv|venv|target|__pycache__|\.cache)(\/|$)/;
/** Where a commit that is under way keeps its files, if the journal is on another disk. */
const SCRATCH = /^\.toolcrib-[0-9a-f-]{36}$/;

export interface Walked extends Snapshot {
  places: Map<string, Place>;
}

interface WalkOptions {
  /** Listings to reuse. */
  earlier: Map<string, Listing>;
  /** After a command: the snapshot from before it. Its gaps stay gaps, and its folders are listed whatever their size. */
  before?: Snapshot;
}

export function* walk(coverage: Coverage, { earlier, before }: WalkOptions): Work<Walked> {
  const walked: Walked = { listings: new Map(), gaps: new Map(), places: new Map() };
  const uncoveredBefore = new Set(Array.from(before?.gaps.values() ?? [], ({ identity }) => identity));
  const ordinary = [...coverage.roots];
  const bulky: Place[] = [];
  const ignored: Place[] = [];
  let room: number = LIMITS.checkpointEntries;
  const isVerified = shareWalk(coverage.workspace, earlier);

  /** A link that is swapped in could mislead this, but only into keeping what was known: nothing that it sees is stored. */
  function isStillTrue(listing: Listing, { path, absolute }: Place, info: Deno.FileInfo): boolean {
    if (listing.stamp !== stampOf(info) || listing.mode !== modeOf(info) || !info.isDirectory) return false;
    return isVerified?.(path) || areCurrent(absolute, filesOf(listing));
  }

  /** Gives the folder's listing, or notes why it has none. */
  function visit(place: Place): Listing | undefined {
    const { path } = place;
    const wasListed = before?.listings.has(path);
    const gap = before?.gaps.get(path);
    if (gap && !wasListed && gap.reason !== "ignored") return void walked.gaps.set(path, gap);
    if (coverage.excludes(place) || (!before && SCRATCH.test(nameOf(path)))) {
      return void walked.gaps.set(path, { reason: "excluded" });
    }
    const known = earlier.get(path);
    const info = quietInfoAt(place.absolute);
    const identity = info && identityOf(info);
    // Undo would remove a folder that seems new, so one that was only moved from an uncovered place stays uncovered.
    const isMoved = !wasListed && identity !== undefined && uncoveredBefore.has(identity) && !isIgnoredPlace(place);
    if (isMoved && place.covers !== "all") place.covers = "named";
    if (isIgnoredPlace(place)) walked.gaps.set(path, { reason: isMoved ? "moved" : "ignored", identity });
    if (place.covers === "named" && !place.patterns.canMatch) return undefined;

    if (path.split("/").length > DEEPEST_NEW_FOLDER) return void walked.gaps.set(path, { reason: "depth", identity });

    const filter = place.covers === "named" ? coverage.filter : undefined;
    const most = wasListed ? Infinity : room;
    try {
      const isUsable = known && known.filter === filter && known.entries.length <= most;
      if (isUsable && info && isStillTrue(known, place, info)) return known;
      const listing = read(place, filter, known, most);
      if (listing) return listing;
      if (!isIgnoredPlace(place)) walked.gaps.set(path, { reason: "count", identity });
    } catch (error) {
      const hasGone = isMissing(error) || (error as { code?: string }).code === "ELOOP";
      if (!hasGone) walked.gaps.set(path, { reason: "unreadable", identity });
    }
  }

  for (const queue of [ordinary, bulky, ignored]) {
    for (const found of queue) {
      yield;
      const listing = visit(found);
      if (!listing) continue;
      const place = coverage.withRules(found, listing);
      walked.listings.set(place.path, listing);
      walked.places.set(place.path, place);
      if (!before?.listings.has(place.path)) room -= listing.entries.length;
      for (const { name, kind } of listing.entries) {
        if (kind !== "directory") continue;
        const inner = coverage.folderIn(place, name);
        if (queue === ignored || inner.covers === "named") ignored.push(inner);
        else (BULKY.test(inner.path) ? bulky : queue).push(inner);
      }
    }
  }
  return walked;
}

/** Gives `undefined` if the folder has more than `most` entries. */
function read(place: Place, filter: string | undefined, known: Listing | undefined, most: number): Listing | undefined {
  const knownEntries = new Map(known?.entries.map((entry) => [entry.name, entry]));
  return inFolder(place.root, place.absolute, (folder) => {
    const info = Deno.statSync(folder);
    const stamp = isSettling(info) ? "" : stampOf(info);
    const entries: Entry[] = [];
    const lossyNames = new Set<string>();
    for (const { name, isDirectory } of Deno.readDirSync(folder)) {
      if (filter !== undefined && !isDirectory && !isNamed(place, name)) continue;
      if (entries.length >= most) return undefined;
      const isLossy = name.includes(LOST_BYTE);
      // Of the entries that Deno gives the same name, one at most really has it.
      const now = lossyNames.has(name) ? undefined : infoAt(`${folder}/${name}`);
      if (isLossy) lossyNames.add(name);
      if (now) entries.push(entryOf(folder, name, now, knownEntries.get(name)));
      else if (isLossy) entries.push(bareEntry(name, "unnamed"));
    }
    const mode = lockedModeOf(place.absolute) ?? modeOf(info);
    return {
      stamp,
      identity: identityOf(info),
      mode,
      mtime: timeOf(info.mtime),
      owner: ownerOf(info),
      filter,
      entries,
    };
  });
}

function entryOf(folder: string, name: string, info: Deno.FileInfo, known: Entry | undefined): Entry {
  const kind = kindOf(info);
  if (kind === "directory") return bareEntry(name, kind);
  if (known?.kind === kind && isCurrent(known, info)) return known;
  return {
    name,
    kind,
    mode: modeOf(info),
    size: info.size,
    mtime: timeOf(info.mtime),
    ctime: timeOf(info.ctime),
    inode: info.ino ?? 0,
    isSettling: isSettling(info),
    owner: ownerOf(info),
    digest: kind === "symlink" ? linkDigestAt(`${folder}/${name}`) : undefined,
    pieces: undefined,
  };
}

function linkDigestAt(path: string): string | undefined {
  try {
    return `link ${Deno.readLinkSync(path)}`;
  } catch {
    return undefined;
  }
}
