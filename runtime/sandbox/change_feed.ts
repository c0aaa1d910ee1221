import { infoAt } from "../core/files/disk.ts";
import { absoluteOf, childOf } from "../core/files/relative_path.ts";
import type { Changes } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { Inotify } from "./inotify.ts";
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
