// Moves the content of files into the store and out of it again.
import { lchownSync, lutimesSync } from "node:fs";
import { join } from "node:path";
import { writeAll } from "../../core/files/disk.ts";
import { LIMITS } from "../../core/limits.ts";
import { HAS_MODES } from "../../core/platform.ts";
import { digestOfBytes, hashOf, isLeftUnread, largeDigest, type Work } from "../digest.ts";
import { attempt } from "../renames.ts";
import { absoluteIn, type Coverage, type Place } from "./coverage.ts";
import { type OpenFile, openFile } from "./exact_read.ts";
import { type Copy, coveredTree, type Entry, piecesOf, type Snapshot } from "./snapshot.ts";
import type { Store } from "./store.ts";
import type { Walked } from "./walk.ts";

/** Files are stored in pieces, so that one that grows or changes in one place adds little. */
const PIECE_BYTES = 2 ** 20;

/** Copies the covered files that the store lacks. */
export function* copyContent(walked: Walked, coverage: Coverage, store: Store): Work<Copy> {
  const { gaps, places } = walked;
  const listings = new Map(walked.listings);
  const sizes: number[] = [];
  const unwanted = new Set<Entry>();
  for (const [path, { entries }] of listings) {
    const place = places.get(path)!;
    for (const entry of entries) {
      if (entry.kind !== "file") continue;
      // Trying every rule on every file would be slow, so a copy stays until its file changes.
      if (entry.digest !== undefined || coverage.includes(place, entry)) sizes.push(entry.size);
      else unwanted.add(entry);
    }
  }
  const tooLarge = firstSizeOver(sizes, store.room);

  for (const [path, listing] of listings) {
    let entries: Entry[] | undefined;
    for (const [index, entry] of listing.entries.entries()) {
      const isWanted = entry.size < tooLarge && !unwanted.has(entry);
      if (entry.kind !== "file" || isWanted === (entry.digest !== undefined)) continue;
      const next = isWanted ? yield* copied(places.get(path)!, entry, store) : withoutContent(entry);
      if (next !== entry) (entries ??= [...listing.entries])[index] = next;
    }
    if (entries) listings.set(path, { ...listing, key: undefined, entries });
  }
  return { listings, gaps, tooLarge };
}

/** The smallest files win: this is the size from which files no longer fit. */
function firstSizeOver(sizes: number[], room: number): number {
  if (sizes.reduce((sum, size) => sum + size, 0) <= room) return Number.MAX_SAFE_INTEGER;
  let total = 0;
  return Float64Array.from(sizes).sort().find((size) => (total += size) > room)!;
}

function withoutContent(entry: Entry): Entry {
  return { ...entry, digest: undefined, pieces: undefined };
}

/** Gives `entry` itself if the file cannot be opened. */
function* copied(place: Place, entry: Entry, store: Store): Work<Entry> {
  yield;
  using file = tryToOpen(place, entry);
  if (!file) return entry;
  // A file that has been saved since it was listed is copied as it is now, unless it has grown out of all proportion.
  if (file.size > 2 * entry.size + PIECE_BYTES) return entry;
  const pieces: string[] = [];
  if (file.size > LIMITS.wholeFileBytes) {
    let size = 0;
    for (let piece; size < file.size && (piece = file.read(PIECE_BYTES)).length > 0; yield) {
      pieces.push(store.put(piece));
      size += piece.length;
    }
    return { ...entry, size, digest: largeDigest(size, entry.mtime), pieces };
  }
  const bytes = file.read(file.size);
  const { digest, hash } = digestOfBytes(bytes);
  if (bytes.length <= PIECE_BYTES) {
    store.put(bytes, hash);
    return { ...entry, size: bytes.length, digest, pieces: digest === hash ? undefined : [hash] };
  }
  for (let at = 0; at < bytes.length; at += PIECE_BYTES, yield) {
    pieces.push(store.put(bytes.subarray(at, at + PIECE_BYTES)));
  }
  return { ...entry, size: bytes.length, digest, pieces };
}

/** The digest of a file as it is now, and whether it holds what `earlier` did. `undefined` if it cannot be opened. */
export function* examine(
  place: Place,
  entry: Entry,
  earlier?: Entry,
): Work<{ digest: string; isSame: boolean } | undefined> {
  yield;
  using file = tryToOpen(place, entry);
  if (!file) return undefined;
  if (file.size <= LIMITS.wholeFileBytes) {
    const read = digestOfBytes(file.read(file.size)).digest;
    const digest = isLeftUnread(file.size, entry.mode) ? largeDigest(file.size, entry.mtime) : read;
    return { digest, isSame: read === earlier?.digest };
  }
  let isSame = earlier?.size === file.size;
  for (const piece of earlier ? piecesOf(earlier) : []) {
    isSame &&= hashOf(file.read(PIECE_BYTES)) === piece;
    yield;
  }
  return { digest: largeDigest(file.size, entry.mtime), isSame };
}

function tryToOpen(place: Place, { name }: Entry): OpenFile | undefined {
  try {
    return openFile(place.root, absoluteIn(place, name));
  } catch {
    return undefined;
  }
}

/** Makes at `to` the file, link or folder that was at `path`, with its modes and times. Gives the bytes written. */
export function* rebuild(store: Store, snapshot: Snapshot, path: string, top: Entry, to: string): Work<number> {
  const folders: [string, Entry][] = [];
  let bytes = 0;
  for (const [inner, entry] of coveredTree(snapshot, path, top)) {
    const target = join(to, inner.slice(path.length));
    if (entry.kind === "directory") {
      Deno.mkdirSync(target, { mode: 0o700 });
      folders.push([target, entry]);
    } else if (entry.kind === "symlink") {
      Deno.symlinkSync(entry.digest!.slice("link ".length), target, { type: "file" });
      restoreMetadata(target, entry);
    } else {
      bytes += yield* writeFile(store, entry, target);
      restoreMetadata(target, entry);
    }
  }
  for (const [target, entry] of folders.reverse()) restoreMetadata(target, entry);
  return bytes;
}

/** A piece of zeros becomes a hole, so that a sparse file stays sparse. */
function* writeFile(store: Store, entry: Entry, to: string): Work<number> {
  using file = Deno.openSync(to, { createNew: true, write: true, mode: 0o600 });
  let written = 0;
  for (const key of piecesOf(entry)) {
    yield;
    const piece = store.get(key);
    if (piece.length === PIECE_BYTES && piece.every((byte) => byte === 0)) {
      file.seekSync(PIECE_BYTES, Deno.SeekMode.Current);
    } else {
      writeAll(file, piece);
      written += piece.length;
    }
  }
  if (written < entry.size) file.truncateSync(entry.size);
  return written;
}

function restoreMetadata(path: string, { kind, mode, mtime, owner }: Entry): void {
  // Deno cannot set a time before 1970.
  const time = new Date(Math.max(0, mtime));
  if (kind === "symlink") lutimesSync(path, time, time);
  else Deno.utimeSync(path, time, time);
  if (owner) attempt(() => lchownSync(path, ...owner));
  if (HAS_MODES && kind !== "symlink") Deno.chmodSync(path, mode);
}
