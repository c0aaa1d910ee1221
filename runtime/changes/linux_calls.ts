// The system calls that a commit needs and Deno lacks. Where one is missing (another system, no glibc, a file system
// that does not offer it), its function says so and does nothing, and the caller takes the portable way.
import { AT_FDCWD } from "../core/files/statx.ts";
import { cString } from "../core/libc.ts";
import { libc } from "./libc.ts";

const RENAME_NOREPLACE = 1;
const RENAME_EXCHANGE = 2;
const [O_NONBLOCK, O_CLOEXEC] = [0o4000, 0o2000000];
const [F_SETSIG, F_SETLEASE, F_RDLCK, F_UNLCK] = [10, 1024, 0, 2];
const [SEEK_DATA, SEEK_HOLE] = [3, 4];
const [ENOENT, ENXIO, EAGAIN, EEXIST] = [2, 6, 11, 17];
const SIGURG = 23;
/** NFS and the versions of SMB, as statfs(2) numbers them. */
const NETWORK_DISKS = [0x6969, 0x517b, 0xff534d42, 0xfe534d42];

const errno = libc && new Deno.UnsafePointerView(libc.__errno_location()!);

/** `blocked` means that the paths were not as the call needs them: one was missing, or one was in the way. */
export type RenameOutcome = "done" | "blocked" | "unavailable";

/** Swaps two paths in one step, so that whatever was at each is afterwards at the other. */
export function exchange(first: string, second: string): RenameOutcome {
  return renameWith(RENAME_EXCHANGE, first, second);
}

/** Renames, unless something is at `to`. */
export function renameNoReplace(from: string, to: string): RenameOutcome {
  return renameWith(RENAME_NOREPLACE, from, to);
}

/** Whether any program has a file open for writing. The kernel tells only the file's owner; others get `false`. */
export function isOpenForWriting(file: string): boolean {
  return withDescriptor(file, (calls, descriptor) => {
    // A program that opens the file during the lease signals its holder. The usual SIGIO would end this process.
    if (calls.fcntl(descriptor, F_SETSIG, SIGURG) !== 0) return false;
    if (calls.fcntl(descriptor, F_SETLEASE, F_RDLCK) !== 0) return lastError() === EAGAIN && !isOnNetworkDisk(file);
    calls.fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return false;
  }) ?? false;
}

/** The parts of a sparse file that are not holes, or `undefined` if the system cannot tell. */
export function dataRangesOf(file: string): { start: number; end: number }[] | undefined {
  return withDescriptor(file, (calls, descriptor) => {
    const ranges = [];
    for (let end = 0;;) {
      const start = Number(calls.lseek(descriptor, BigInt(end), SEEK_DATA));
      if (start < 0) return lastError() === ENXIO ? ranges : undefined;
      end = Number(calls.lseek(descriptor, BigInt(start), SEEK_HOLE));
      if (end <= start) return undefined;
      ranges.push({ start, end });
    }
  });
}

/** Makes a pipe or a socket like `model`, and says whether it could. */
export function makeSpecialFile(path: string, model: Deno.FileInfo): boolean {
  return Boolean(model.isFifo || model.isSocket) && libc?.mknod?.(cString(path), model.mode!, 0n) === 0;
}

/** Network file systems refuse a lease whenever their server has granted none, whether or not the file is open. */
function isOnNetworkDisk(file: string): boolean {
  return NETWORK_DISKS.includes(process.getBuiltinModule("node:fs").statfsSync(file).type >>> 0);
}

function renameWith(flag: number, from: string, to: string): RenameOutcome {
  if (!libc) return "unavailable";
  if (libc.renameat2(AT_FDCWD, cString(from), AT_FDCWD, cString(to), flag) === 0) return "done";
  // After any other error the portable way is tried, which works or fails with Deno's own message.
  return [ENOENT, EEXIST].includes(lastError()) ? "blocked" : "unavailable";
}

function withDescriptor<T>(
  file: string,
  use: (calls: NonNullable<typeof libc>, descriptor: number) => T,
): T | undefined {
  if (!libc) return undefined;
  const descriptor = libc.open(cString(file), O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return undefined;
  try {
    return use(libc, descriptor);
  } finally {
    libc.close(descriptor);
  }
}

function lastError(): number {
  return errno!.getInt32();
}
