import { statfsSync } from "node:fs";
import { cString } from "../libc.ts";
import { IS_LINUX } from "../platform.ts";

// From inotify(7).
const MODIFY = 0x2;
const ATTRIB = 0x4;
const CLOSE_WRITE = 0x8;
const MOVED_FROM = 0x40;
const MOVED_TO = 0x80;
const CREATE = 0x100;
const DELETE = 0x200;
const DELETE_SELF = 0x400;
const MOVE_SELF = 0x800;
const IGNORED = 0x8000;
const ONLYDIR = 0x1000000;
const DONT_FOLLOW = 0x2000000;
const ISDIR = 0x40000000;
const WANTED = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | DELETE_SELF | MOVE_SELF;
const LISTING_CHANGE = MOVED_FROM | MOVED_TO | CREATE | DELETE;
const POLLPRI = 2;
const NONBLOCK = 0o4000;
const CLOEXEC = 0o2000000;
/** The size of a `struct inotify_event` without its name. */
const HEADER_BYTES = 16;

/** ext2 to 4, XFS, Btrfs, tmpfs, F2FS, ZFS and overlay. On a network or shared disk, changes come with no event. */
const LOCAL_DISKS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0xf2f52010, 0x2fc12fc1, 0x794c7630];

function openLibc() {
  return Deno.dlopen("libc.so.6", {
    inotify_init1: { parameters: ["i32"], result: "i32" },
    inotify_add_watch: { parameters: ["i32", "buffer", "u32"], result: "i32" },
    inotify_rm_watch: { parameters: ["i32", "i32"], result: "i32" },
    read: { parameters: ["i32", "buffer", "usize"], result: "isize" },
    open: { parameters: ["buffer", "i32"], result: "i32" },
    poll: { parameters: ["buffer", "u32", "i32"], result: "i32" },
    close: { parameters: ["i32"], result: "i32" },
  });
}

export interface FolderEvent {
  watch: number;
  /** The name of a file in the watched folder. It is absent if a folder has changed or events were lost. */
  file?: string;
  /** The name of the file or folder, unless the event is about the watched folder itself. */
  name?: string;
  /** The name was made, removed or renamed, as opposed to a change of its content or mode. */
  isListingChange?: boolean;
}

/**
 * `Deno.watchFs` delivers events some time later, so it can never say that nothing has changed. The kernel queues an
 * event before the change returns, and this class reads that queue directly.
 */
export class Inotify implements Disposable {
  readonly #buffer = new Uint8Array(64 * 1024);
  /** A `struct pollfd`. */
  readonly #mounts: Int32Array<ArrayBuffer>;

  private constructor(private readonly libc: ReturnType<typeof openLibc>, private readonly queue: number) {
    this.#mounts = Int32Array.of(libc.symbols.open(cString("/proc/self/mounts"), CLOEXEC), POLLPRI);
  }

  /** `undefined` unless every change beneath `root` would cause an event. */
  static open(root: string): Inotify | undefined {
    try {
      if (!IS_LINUX || !LOCAL_DISKS.includes(statfsSync(root).type >>> 0)) return undefined;
      const libc = openLibc();
      const queue = libc.symbols.inotify_init1(NONBLOCK | CLOEXEC);
      if (queue >= 0) return new Inotify(libc, queue);
      libc.close();
      return undefined;
    } catch {
      return undefined;
    }
  }

  /** How many watches to use at most. The kernel's limit is for each user, whose editor needs some too. */
  static watchBudget(): number {
    try {
      return Number(Deno.readTextFileSync("/proc/sys/fs/inotify/max_user_watches")) / 4;
    } catch {
      return 0;
    }
  }

  /** Returns the watch number that the folder's events carry, or a negative one if it cannot be watched. */
  add(folder: string): number {
    return this.libc.symbols.inotify_add_watch(this.queue, cString(folder), WANTED | ONLYDIR | DONT_FOLLOW);
  }

  remove(watch: number): void {
    this.libc.symbols.inotify_rm_watch(this.queue, watch);
  }

  /** Empties the queue without waiting. With more than `max` events, it reports that events were lost. */
  take(max: number): FolderEvent[] {
    const events: FolderEvent[] = [];
    const buffer = this.#buffer;
    const view = new DataView(buffer.buffer);
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    for (let size; (size = Number(this.libc.symbols.read(this.queue, buffer, BigInt(buffer.length)))) > 0;) {
      for (let at = 0; at < size;) {
        const watch = view.getInt32(at, true);
        const mask = view.getUint32(at + 4, true);
        const nameStart = at + HEADER_BYTES;
        at = nameStart + view.getUint32(at + 12, true);
        const name = decoder.decode(buffer.subarray(nameStart, at)).replace(/\0+$/, "");
        const file = name && !(mask & ISDIR) ? name : undefined;
        if (mask !== IGNORED) events.push({ watch, file, name, isListingChange: (mask & LISTING_CHANGE) !== 0 });
      }
      if (events.length > max) return [{ watch: -1 }];
    }
    return events;
  }

  /** Whether anything was mounted or unmounted since this was last asked, which causes no event. */
  haveMountsChanged(): boolean {
    return this.#mounts[0] < 0 || this.libc.symbols.poll(this.#mounts, 1, 0) !== 0;
  }

  [Symbol.dispose](): void {
    this.libc.symbols.close(this.#mounts[0]);
    this.libc.symbols.close(this.queue);
    this.libc.close();
  }
}
