import { ancestorsOf } from "../core/files/relative_path.ts";
import type { Step } from "./journal.ts";

export const OWNER_ALL = 0o700;

export type ChmodStep = Extract<Step, { op: "chmod" }>;

/** The permissions of a folder before and after a command. */
export interface FolderModes {
  before: number;
  after: number;
}

/**
 * Puts a command's changes of folder permissions around its other steps. A folder that its owner may not change is
 * opened first and closed last, so that the steps work in this order and in reverse. `folders` holds, by path, the
 * folders that exist before and after; one that is left out counts as open and unchanged.
 */
export function withFoldersOpened<T extends { path: string }>(
  steps: T[],
  folders: ReadonlyMap<string, FolderModes>,
): (T | ChmodStep)[] {
  const changedWithin = new Set(steps.flatMap(({ path }) => ["", ...ancestorsOf(path)]));
  const opening: ChmodStep[] = [];
  const closing: ChmodStep[] = [];
  const outermostFirst = [...folders].sort(([a], [b]) => a.length - b.length);
  for (const [path, { before, after }] of outermostFirst) {
    const during = changedWithin.has(path) ? before | OWNER_ALL : before;
    if (during !== before) opening.push({ op: "chmod", path, from: before, to: during });
    if (during !== after) closing.push({ op: "chmod", path, from: during, to: after });
  }
  return [...opening, ...steps, ...closing.reverse()];
}
