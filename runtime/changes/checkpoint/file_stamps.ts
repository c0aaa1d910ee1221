// Tells whether a folder's files still have the stamps that its listing holds, which is most of a checkpoint's cost.
import { quietInfoAt } from "../../core/files/disk.ts";
import { statx } from "../../core/files/statx.ts";
import { cString } from "../../core/libc.ts";
import { libc } from "../libc.ts";
import { type Entry, isCurrent, type Listing, PERMISSIONS } from "./snapshot.ts";

const O_PATH_CLOEXEC = 0o12000000;

export function filesOf({ entries }: Listing): Entry[] {
  return entries.filter(({ kind }) => kind !== "directory" && kind !== "unnamed");
}

/** `folder` is absolute. */
export function areCurrent(folder: string, files: Entry[]): boolean {
  if (libc && files.length > 1) return areCurrentByStatx(libc, folder, files);
  return files.every((entry) => {
    const now = quietInfoAt(`${folder}/${entry.name}`);
    return now !== undefined && isCurrent(entry, now);
  });
}

/** Does what `isCurrent` does in half the time that Deno's `lstat` takes. */
function areCurrentByStatx(calls: NonNullable<typeof libc>, folder: string, files: Entry[]): boolean {
  const descriptor = calls.open(cString(folder), O_PATH_CLOEXEC);
  if (descriptor < 0) return false;
  const areCurrent = files.every((entry) => {
    const now = entry.isSettling ? undefined : statx(entry.name, descriptor);
    return now !== undefined && entry.size === now.size() && entry.inode === now.inode() &&
      entry.mode === (now.mode() & PERMISSIONS) &&
      entry.mtime === 1000 * now.seconds("mtime") + Math.floor(now.nanoseconds("mtime") / 1e6) &&
      // Deno gives `ctime` in whole seconds.
      entry.ctime === 1000 * now.seconds("ctime");
  });
  calls.close(descriptor);
  return areCurrent;
}
