import { statfsSync } from "node:fs";
import { infoAt } from "../../core/files/disk.ts";
import { absoluteOf, childOf } from "../../core/files/relative_path.ts";
import type { Changes } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import { WorkspaceScan } from "./workspace_scan.ts";

const MAX_CHANGES = 2_000;

/** A period in which every folder was watched, and none was made, moved or removed. */
interface Epoch {
  id: string;
  endsAt: number;
  root: string;
  changed: string[];
}

/**
 * Tells a tool's process which files have changed since it last asked, so that it need not check them all. Whenever a
 * change could have been missed, a new epoch starts, and the process checks every file again.
 */
export class ChangeFeed {
  #inotify?: Inotify;
  #folders = new Map<number, string>();
  #epoch?: Epoch;
  #starting?: Promise<void>;
  #hasOwnScan = false;
  #retryAt = 0;
  #idleTimer?: ReturnType<typeof setTimeout>;

  /** The scan that each call makes anyway is shared, unless the workspace is too large for it. */
  constructor(private scan: WorkspaceScan) {}

  /** `seen` is the `mark` of an earlier answer. Returns `undefined` if the workspace cannot be watched reliably. */
  async since(seen: unknown): Promise<Changes | undefined> {
    await this.#starting;
    let epoch = this.#catchUp();
    if (!epoch && performance.now() >= this.#retryAt) {
      this.#starting ??= this.#start().finally(() => this.#starting = undefined);
      await this.#starting;
      epoch = this.#catchUp();
    }
    if (!epoch) return undefined;
    const [id, count] = String(seen).split(" ");
    return {
      mark: `${epoch.id} ${epoch.changed.length}`,
      files: id === epoch.id ? epoch.changed.slice(Number(count)) : null,
    };
  }

  close(): void {
    clearTimeout(this.#idleTimer);
    this.#inotify?.[Symbol.dispose]();
    this.#inotify = this.#epoch = undefined;
    this.#folders.clear();
  }

  /** Adds the queued events to the current epoch, or ends it if it can no longer be trusted. */
  #catchUp(): Epoch | undefined {
    const epoch = this.#epoch;
    if (!epoch || performance.now() > epoch.endsAt || epoch.root !== this.#rootId()) return this.#epoch = undefined;
    for (const { watch, file } of this.#inotify!.take(MAX_CHANGES)) {
      const folder = this.#folders.get(watch);
      if (file === undefined || folder === undefined || epoch.changed.length > MAX_CHANGES) {
        return this.#epoch = undefined;
      }
      const path = childOf(folder, file);
      if (!this.scan.protection.hidesEntry(path)) epoch.changed.push(path);
    }
    return epoch;
  }

  async #start(): Promise<void> {
    const inotify = this.#inotify ??= Inotify.open(this.scan.root);
    if (inotify && !this.#hasOwnScan && !(await this.scan.current()).complete) {
      this.scan = new WorkspaceScan(this.scan.root, this.scan.protection, { maxEntries: LIMITS.watchedEntries });
      this.#hasOwnScan = true;
    }
    const root = this.#rootId();
    const folders = inotify && await this.#watchFolders(inotify);
    if (!folders || inotify !== this.#inotify) {
      this.#retryAt = performance.now() + LIMITS.watchMs;
      return this.close();
    }
    for (const watch of this.#folders.keys()) if (!folders.has(watch)) inotify.remove(watch);
    this.#folders = folders;
    // An epoch expires, because a write through a memory map or through a new hard link causes no event.
    this.#epoch = { id: crypto.randomUUID(), endsAt: performance.now() + LIMITS.watchMs, root, changed: [] };
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.close(), LIMITS.watchMs + LIMITS.idleMs);
    Deno.unrefTimer(this.#idleTimer);
  }

  /** Returns the folders by their watch numbers, or `undefined` if any cannot be watched. */
  async #watchFolders(inotify: Inotify): Promise<Map<number, string> | undefined> {
    const isOpen = () => inotify === this.#inotify;
    if (!isOpen()) return undefined;
    inotify.take(Infinity);
    const device = infoAt(this.scan.root)?.dev;
    const maxFolders = Math.min(Inotify.watchBudget(), LIMITS.watchedFolders);
    const folders = new Map<number, string>();
    let watchesAll = true;
    const watchFolder = (path: string) => {
      watchesAll &&= folders.size < maxFolders && isOpen();
      if (!watchesAll) return;
      const watch = inotify.add(absoluteOf(this.scan.root, path));
      watchesAll = watch >= 0 && !folders.has(watch);
      folders.set(watch, path);
    };
    // Each folder is watched before it is read, so any change that the scan misses causes an event.
    const { complete } = await this.scan.visit(watchFolder, (info) => watchesAll &&= info?.dev === device);
    return watchesAll && complete ? folders : undefined;
  }

  /** Identifies the workspace folder. A folder above it can be renamed or mounted over without any event. */
  #rootId(): string {
    const info = infoAt(this.scan.root);
    return `${info?.dev} ${info?.ino}`;
  }
}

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
    close: { parameters: ["i32"], result: "i32" },
  });
}

interface FolderEvent {
  watch: number;
  /** The name of a file in the watched folder. It is absent if a folder has changed or events were lost. */
  file?: string;
}

/**
 * `Deno.watchFs` delivers events some time later, so it can never say that nothing has changed. The kernel queues an
 * event before the change returns, and this class reads that queue directly.
 */
export class Inotify implements Disposable {
  readonly #buffer = new Uint8Array(64 * 1024);

  private constructor(private readonly libc: ReturnType<typeof openLibc>, private readonly queue: number) {}

  /** `undefined` unless every change beneath `root` would cause an event. */
  static open(root: string): Inotify | undefined {
    try {
      if (Deno.build.os !== "linux" || !LOCAL_DISKS.includes(statfsSync(root).type >>> 0)) return undefined;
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
    const path = new TextEncoder().encode(`${folder}\0`);
    return this.libc.symbols.inotify_add_watch(this.queue, path, WANTED | ONLYDIR | DONT_FOLLOW);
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
        if (mask !== IGNORED) events.push({ watch, file: name && !(mask & ISDIR) ? name : undefined });
      }
      if (events.length > max) return [{ watch: -1 }];
    }
    return events;
  }

  [Symbol.dispose](): void {
    this.libc.symbols.close(this.queue);
    this.libc.close();
  }
}
