// The host looks at the same few files before every call, and at every folder of a workspace before many. Deno's `stat`
// takes up to twice as long as the system call, and gives `ctime` only to the second.
import { openLibc } from "../libc.ts";
import { isSettling, isSettlingAt, stampOf } from "./disk.ts";

export const AT_FDCWD = -100;
export const AT_SYMLINK_NOFOLLOW = 0x100;
const [STATX_BASIC_STATS, STATX_BTIME] = [0x7ff, 0x800];
/** The layout of `struct statx` is the same on every processor. */
const OFFSETS = { mask: 0, mode: 28, inode: 32, size: 40, atime: 64, btime: 80, ctime: 96, mtime: 112 };
const [TYPE_BITS, FOLDER_TYPE] = [0o170000, 0o040000];

/** `undefined` except on Linux with glibc 2.28 or later. */
const libc = openLibc({ statx: { parameters: ["i32", "buffer", "i32", "u32", "buffer"], result: "i32" } });

const encoder = new TextEncoder();
const pathBytes = new Uint8Array(8192);
const statxBytes = new Uint8Array(256);
const statxView = new DataView(statxBytes.buffer);

type Time = "atime" | "btime" | "ctime" | "mtime";

/** What the last `statx` found. */
const found = {
  hasBirthTime: () => (statxView.getUint32(OFFSETS.mask, true) & STATX_BTIME) !== 0,
  mode: () => statxView.getUint16(OFFSETS.mode, true),
  inode: () => numberAt(OFFSETS.inode),
  size: () => numberAt(OFFSETS.size),
  seconds: (time: Time) => numberAt(OFFSETS[time]),
  nanoseconds: (time: Time) => statxView.getUint32(OFFSETS[time] + 8, true),
};

/**
 * Like `lstat`, or with no `flags` like `stat`. A relative `path` starts at the descriptor `folder`. The result holds
 * only until the next call.
 */
export function statx(path: string, folder = AT_FDCWD, flags = AT_SYMLINK_NOFOLLOW): typeof found | undefined {
  // Most names are ASCII, for which this loop is quicker than a call of the encoder.
  let length = 0;
  for (let code; (code = path.charCodeAt(length)) < 0x80; length++) pathBytes[length] = code;
  if (length < path.length) length = encoder.encodeInto(path, pathBytes).written;
  pathBytes[Math.min(length, pathBytes.length - 1)] = 0;
  const status = libc?.statx(folder, pathBytes, flags, STATX_BASIC_STATS | STATX_BTIME, statxBytes);
  return status === 0 ? found : undefined;
}

function numberAt(offset: number): number {
  return statxView.getUint32(offset, true) + 2 ** 32 * statxView.getInt32(offset + 4, true);
}

/** Only Linux has the system call, and some containers forbid it. */
const hasStatx = statx("/") !== undefined;

/** What a poll needs to know of a file. */
export interface Glance {
  /** It changes when the file is changed or replaced. It cannot be compared with one from `stampOf`. */
  stamp: string;
  /** Another change could follow without showing in the stamp. */
  isSettling: boolean;
  isDirectory: boolean;
  ino: number | null;
  size: number;
}

/** `undefined` on any error. */
export function glanceAt(path: string, { follow = false } = {}): Glance | undefined {
  if (!hasStatx || path.includes("\0")) return glanceThroughDeno(path, follow);
  const info = statx(path, AT_FDCWD, follow ? 0 : AT_SYMLINK_NOFOLLOW);
  if (!info) return undefined;
  const [ino, size] = [info.inode(), info.size()];
  const [seconds, nanoseconds] = [info.seconds("ctime"), info.nanoseconds("ctime")];
  return {
    stamp: `${ino}:${size}:${info.seconds("mtime")}.${info.nanoseconds("mtime")}:${seconds}.${nanoseconds}`,
    isSettling: isSettlingAt(seconds * 1000 + nanoseconds / 1e6),
    isDirectory: (info.mode() & TYPE_BITS) === FOLDER_TYPE,
    ino,
    size,
  };
}

/**
 * A text that changes when another file or folder takes this one's place, which undoes any mount on it. A new file may
 * get the number of an inode that has just been freed, so a time counts too.
 */
export function identityAt(path: string): string | undefined {
  const info = path.includes("\0") ? undefined : statx(path, AT_FDCWD, 0);
  if (info?.hasBirthTime()) return `${info.inode()}:${info.seconds("btime")}.${info.nanoseconds("btime")}`;
  const glance = glanceAt(path, { follow: true });
  return glance?.isDirectory ? String(glance.ino) : glance?.stamp;
}

function glanceThroughDeno(path: string, follow: boolean): Glance | undefined {
  try {
    const info = follow ? Deno.statSync(path) : Deno.lstatSync(path);
    const { isDirectory, ino, size } = info;
    return { stamp: stampOf(info), isSettling: isSettling(info), isDirectory, ino, size };
  } catch {
    return undefined;
  }
}
