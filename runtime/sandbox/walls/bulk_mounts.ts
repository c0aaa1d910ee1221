// bubblewrap reads the whole mount table again after each mount, so a few thousand take it many seconds, and a name that
// is not UTF-8 cannot be put on its command line. This step makes such mounts itself, in a mount namespace that an outer
// bubblewrap has given it, and then becomes the usual bubblewrap. That one inherits them, and no process can lift them.
import { become, cString, must, openLibc } from "./libc.ts";

/** A path, after a letter for what to do with it: `h` hides it, and `r` makes it read-only. */
export type BulkMount = `${"h" | "r"}${string}`;

const [RDONLY, NOSUID, NODEV, NOEXEC, REMOUNT, BIND] = [1, 2, 4, 8, 32, 4096];
const [PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL] = [47, 4n];
const [O_DIRECTORY, O_NOFOLLOW] = Deno.build.arch === "x86_64" ? [0o200000, 0o400000] : [0o40000, 0o100000];
const O_PATH = 0o10000000;
/** Where the name starts in a `struct dirent`, and where `f_flag` is in a `struct statvfs`. */
const [NAME_OFFSET, FLAGS_OFFSET] = [19, 72];

/** Makes the mounts, gives up the right to make more, and becomes `command`. Throws, having run nothing, if one fails. */
export function mountAndBecome(mounts: BulkMount[], env: Record<string, string>, command: string[]): never {
  const libc = openLibc().symbols;
  const opens = (path: BufferSource, flags: number) => {
    const fd = libc.open(path, O_PATH | flags);
    return fd >= 0 && libc.close(fd) === 0;
  };
  const bind = (source: BufferSource, path: BufferSource) => {
    const about = new BigUint64Array(16);
    must(libc.mount(source, path, null, BigInt(BIND), null), "make a mount");
    must(libc.statvfs(path, about), "look at a mount");
    // The kernel refuses a remount that drops a flag, and keeps those for access times by itself.
    const kept = Number(about[FLAGS_OFFSET / 8]) & NOEXEC;
    must(libc.mount(null, path, null, BigInt(REMOUNT | BIND | RDONLY | NOSUID | NODEV | kept), null), "seal a mount");
  };
  for (const mount of mounts) {
    for (const path of spellingsOf(mount.slice(1), libc).filter((path) => opens(path, 0))) {
      if (mount.startsWith("r")) bind(path, path);
      else if (!opens(path, O_DIRECTORY)) bind(cString("/dev/null"), path);
      else if (opens(path, O_DIRECTORY | O_NOFOLLOW)) {
        const flags = BigInt(RDONLY | NOSUID | NODEV);
        must(libc.mount(cString("tmpfs"), path, cString("tmpfs"), flags, cString("mode=0000")), "hide a folder");
      }
    }
  }
  must(libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0n, 0n, 0n), "give up its capabilities");
  become(libc, env, command);
}

/** The real names, as C strings, of all that Deno calls `path`. */
function spellingsOf(path: string, libc: ReturnType<typeof openLibc>["symbols"]): Uint8Array<ArrayBuffer>[] {
  const start = path.lastIndexOf("/") + 1;
  const [folder, name] = [path.slice(0, start), path.slice(start)];
  if (!name.includes("\ufffd")) return [cString(path)];
  const listing = libc.opendir(cString(folder));
  if (listing === null) throw new Error(`The wall could not list ${folder}.`);
  const found: Uint8Array<ArrayBuffer>[] = [];
  for (let entry; (entry = libc.readdir(listing)) !== null;) {
    const view = new Deno.UnsafePointerView(entry);
    const bytes: number[] = [];
    for (let byte; (byte = view.getUint8(NAME_OFFSET + bytes.length)) !== 0;) bytes.push(byte);
    if (new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(bytes)) !== name) continue;
    found.push(Uint8Array.from([...new TextEncoder().encode(folder), ...bytes, 0]));
  }
  libc.closedir(listing);
  return found;
}
