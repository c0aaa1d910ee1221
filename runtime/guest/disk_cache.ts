import { isSettling, stampOf } from "../core/files/disk.ts";
import { parentOf } from "../core/files/relative_path.ts";
import type { Changes } from "../core/frames.ts";
import type { FileEntry } from "../sdk/files.ts";

/** What was last seen at a path. What was read from it is good for as long as this object stands for the path. */
export interface Seen {
  /** Differs once the file or folder has changed. */
  version: string;
  /** The era in which it was looked at. Until the host names it as changed, or the era ends, it needs no other look. */
  era: number;
  wasRead: boolean;
  entries?: FileEntry[];
  /** `false` for a binary file. */
  text?: string | false;
}

const MOST_PATHS = 200_000;
const MOST_CHARACTERS = 32 * 2 ** 20;
/** How long the host's answer holds within a call. */
const ANSWER_MS = 250;

/** What a process has seen of the workspace, kept for its next call. */
class DiskCache {
  readonly #seen = new Map<string, Seen>();
  #characters = 0;
  #era = 1;
  #isWatched = false;
  #askedAt = -Infinity;
  /** The host's word for what this process has been told. */
  mark?: string;

  get size(): number {
    return this.#seen.size;
  }

  get isDue(): boolean {
    return performance.now() - this.#askedAt > ANSWER_MS;
  }

  /** Until the host is asked again, everything is looked at. */
  doubt(): void {
    this.#askedAt = -Infinity;
    this.#isWatched = false;
  }

  told(changes: Changes | null): void {
    this.#askedAt = performance.now();
    this.#isWatched = changes !== null;
    this.mark = changes?.mark;
    if (!changes?.files) this.#era++;
    for (const path of changes?.files ?? []) {
      for (const seen of [this.#seen.get(path), this.#seen.get(parentOf(path))]) if (seen) seen.era = 0;
    }
  }

  hasText(path: string): boolean {
    return this.#seen.get(path)?.text !== undefined;
  }

  /** What is at `path`, if that is known without a look. */
  unchanged(path: string): Seen | undefined {
    const seen = this.#isWatched ? this.#seen.get(path) : undefined;
    return seen?.era === this.#era ? seen : undefined;
  }

  /** `info` must be from before anything is read. When full it takes no more: a pass would evict all it needs next. */
  saw(path: string, info: Deno.FileInfo): Seen {
    // A stamp that cannot be trusted yet gives a version that will never match.
    const isFresh = isSettling(info);
    const version = isFresh ? crypto.randomUUID() : stampOf(info);
    let seen = this.#seen.get(path);
    if (seen?.version !== version) {
      this.#characters -= (seen?.text || "").length;
      const isKept = seen !== undefined || this.#seen.size < MOST_PATHS;
      seen = { version, era: 0, wasRead: false, entries: undefined, text: undefined };
      if (isKept) this.#seen.set(path, seen);
    }
    // A file with a second name can change through that one, where nothing watches.
    seen.era = this.#isWatched && !isFresh && (info.isDirectory || info.nlink === 1) ? this.#era : 0;
    return seen;
  }

  keepText(path: string, seen: Seen, text: string | false): void {
    const length = (text || "").length;
    if (this.#characters + length > MOST_CHARACTERS || this.#seen.get(path) !== seen) return;
    this.#characters += length;
    seen.text = text;
  }
}

export const diskCache = new DiskCache();
