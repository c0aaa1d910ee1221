// The system calls on files that Deno lacks. `libc` is `undefined` except on Linux with glibc 2.28 or later.
import { openLibc } from "../core/libc.ts";

export const AT_FDCWD = -100;
export const AT_SYMLINK_NOFOLLOW = 0x100;
const STATX_BASIC_STATS = 0x7ff;
/** The layout of `struct statx` is the same on every processor. */
const OFFSETS = { mode: 28, inode: 32, size: 40, atime: 64, ctime: 96, mtime: 112 };

export const libc = openLibc({
  renameat2: { parameters: ["i32", "buffer", "i32", "buffer", "u32"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  lseek: { parameters: ["i32", "i64", "i32"], result: "i64" },
  close: { parameters: ["i32"], result: "i32" },
  statx: { parameters: ["i32", "buffer", "i32", "u32", "buffer"], result: "i32" },
  utimensat: { parameters: ["i32", "buffer", "buffer", "i32"], result: "i32" },
  // Versions before 2.33 do not export this one.
  mknod: { parameters: ["buffer", "u32", "u64"], result: "i32", optional: true },
  lgetxattr: { parameters: ["buffer", "buffer", "buffer", "u64"], result: "i64" },
  lsetxattr: { parameters: ["buffer", "buffer", "buffer", "u64", "i32"], result: "i32" },
  llistxattr: { parameters: ["buffer", "buffer", "u64"], result: "i64" },
  lremovexattr: { parameters: ["buffer", "buffer"], result: "i32" },
  __errno_location: { parameters: [], result: "pointer" },
});

const encoder = new TextEncoder();
const pathBytes = new Uint8Array(8192);
const statxBytes = new Uint8Array(256);
const statxView = new DataView(statxBytes.buffer);

type Time = "atime" | "ctime" | "mtime";

/** What the last `statx` found. */
const found = {
  mode: () => statxView.getUint16(OFFSETS.mode, true),
  inode: () => numberAt(OFFSETS.inode),
  size: () => numberAt(OFFSETS.size),
  seconds: (time: Time) => numberAt(OFFSETS[time]),
  nanoseconds: (time: Time) => statxView.getUint32(OFFSETS[time] + 8, true),
};

/**
 * Like `lstat`, but quicker than Deno's and to the nanosecond. A relative `path` starts at the descriptor `folder`. The
 * result holds only until the next call.
 */
export function statx(path: string, folder = AT_FDCWD): typeof found | undefined {
  // Most names are ASCII, for which this loop is quicker than a call of the encoder.
  let length = 0;
  for (let code; (code = path.charCodeAt(length)) < 0x80; length++) pathBytes[length] = code;
  if (length < path.length) length = encoder.encodeInto(path, pathBytes).written;
  pathBytes[Math.min(length, pathBytes.length - 1)] = 0;
  return libc?.statx(folder, pathBytes, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, statxBytes) === 0 ? found : undefined;
}

function numberAt(offset: number): number {
  return statxView.getUint32(offset, true) + 2 ** 32 * statxView.getInt32(offset + 4, true);
}
