// bubblewrap reads the whole mount table again after each mount, so a few thousand take it many seconds. Nor can its
// command line carry a name that is not UTF-8. This first step makes such mounts itself, in a mount namespace that an
// outer bubblewrap has given it. The usual bubblewrap then inherits them, and no process can remove them.
import { cString, entriesOf, type Libc, must, O_NOFOLLOW, O_PATH } from "./first_step.ts";

/** A path, after a letter for what to do with it: `h` hides it, and `r` makes it read-only. */
export type BulkMount = `${"h" | "r"}${string}`;

const MS_RDONLY = 1;
const MS_NOSUID = 2;
const MS_NODEV = 4;
const MS_NOEXEC = 8;
const MS_REMOUNT = 32;
const MS_BIND = 4096;
const READ_ONLY = MS_RDONLY | MS_NOSUID | MS_NODEV;

const PR_CAP_AMBIENT = 47;
const PR_CAP_AMBIENT_CLEAR_ALL = 4n;

const O_DIRECTORY = Deno.build.arch === "x86_64" ? 0o200000 : 0o40000;

/** Of `f_flag` in a `struct statvfs`. */
const FLAGS_OFFSET = 72;

/** Makes each `BulkMount`, and then gives up the right to make more. */
export function makeMounts(libc: Libc, mounts: string[]): void {
  for (const mount of mounts) {
    const paths = rawPathsOf(libc, mount.slice(1)).filter((path) => canOpen(libc, path, 0));
    for (const path of paths) {
      if (mount.startsWith("r")) bindReadOnly(libc, path, path);
      else hide(libc, path);
    }
  }
  must(libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0n, 0n, 0n), "give up its capabilities");
}

function hide(libc: Libc, path: BufferSource): void {
  if (!canOpen(libc, path, O_DIRECTORY)) return bindReadOnly(libc, cString("/dev/null"), path);
  const isLink = !canOpen(libc, path, O_DIRECTORY | O_NOFOLLOW);
  if (isLink) return;
  must(libc.mount(cString("tmpfs"), path, cString("tmpfs"), BigInt(READ_ONLY), cString("mode=0000")), "hide a folder");
}

function bindReadOnly(libc: Libc, source: BufferSource, path: BufferSource): void {
  must(libc.mount(source, path, null, BigInt(MS_BIND), null), "make a mount");
  const stats = new BigUint64Array(16);
  must(libc.statvfs(path, stats), "look at a mount");
  // The kernel refuses a remount that drops `noexec`. It keeps the flags for access times by itself.
  const noexec = Number(stats[FLAGS_OFFSET / 8]) & MS_NOEXEC;
  must(libc.mount(null, path, null, BigInt(MS_REMOUNT | MS_BIND | READ_ONLY | noexec), null), "seal a mount");
}

function canOpen(libc: Libc, path: BufferSource, flags: number): boolean {
  const fd = libc.open(path, O_PATH | flags);
  return fd >= 0 && libc.close(fd) === 0;
}

/** `path` as C strings. Deno shows bytes that are not UTF-8 as U+FFFD, so one such path can stand for several files. */
function rawPathsOf(libc: Libc, path: string): Uint8Array<ArrayBuffer>[] {
  const nameStart = path.lastIndexOf("/") + 1;
  const folder = path.slice(0, nameStart);
  const name = path.slice(nameStart);
  if (!name.includes("\ufffd")) return [cString(path)];
  const entries = entriesOf(libc, folder);
  if (!entries) throw new Error(`The wall could not list ${folder}.`);
  return entries.filter((entry) => entry.name === name).map((entry) => entry.path);
}
