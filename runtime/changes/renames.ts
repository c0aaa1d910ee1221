// The renames that a commit and its rollback share, and the record of how far they have got.
import { basename, dirname, join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { renameWhenFree } from "../core/files/held_files.ts";
import { HAS_MODES } from "../core/platform.ts";
import { renameNoReplace } from "./linux_calls.ts";

const MARK = "reached-";
const OWNER_WRITE = 0o200;

/** This many characters, of up to four bytes each, still leave room for the suffix in a name of 255 bytes. */
const SHORTENED_NAME = 59;
const LONGEST_WHOLE_NAME_BYTES = 4 * SHORTENED_NAME;

/** A free name in the same folder, for a version that cannot stay at `path`. */
export function besideOf(path: string): string {
  const name = basename(path);
  const fits = new TextEncoder().encode(name).length <= LONGEST_WHOLE_NAME_BYTES;
  const stem = fits ? name : [...name].slice(0, SHORTENED_NAME).join("");
  return `${path.slice(0, -name.length)}${stem}.recovered-${crypto.randomUUID().slice(0, 8)}`;
}

/** Renames unless something is at `to` or nothing at `from`, and says whether it did. */
export function renameIfFree(from: string, to: string): boolean {
  const mode = readOnlyFolderMode(infoAt(from));
  if (mode === undefined) return renameOnce(from, to);
  // A folder that gets a new parent has its ".." entry rewritten, so it must be writable for that moment.
  const isUnlocked = attempt(() => Deno.chmodSync(from, mode | OWNER_WRITE));
  let place = from;
  try {
    if (renameOnce(from, to)) place = to;
    return place === to;
  } finally {
    if (isUnlocked) restoreFolderMode(place, mode);
  }
}

/** The permissions of a folder that its owner may not write to; `undefined` for anything else. */
export function readOnlyFolderMode(info: Deno.FileInfo | undefined): number | undefined {
  if (!HAS_MODES || !info?.isDirectory || info.mode! & OWNER_WRITE) return undefined;
  return info.mode! & 0o7777;
}

/** Makes a folder read-only again, if it is as `renameIfFree` unlocked it. */
export function restoreFolderMode(path: string, mode: number): void {
  const info = infoAt(path);
  if (info?.isDirectory && (info.mode! & 0o7777) === (mode | OWNER_WRITE)) Deno.chmodSync(path, mode);
}

/** Runs `action`, which makes or removes `path`, even if a command has left the folder above it read-only. */
export function evenIfReadOnly(path: string, action: (path: string) => void): void {
  const folder = dirname(path);
  const mode = readOnlyFolderMode(infoAt(folder));
  const isUnlocked = mode !== undefined && attempt(() => Deno.chmodSync(folder, mode | OWNER_WRITE));
  try {
    action(path);
  } finally {
    if (isUnlocked) restoreFolderMode(folder, mode);
  }
}

/** Does nothing unless a folder is at `path`, since a change of mode would follow a link. */
export function setFolderMode(path: string, mode: number): void {
  if (infoAt(path)?.isDirectory && HAS_MODES) Deno.chmodSync(path, mode);
}

function renameOnce(from: string, to: string): boolean {
  const outcome = renameNoReplace(from, to);
  if (outcome !== "unavailable") return outcome === "done";
  if (infoAt(to) || !infoAt(from)) return false;
  renameWhenFree(from, to, from);
  return true;
}

/**
 * Records how far a plan has got, in the name of a file in its scratch folder. This is a rename on the same disk as the
 * plan's own renames, so a crash cannot reorder the two.
 */
export function markProgress(scratch: string, from: number, to: number): void {
  const at = (index: number) => join(scratch, MARK + index);
  if (from < 0) Deno.writeTextFileSync(at(to), "");
  else if (to < 0) Deno.removeSync(at(from));
  else renameWhenFree(at(from), at(to));
}

/** The index of the last rename that was begun, or -1. */
export function progressIn(scratch: string): number {
  const names = infoAt(scratch) ? Array.from(Deno.readDirSync(scratch), ({ name }) => name) : [];
  return Number(names.find((name) => name.startsWith(MARK))?.slice(MARK.length) ?? -1);
}

/** Whether `action` worked. It is for steps that some users may not take, or that some file systems lack. */
export function attempt(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
