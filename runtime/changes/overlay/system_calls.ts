// The system calls that reading an overlay's upper layer needs and Deno lacks. Only Linux with glibc has an overlay here.
import { AT_FDCWD, AT_SYMLINK_NOFOLLOW, statx } from "../../core/files/statx.ts";
import { cString } from "../../core/libc.ts";
import { libc } from "../libc.ts";

/** With these the kernel marks up a layer that an ordinary user has mounted. */
const OPAQUE = "user.overlay.opaque";
const MARKS = [OPAQUE, "user.overlay.origin", "user.overlay.impure"];

/** Whether a file system can hold an upper layer, which needs extended attributes. `folder` is one of ours. */
export function canMark(folder: string): boolean {
  const name = cString("user.toolcrib");
  if (libc?.lsetxattr(cString(folder), name, cString(""), 1n, 0) !== 0) return false;
  return libc.lremovexattr(cString(folder), name) === 0;
}

/** Whether a folder of the upper layer hides all that the lower one holds, because it was removed and made again. */
export function isOpaque(folder: string): boolean {
  const value = new Uint8Array(1);
  return libc!.lgetxattr(cString(folder), cString(OPAQUE), value, 1n) === 1n && value[0] === "y".charCodeAt(0);
}

/** Removes the kernel's marks from a file or folder that is to go into the workspace. It must be writable. */
export function removeMarks(path: string): void {
  const file = cString(path);
  if (libc!.llistxattr(file, null, 0n) <= 0n) return;
  for (const name of MARKS) libc!.lremovexattr(file, cString(name));
}

/** When a file or its name was last changed, in milliseconds since 1970. Deno gives only the second. */
export function changeTimeOf(path: string): number {
  const times = statx(path);
  return times ? times.seconds("ctime") * 1000 + times.nanoseconds("ctime") / 1e6 : Infinity;
}

/** Gives `path` the times of `source`, to the nanosecond. Does nothing if it cannot. */
export function copyTimes(source: string, path: string): void {
  const times = statx(source);
  if (!times) return;
  const wanted = (["atime", "mtime"] as const).flatMap((time) => [times.seconds(time), times.nanoseconds(time)]);
  libc!.utimensat(AT_FDCWD, cString(path), BigInt64Array.from(wanted, BigInt), AT_SYMLINK_NOFOLLOW);
}
