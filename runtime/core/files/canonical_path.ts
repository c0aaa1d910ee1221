// Kept out of disk.ts, which every guest loads, because it imports node:path.
import { basename, dirname, join } from "node:path";
import { realPathOf } from "./disk.ts";

/** `realpath` for a path that need not exist: the missing names are appended to the real path of the rest. */
export function canonicalPath(path: string): string {
  return realPathOf(path) ?? (dirname(path) === path ? path : join(canonicalPath(dirname(path)), basename(path)));
}
