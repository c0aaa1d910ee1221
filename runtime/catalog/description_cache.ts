import { dirname, join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { isObject } from "../core/json.ts";
import { idOf } from "../core/sha256.ts";
import { readCached, writePrivateFile } from "../state/private_file.ts";
import type { Description } from "./describe.ts";

/** Descriptions from earlier runs, one file for each tool folder. Losing it costs only time. */
export class DescriptionCache {
  readonly #folders = new Map<string, Map<string, Description>>();
  readonly #changed = new Set<string>();

  /** `buildId` is part of the key, since another build of toolcrib may describe the same file differently. */
  constructor(private readonly place: string, private readonly buildId: string) {}

  get(file: string): Description | undefined {
    return this.#of(dirname(file)).get(file);
  }

  set(file: string, description: Description | undefined): void {
    const descriptions = this.#of(dirname(file));
    // A failure that may be temporary is not cached, unless it was a time-out, which would slow down every start.
    if (description && (description.retryAt === undefined || description.timedOut)) descriptions.set(file, description);
    else descriptions.delete(file);
    this.#changed.add(dirname(file));
  }

  save(): void {
    for (const folder of this.#changed) {
      try {
        // A file that was removed while no toolcrib ran would otherwise be remembered for ever.
        for (const file of this.#of(folder).keys()) if (!infoAt(file)) this.#of(folder).delete(file);
        writePrivateFile(this.#fileOf(folder), JSON.stringify(Object.fromEntries(this.#of(folder))));
      } catch {
        // A full or read-only disk only makes the next start slower.
      }
    }
    if (this.#changed.size > 0) pruneCache(join(this.place, "catalog"));
    this.#changed.clear();
  }

  #of(folder: string): Map<string, Description> {
    if (!this.#folders.has(folder)) {
      const stored = readCached(this.#fileOf(folder));
      const sound = Object.entries(isObject(stored) ? stored : {}).filter(([, value]) => isDescription(value));
      this.#folders.set(folder, new Map(sound as [string, Description][]));
    }
    return this.#folders.get(folder)!;
  }

  #fileOf(folder: string): string {
    return join(this.place, "catalog", `${idOf(`${this.buildId}\n${folder}`)}.json`);
  }
}

function isDescription(value: unknown): boolean {
  if (!isObject(value) || !isObject(value.sources) || !Array.isArray(value.sources.stamps)) return false;
  // An earlier release kept one `tool`. Such a file is described again.
  if (value.tools === undefined) return value.tool === undefined;
  const { tools } = value;
  return Array.isArray(tools) && tools.length > 0 && tools.every((tool) => isObject(tool) && isObject(tool.manifest));
}

/** Each tool folder, version of toolcrib and server setting has a cache file, and nothing says when one is obsolete. */
const MOST_CACHE_FILES = 200;

/** Removes all but the most recently written files of a cache folder. What is removed costs only time to rebuild. */
export function pruneCache(folder: string): void {
  try {
    const paths = Array.from(Deno.readDirSync(folder), ({ name }) => join(folder, name));
    if (paths.length <= MOST_CACHE_FILES) return;
    const dated = paths.map((path) => ({ path, time: Deno.lstatSync(path).mtime?.getTime() ?? 0 }));
    dated.sort((a, b) => b.time - a.time);
    for (const { path } of dated.slice(MOST_CACHE_FILES)) Deno.removeSync(path);
  } catch {
    // Another toolcrib may be pruning too. The next write tries again.
  }
}
