// The system calls that reading an overlay's upper layer needs and Deno lacks. Only Linux with glibc has an overlay here.

const AT_FDCWD = -100;
const AT_SYMLINK_NOFOLLOW = 0x100;
const STATX_BASIC_STATS = 0x7ff;
/** Where `struct statx` keeps its times, counted in 64-bit words. Each is seconds, then nanoseconds. */
const [ATIME, CTIME, MTIME] = [8, 12, 14];

/** With these the kernel marks up a layer that an ordinary user has mounted. */
const OPAQUE = "user.overlay.opaque";
const MARKS = [OPAQUE, "user.overlay.origin", "user.overlay.impure"];

const libc = openLibc();
const encoder = new TextEncoder();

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
  return times ? Number(times[CTIME]) * 1000 + Number(times[CTIME + 1]) / 1e6 : Infinity;
}

/** Gives `path` the times of `source`, to the nanosecond. Does nothing if it cannot. */
export function copyTimes(source: string, path: string): void {
  const times = statx(source);
  if (!times) return;
  const wanted = new BigInt64Array([times[ATIME], times[ATIME + 1], times[MTIME], times[MTIME + 1]]);
  libc!.utimensat(AT_FDCWD, cString(path), wanted, AT_SYMLINK_NOFOLLOW);
}

function statx(path: string): BigInt64Array | undefined {
  const words = new BigInt64Array(32);
  return libc!.statx(AT_FDCWD, cString(path), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, words) === 0 ? words : undefined;
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(`${text}\0`);
}

function openLibc() {
  try {
    return Deno.dlopen("libc.so.6", {
      statx: { parameters: ["i32", "buffer", "i32", "u32", "buffer"], result: "i32" },
      utimensat: { parameters: ["i32", "buffer", "buffer", "i32"], result: "i32" },
      lgetxattr: { parameters: ["buffer", "buffer", "buffer", "u64"], result: "i64" },
      lsetxattr: { parameters: ["buffer", "buffer", "buffer", "u64", "i32"], result: "i32" },
      llistxattr: { parameters: ["buffer", "buffer", "u64"], result: "i64" },
      lremovexattr: { parameters: ["buffer", "buffer"], result: "i32" },
    }).symbols;
  } catch {
    return undefined;
  }
}
