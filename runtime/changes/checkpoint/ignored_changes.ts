// Tells the ignored folders that a command left alone from those that it may have changed. None of them was copied, so
// this goes by times.
import { join } from "node:path";
import { ancestorsOf, childOf } from "../../core/files/relative_path.ts";
import type { Work } from "../digest.ts";
import type { Snapshot } from "./snapshot.ts";
import { BULKY, quietInfoAt } from "./walk.ts";

/** After this many entries, the remaining folders count as changed. */
const MOST_LOOKS = 5_000;

/** `since` is when the command began, in milliseconds since 1970. */
export function* untouchedIgnoredFolders(
  workspace: string,
  before: Snapshot,
  after: Snapshot,
  since: number,
): Work<string[]> {
  let looks = 0;

  function hasNewTime(path: string): boolean {
    const info = ++looks > MOST_LOOKS ? undefined : quietInfoAt(join(workspace, path));
    if (!info?.mtime || Math.max(info.mtime.getTime(), info.ctime?.getTime() ?? 0) >= since) return true;
    if (!info.isDirectory) return false;
    try {
      const inner = Deno.readDirSync(join(workspace, path));
      return Array.from(inner, ({ name }) => childOf(path, name)).some((one) =>
        !after.gaps.has(one) && hasNewTime(one)
      );
    } catch {
      return true;
    }
  }

  function mayHaveChanged(path: string): boolean {
    if (before.gaps.get(path)?.identity !== after.gaps.get(path)?.identity) return true;
    const old = before.listings.get(path);
    const now = after.listings.get(path);
    // Installed packages are too many to look at one by one. A folder's time shows all but a write in place.
    return old && now && BULKY.test(path) ? old.mtime !== now.mtime : hasNewTime(path);
  }

  const gaps = [...before.gaps, ...after.gaps].filter(([, { reason }]) => reason === "ignored");
  const ignored = new Set(gaps.map(([path]) => path));
  const changed = new Set<string>();
  for (const path of ignored) {
    yield;
    // Only the outermost folder is named, so one change in it is enough.
    const outermost = ancestorsOf(path).find((folder) => ignored.has(folder)) ?? path;
    if (!changed.has(outermost) && mayHaveChanged(path)) changed.add(outermost);
  }
  return [...ignored].filter((path) => ![...ancestorsOf(path), path].some((folder) => changed.has(folder)));
}
