// Tells the ignored folders that a command left alone from those that it may have changed. None of them was copied, so
// this goes by times.
import { join } from "node:path";
import { quietInfoAt } from "../../core/files/disk.ts";
import { ancestorsOf, childOf } from "../../core/files/relative_path.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Work } from "../digest.ts";
import type { Snapshot } from "./snapshot.ts";
import { BULKY } from "./walk.ts";

/** `since` is when the command began, in milliseconds since 1970. */
export function* untouchedIgnoredFolders(
  workspace: string,
  before: Snapshot,
  after: Snapshot,
  since: number,
): Work<string[]> {
  const gaps = [...before.gaps, ...after.gaps].filter(([, { reason }]) => reason === "ignored");
  const ignored = new Set(gaps.map(([path]) => path));
  const outermostOf = (path: string) => ancestorsOf(path).find((folder) => ignored.has(folder)) ?? path;
  const folders = [...ignored].filter((path) => outermostOf(path) === path);
  const changed = new Set(folders.filter((path) => before.gaps.get(path)?.identity !== after.gaps.get(path)?.identity));

  /** Looks at the folders from the top down, within the limit. Gives those that it has not got through. */
  function* lookInto(tops: string[]): Work<string[]> {
    const queue = tops.map((top) => ({ top, path: top }));
    const unfinished: string[] = [];
    for (const [looks, { top, path }] of queue.entries()) {
      if (changed.has(top)) continue;
      if (looks >= LIMITS.checkpointIgnoredLooks) {
        unfinished.push(top);
        continue;
      }
      const names = namesIfOlder(join(workspace, path), since, queue.length <= LIMITS.checkpointIgnoredLooks);
      if (names === "unlisted") unfinished.push(top);
      else if (names) names.forEach((name) => queue.push({ top, path: childOf(path, name) }));
      else changed.add(top);
      yield;
    }
    return unfinished;
  }

  for (const top of yield* lookInto(folders.filter((path) => !BULKY.test(path)))) changed.add(top);
  // Installed packages are always too many. To add or remove one changes a time near the top.
  yield* lookInto(folders.filter((path) => BULKY.test(path)));
  return [...ignored].filter((path) => !changed.has(outermostOf(path)));
}

/** The names in `path`, which are none for a file. `undefined` if it has changed since then, or cannot be read. */
function namesIfOlder(path: string, since: number, mayList: boolean): string[] | "unlisted" | undefined {
  const info = quietInfoAt(path);
  if (!info?.mtime || Math.max(info.mtime.getTime(), info.ctime?.getTime() ?? 0) >= since) return undefined;
  if (!info.isDirectory) return [];
  try {
    return mayList ? Array.from(Deno.readDirSync(path), ({ name }) => name) : "unlisted";
  } catch {
    return undefined;
  }
}
