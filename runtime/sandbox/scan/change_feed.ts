import { statfsSync } from "node:fs";
import { infoAt } from "../../core/files/disk.ts";
import { absoluteOf, childOf } from "../../core/files/relative_path.ts";
import type { Changes } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import { WorkspaceScan } from "./workspace_scan.ts";

const MOST_CHANGES = 2_000;

/** A stretch of time in which every folder was watched and none was made, moved or removed. */
interface Era {
  id: string;
  ends: number;
  root: string;
  changed: string[];
}

/**
 * Tells a tool's process which files have changed since it last asked, so that it need not look at them all. When in
 * doubt it starts a new era, in which the process trusts nothing that it has not looked at again.
 */
export class ChangeFeed {
  #inotify?: Inotify;
  #folders = new Map<number, string>();
  #era?: Era;
  #starting?: Promise<void>;
  #hasOwnScan = false;
  #retryAt = 0;
  #idle?: ReturnType<typeof setTimeout>;

  /** The scan that each call makes anyway is shared, unless the workspace is too large for it. */
  constructor(private scan: WorkspaceScan) {}

  /** `seen` is the `mark` of an earlier answer. There is no answer where changes could go unnoticed. */
  async since(seen: unknown): Promise<Changes | undefined> {
    await this.#starting;
    let era = this.#catchUp();
    if (!era && performance.now() >= this.#retryAt) {
      await (this.#starting ??= this.#start().finally(() => this.#starting = undefined));
      era = this.#catchUp();
    }
    if (!era) return undefined;
    const [id, count] = String(seen).split(" ");
    return { mark: `${era.id} ${era.changed.length}`, files: id === era.id ? era.changed.slice(Number(count)) : null };
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#inotify?.[Symbol.dispose]();
    this.#inotify = this.#era = undefined;
    this.#folders.clear();
  }

  #catchUp(): Era | undefined {
    const era = this.#era;
    if (!era || performance.now() > era.ends || era.root !== this.#root()) return this.#era = undefined;
    for (const { watch, file } of this.#inotify!.take(MOST_CHANGES)) {
      const folder = this.#folders.get(watch);
      if (file === undefined || folder === undefined || era.changed.length > MOST_CHANGES) return this.#era = undefined;
      const path = childOf(folder, file);
      if (!this.scan.protection.hidesEntry(path)) era.changed.push(path);
    }
    return era;
  }

  async #start(): Promise<void> {
    const inotify = this.#inotify ??= Inotify.open(this.scan.root);
    if (inotify && !this.#hasOwnScan && !(await this.scan.current()).complete) {
      this.scan = new WorkspaceScan(this.scan.root, this.scan.protection, { mostEntries: LIMITS.watchedEntries });
      this.#hasOwnScan = true;
    }
    const root = this.#root();
    const folders = new Map<number, string>();
    let isWhole = false;
    if (inotify && inotify === this.#inotify) {
      isWhole = true;
      inotify.take(Infinity);
      const [device, most] = [infoAt(this.scan.root)?.dev, Math.min(Inotify.share(), LIMITS.watchedFolders)];
      // Each folder is watched before it is read, so whatever the scan misses is an event.
      const { complete } = await this.scan.visit((path) => {
        if (!(isWhole &&= folders.size < most && this.#inotify === inotify)) return;
        const watch = inotify.add(absoluteOf(this.scan.root, path));
        isWhole = watch >= 0 && !folders.has(watch);
        folders.set(watch, path);
      }, (info) => isWhole &&= info?.dev === device);
      isWhole &&= complete && this.#inotify === inotify;
    }
    if (!isWhole) {
      this.#retryAt = performance.now() + LIMITS.watchMs;
      return this.close();
    }
    for (const watch of this.#folders.keys()) if (!folders.has(watch)) inotify!.remove(watch);
    this.#folders = folders;
    // A write through a memory map, or through a hard link that was made elsewhere meanwhile, has no event.
    this.#era = { id: crypto.randomUUID(), ends: performance.now() + LIMITS.watchMs, root, changed: [] };
    clearTimeout(this.#idle);
    Deno.unrefTimer(this.#idle = setTimeout(() => this.close(), LIMITS.watchMs + LIMITS.idleMs));
  }

  /** A folder above the workspace can be renamed or mounted over with no event within it. */
  #root(): string {
    const info = infoAt(this.scan.root);
    return `${info?.dev} ${info?.ino}`;
  }
}

// The kernel's interface, as described in inotify(7). `Deno.watchFs` delivers events some time later, and so can never
// say that nothing has changed. The kernel queues an event before the change returns, and this reads that queue.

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
