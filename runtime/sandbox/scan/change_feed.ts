import { infoAt } from "../../core/files/disk.ts";
import { Inotify } from "../../core/files/inotify.ts";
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
  /** How many events there were, those of protected files included. */
  events: number;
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
  constructor(private scan: WorkspaceScan) {
    scan.watchForQuiet = () => this.#quietTest();
  }

  /** `seen` is the `mark` of an earlier answer. Returns `undefined` if the workspace cannot be watched reliably. */
  async since(seen: unknown): Promise<Changes | undefined> {
    const epoch = await this.#currentEpoch();
    if (!epoch) return undefined;
    const [id, count] = String(seen).split(" ");
    return {
      mark: `${epoch.id} ${epoch.changed.length}`,
      files: id === epoch.id ? epoch.changed.slice(Number(count)) : null,
    };
  }

  /**
   * Gives a test of whether the workspace is still as it is now, in every name and in every write that causes an event.
   * Gives nothing if it cannot be watched reliably.
   */
  async watchForQuiet(): Promise<(() => boolean) | undefined> {
    await this.#currentEpoch();
    return this.#quietTest();
  }

  close(): void {
    clearTimeout(this.#idleTimer);
    this.#inotify?.[Symbol.dispose]();
    this.#inotify = this.#epoch = undefined;
    this.#folders.clear();
  }

  #quietTest(): (() => boolean) | undefined {
    const epoch = this.#starting ? undefined : this.#catchUp();
    const events = epoch?.events;
    return epoch && (() => this.#catchUp() === epoch && epoch.events === events);
  }

  async #currentEpoch(): Promise<Epoch | undefined> {
    await this.#starting;
    const epoch = this.#catchUp();
    if (epoch && performance.now() <= epoch.endsAt) return epoch;
    this.#epoch = undefined;
    if (performance.now() < this.#retryAt) return undefined;
    await (this.#starting ??= this.#start().finally(() => this.#starting = undefined));
    return this.#catchUp();
  }

  /** Adds the queued events to the current epoch, or ends it if it can no longer be trusted. */
  #catchUp(): Epoch | undefined {
    const epoch = this.#epoch;
    if (!epoch || epoch.root !== this.#rootId() || this.#inotify!.haveMountsChanged()) return this.#epoch = undefined;
    for (const { watch, file } of this.#inotify!.take(MAX_CHANGES)) {
      const folder = this.#folders.get(watch);
      if (file === undefined || folder === undefined || epoch.changed.length > MAX_CHANGES) {
        return this.#epoch = undefined;
      }
      const path = childOf(folder, file);
      epoch.events++;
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
    const endsAt = performance.now() + LIMITS.watchMs;
    this.#epoch = { id: crypto.randomUUID(), endsAt, root, changed: [], events: 0 };
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.close(), LIMITS.watchMs + LIMITS.idleMs);
    Deno.unrefTimer(this.#idleTimer);
  }

  /** Returns the folders by their watch numbers, or `undefined` if any cannot be watched. */
  async #watchFolders(inotify: Inotify): Promise<Map<number, string> | undefined> {
    const isOpen = () => inotify === this.#inotify;
    if (!isOpen()) return undefined;
    inotify.take(Infinity);
    inotify.haveMountsChanged();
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
