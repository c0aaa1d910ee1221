// The kernel's interface, as described in inotify(7). `Deno.watchFs` delivers events some time later, and so can never
// say that nothing has changed. The kernel queues an event before the change returns, and this reads that queue.
import { statfsSync } from "node:fs";

const [MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE] = [0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200];
const [DELETE_SELF, MOVE_SELF, IGNORED] = [0x400, 0x800, 0x8000];
const [ONLYDIR, DONT_FOLLOW, ISDIR] = [0x1000000, 0x2000000, 0x40000000];
const WANTED = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | DELETE_SELF | MOVE_SELF;
const [NONBLOCK, CLOEXEC] = [0o4000, 0o2000000];

/** ext2 to 4, XFS, Btrfs, tmpfs, F2FS, ZFS and overlay. On a network or shared disk, changes come with no event. */
const LOCAL_DISKS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0xf2f52010, 0x2fc12fc1, 0x794c7630];

function openLibc() {
  return Deno.dlopen("libc.so.6", {
    inotify_init1: { parameters: ["i32"], result: "i32" },
    inotify_add_watch: { parameters: ["i32", "buffer", "u32"], result: "i32" },
    inotify_rm_watch: { parameters: ["i32", "i32"], result: "i32" },
    read: { parameters: ["i32", "buffer", "usize"], result: "isize" },
    close: { parameters: ["i32"], result: "i32" },
  });
}

export interface FolderEvent {
  watch: number;
  /** Of a file in the watched folder. Without it, folders have changed or events were lost. */
  file?: string;
}

export class Inotify implements Disposable {
  readonly #buffer = new Uint8Array(64 * 1024);

  private constructor(private readonly libc: ReturnType<typeof openLibc>, private readonly queue: number) {}

  /** Nothing, unless every change beneath `root` would be told of. */
  static open(root: string): Inotify | undefined {
    try {
      if (Deno.build.os !== "linux" || !LOCAL_DISKS.includes(statfsSync(root).type >>> 0)) return undefined;
      const libc = openLibc();
      const queue = libc.symbols.inotify_init1(NONBLOCK | CLOEXEC);
      return queue >= 0 ? new Inotify(libc, queue) : void libc.close();
    } catch {
      return undefined;
    }
  }

  /** Watches are counted for the whole user, whose editor needs some too. */
  static share(): number {
    try {
      return Number(Deno.readTextFileSync("/proc/sys/fs/inotify/max_user_watches")) / 4;
    } catch {
      return 0;
    }
  }

  /** The number by which events name the folder; below 0 if it cannot be watched. */
  add(folder: string): number {
    const path = new TextEncoder().encode(`${folder}\0`);
    return this.libc.symbols.inotify_add_watch(this.queue, path, WANTED | ONLYDIR | DONT_FOLLOW);
  }

  remove(watch: number): void {
    this.libc.symbols.inotify_rm_watch(this.queue, watch);
  }

  /** All that has happened since the last time, up to about `most` events. It never waits. */
  take(most: number): FolderEvent[] {
    const events: FolderEvent[] = [];
    const buffer = this.#buffer;
    const view = new DataView(buffer.buffer);
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    for (let size; (size = Number(this.libc.symbols.read(this.queue, buffer, BigInt(buffer.length)))) > 0;) {
      for (let at = 0, length; at < size; at += 16 + length) {
        const [watch, mask] = [view.getInt32(at, true), view.getUint32(at + 4, true)];
        length = view.getUint32(at + 12, true);
        const name = decoder.decode(buffer.subarray(at + 16, at + 16 + length)).replace(/\0+$/, "");
        if (mask !== IGNORED) events.push({ watch, file: name && !(mask & ISDIR) ? name : undefined });
      }
      if (events.length > most) return [{ watch: -1 }];
    }
    return events;
  }

  [Symbol.dispose](): void {
    this.libc.symbols.close(this.queue);
    this.libc.close();
  }
}
