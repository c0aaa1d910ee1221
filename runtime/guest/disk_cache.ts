import { isSettling, stampOf } from "../core/files/disk.ts";
import { parentOf } from "../core/files/relative_path.ts";
import type { Changes } from "../core/frames.ts";
import type { FileEntry } from "../sdk/context.ts";

/** What is known about one path. When the path changes on disk, it gets a new object. */
interface CacheEntry {
  /** Changes when the file or folder does. */
  version: string;
  /** The epoch in which it was last checked, or 0. It is trusted until that ends or the host reports a change. */
  epoch: number;
  wasRead: boolean;
  entries?: FileEntry[];
  /** `false` for a binary file. */
  text?: string | false;
}

const MAX_PATHS = 200_000;
const MAX_CHARACTERS = 32 * 2 ** 20;
/** How long the host's list of changes is trusted within a call. */
const TRUST_MS = 250;

/** Listings and text from the workspace, kept for the process's next call. The host's `ChangeFeed` says what is stale. */
class DiskCache {
  readonly #entries = new Map<string, CacheEntry>();
  #characters = 0;
  #epoch = 1;
  #isWatched = false;
  #askedAt = -Infinity;
  /** This process's position in the host's feed of changes. */
  mark?: string;

  get size(): number {
    return this.#entries.size;
  }

  get needsChanges(): boolean {
    return performance.now() - this.#askedAt > TRUST_MS;
  }

  /** Makes every path be checked on disk until the host has been asked for changes again. */
  distrust(): void {
    this.#askedAt = -Infinity;
    this.#isWatched = false;
  }

  /** `changes` is `null` if the host cannot watch the workspace. */
  applyChanges(changes: Changes | null): void {
    this.#askedAt = performance.now();
    this.#isWatched = changes !== null;
    this.mark = changes?.mark;
    if (!changes?.files) this.#epoch++;
    for (const path of changes?.files ?? []) {
      for (const cached of [this.#entries.get(path), this.#entries.get(parentOf(path))]) if (cached) cached.epoch = 0;
    }
  }

  hasText(path: string): boolean {
    return this.#entries.get(path)?.text !== undefined;
  }

  /** The entry for `path`, if it can be trusted without a check on disk. */
  unchanged(path: string): CacheEntry | undefined {
    const cached = this.#isWatched ? this.#entries.get(path) : undefined;
    return cached?.epoch === this.#epoch ? cached : undefined;
  }

  /**
   * Records a check on disk. `info` must be taken before the content is read. A full cache takes no new paths: if it
   * evicted old ones, each pass over the workspace would evict what the next pass needs first.
   */
  record(path: string, info: Deno.FileInfo): CacheEntry {
    // A stamp that cannot be trusted yet gives a version that will never match.
    const isFresh = isSettling(info);
    const version = isFresh ? crypto.randomUUID() : stampOf(info);
    let cached = this.#entries.get(path);
    if (cached?.version !== version) {
      this.#characters -= (cached?.text || "").length;
      const isKept = cached !== undefined || this.#entries.size < MAX_PATHS;
      cached = { version, epoch: 0, wasRead: false, entries: undefined, text: undefined };
      if (isKept) this.#entries.set(path, cached);
    }
    // A file with a second hard link can be changed through that link, which may not be watched.
    const hasOneName = info.isDirectory || info.nlink === 1;
    cached.epoch = this.#isWatched && !isFresh && hasOneName ? this.#epoch : 0;
    return cached;
  }

  keepText(path: string, cached: CacheEntry, text: string | false): void {
    const length = (text || "").length;
    if (this.#characters + length > MAX_CHARACTERS || this.#entries.get(path) !== cached) return;
    this.#characters += length;
    cached.text = text;
  }
}

export const diskCache = new DiskCache();
