import { basename, dirname, join } from "node:path";
import { realPathOf } from "./disk.ts";

/** Where an absolute path leads, or would lead once it existed. */
export function realPlaceOf(path: string): string {
  return realPathOf(path) ?? (dirname(path) === path ? path : join(realPlaceOf(dirname(path)), basename(path)));
}
