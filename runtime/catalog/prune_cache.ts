import { join } from "node:path";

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
