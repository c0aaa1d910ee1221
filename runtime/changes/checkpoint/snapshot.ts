// What a checkpoint knows of the workspace at one moment. Listings and entries are never changed once they are shared,
// so two snapshots that hold the same object agree about it.
import type { Kind } from "../../core/files/disk.ts";
import { childOf } from "../../core/files/relative_path.ts";

/** Is noted only by root, since nobody else can give a file away. In a container, the workspace is seldom root's. */
type Owner = [uid: number, gid: number];

/** One name in a folder. For a folder within it only `name` and `kind` count: the rest is in its own listing. */
export interface Entry {
  name: string;
  /** `unnamed` stands for a name that is not UTF-8, which Deno cannot open. */
  kind: Kind | "unnamed";
  mode: number;
  size: number;
  mtime: number;
  ctime: number;
  inode: number;
  /** It had changed so recently that another change might leave the numbers above as they are. */
  isSettling: boolean;
  owner?: Owner;
  /** Set if the entry can be brought back. A link's digest holds its target. */
  digest?: string;
  /** The keys of a file's pieces in the store, unless its digest is the key of its only piece. */
  pieces?: string[];
}

export interface Listing {
  /** Its key in the store, once it is saved. */
  key?: string;
  /** The folder's stamp, or "" if it had changed too recently for that to be trusted. */
  stamp: string;
  /** Stays the same when the folder is moved. */
  identity: string;
  mode: number;
  mtime: number;
  owner?: Owner;
  /** Set if only folders and the files that match some patterns are listed. It identifies those patterns. */
  filter?: string;
  entries: Entry[];
}

export type Reason =
  | "ignored"
  | "size"
  | "count"
  | "depth"
  | "unreadable"
  | "unnamed"
  | "moved"
  | "overwritten"
  | "excluded";

/** A folder whose content is not covered. An ignored one can have a listing too, for the few paths that are. */
export interface Gap {
  reason: Reason;
  identity?: string;
}

export interface Snapshot {
  listings: Map<string, Listing>;
  gaps: Map<string, Gap>;
}

/** A snapshot whose files are in the store. */
export interface Copy extends Snapshot {
  /** The size from which files did not fit. */
  tooLarge: number;
}

export const PERMISSIONS = 0o7777;

export function modeOf(info: Deno.FileInfo): number {
  return (info.mode ?? 0) & PERMISSIONS;
}

const IS_ROOT = Deno.uid() === 0;

export function ownerOf({ uid, gid }: Deno.FileInfo): Owner | undefined {
  return IS_ROOT ? [uid!, gid!] : undefined;
}

export function timeOf(date: Date | null): number {
  return date?.getTime() || 0;
}

/** Inode numbers are used again at once, so the time of creation is part of it. */
export function identityOf(info: Deno.FileInfo): string {
  return `${info.ino}:${timeOf(info.birthtime) || timeOf(info.mtime)}`;
}

export function bareEntry(name: string, kind: Entry["kind"]): Entry {
  return { name, kind, mode: 0, size: 0, mtime: 0, ctime: 0, inode: 0, isSettling: false };
}

/** Whether `info` proves that a file or link is still as `entry` describes it. */
export function isCurrent(entry: Entry, info: Deno.FileInfo): boolean {
  return !entry.isSettling && entry.size === info.size && entry.inode === (info.ino ?? 0) &&
    entry.mtime === timeOf(info.mtime) && entry.ctime === timeOf(info.ctime) && entry.mode === modeOf(info);
}

export function piecesOf({ digest, pieces }: Entry): string[] {
  return pieces ?? (digest === undefined ? [] : [digest]);
}

/** What can be brought back of `entry` and all beneath it, parents first. */
export function* coveredTree(snapshot: Snapshot, path: string, entry: Entry): Generator<[path: string, entry: Entry]> {
  if (entry.kind !== "directory") {
    if (entry.digest !== undefined) yield [path, entry];
    return;
  }
  const listing = snapshot.listings.get(path);
  if (!listing) return;
  const inner = listing.entries.flatMap((one) => [...coveredTree(snapshot, childOf(path, one.name), one)]);
  // An ignored folder counts only as the way to something that is covered.
  if (inner.length === 0 && snapshot.gaps.has(path)) return;
  yield [path, { ...entry, mode: listing.mode, mtime: listing.mtime, owner: listing.owner }];
  yield* inner;
}

const KINDS: Entry["kind"][] = ["file", "directory", "symlink", "other", "unnamed"];

type Row = [
  string,
  number,
  number,
  number,
  number,
  number,
  number,
  boolean,
  Pick<Entry, "digest" | "pieces" | "owner">,
];

/** Entries are stored as arrays, which halves the time that a large workspace takes to load. */
export function encodeListing({ key: _key, entries, ...folder }: Listing): Uint8Array {
  const rows = entries.map((
    { name, kind, mode, size, mtime, ctime, inode, isSettling, digest, pieces, owner },
  ): Row => [name, KINDS.indexOf(kind), mode, size, mtime, ctime, inode, isSettling, { digest, pieces, owner }]);
  return encoder.encode(JSON.stringify({ ...folder, entries: rows }));
}

export function decodeListing(key: string, bytes: Uint8Array): Listing {
  const stored: Omit<Listing, "entries"> & { entries: Row[] } = JSON.parse(decoder.decode(bytes));
  return { ...stored, key, entries: stored.entries.map(entryOfRow) };
}

function entryOfRow([name, kind, mode, size, mtime, ctime, inode, isSettling, { digest, pieces, owner }]: Row): Entry {
  return { name, kind: KINDS[kind], mode, size, mtime, ctime, inode, isSettling, owner, digest, pieces };
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();
