import { dirname } from "node:path";
import { infoAt } from "./disk.ts";
import { type Glance, glanceAt } from "./statx.ts";

const FOLLOWING = { follow: true };

/** Polls some files, with one `stat` each, to tell whether any may have changed since the last poll. */
export class FileWatch {
  #seen: string | undefined;
  /** A failing `stat` is five times slower, so for a missing file the nearest existing folder is polled instead. */
  readonly #missing = new Map<string, { folder: string; stamp: string }>();

  constructor(private readonly paths: readonly string[]) {}

  /** Whether the last poll was too soon after a change to be relied on. */
  get settling(): boolean {
    return this.#seen === undefined;
  }

  changed(): boolean {
    const infos = this.paths.map((path) => this.#look(path));
    const before = this.#seen;
    const now = infos.map((info) => info?.stamp).join(" ");
    this.#seen = infos.some((info) => info?.isSettling) ? undefined : now;
    return now !== before;
  }

  #look(path: string): Glance | undefined {
    const above = this.#missing.get(path);
    if (above && glanceAt(above.folder, FOLLOWING)?.stamp === above.stamp) return undefined;
    this.#missing.delete(path);
    const info = glanceAt(path, FOLLOWING);
    if (!info) this.#noteMissing(path);
    return info;
  }

  #noteMissing(path: string): void {
    for (let lacking = path, folder; (folder = dirname(lacking)) !== lacking; lacking = folder) {
      const info = glanceAt(folder, FOLLOWING);
      if (!info) continue;
      // The target of a dangling link can appear with no change to the link's folder, so such a link is always polled.
      if (!info.isSettling && hasNoEntry(lacking)) this.#missing.set(path, { folder, stamp: info.stamp });
      return;
    }
  }
}

function hasNoEntry(path: string): boolean {
  try {
    return infoAt(path) === undefined;
  } catch {
    return false;
  }
}
