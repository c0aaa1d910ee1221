import { dirname } from "node:path";
import { infoAt, isSettling, stampOf, targetInfoAt } from "./disk.ts";

/** Tells, for the price of a `stat` each, whether any of some files may have changed since it was last asked. */
export class FileWatch {
  #seen: string | undefined;
  /** A `stat` that fails costs five that succeed, so a missing file is watched by the nearest folder above it. */
  readonly #missing = new Map<string, { folder: string; stamp: string }>();

  constructor(private readonly paths: readonly string[]) {}

  /** Whether the last look was too soon after a change to be relied on. */
  get settling(): boolean {
    return this.#seen === undefined;
  }

  changed(): boolean {
    const infos = this.paths.map((path) => this.#look(path));
    const before = this.#seen;
    const now = infos.map(stampOf).join(" ");
    this.#seen = infos.some(isSettling) ? undefined : now;
    return now !== before;
  }

  #look(path: string): Deno.FileInfo | undefined {
    const above = this.#missing.get(path);
    if (above && stampOf(targetInfoAt(above.folder)) === above.stamp) return undefined;
    this.#missing.delete(path);
    const info = targetInfoAt(path);
    if (!info) this.#noteMissing(path);
    return info;
  }

  #noteMissing(path: string): void {
    for (let lacking = path, folder; (folder = dirname(lacking)) !== lacking; lacking = folder) {
      const info = targetInfoAt(folder);
      if (!info) continue;
      // A link that dangles can come to life with no change to its folder.
      if (!isSettling(info) && hasNoEntry(lacking)) this.#missing.set(path, { folder, stamp: stampOf(info) });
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
