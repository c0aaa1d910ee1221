// Where checkpoints are kept. This file is loaded at every start, so it imports little.
import { join } from "node:path";
import { idOf } from "../../core/sha256.ts";
import type { HomeFolders } from "../../state/home.ts";

/** The format's version is part of the path, so that toolcribs of different versions never share a store. */
export function storeFolderOf(home: HomeFolders, workspace: string): string {
  return join(home.state, "checkpoints", "v1", idOf(workspace));
}

/** The ids of a store's checkpoints whose commands are running, or were when their host was killed. */
export function unfinishedIn(storeFolder: string): string[] {
  try {
    const names = Array.from(Deno.readDirSync(join(storeFolder, "running")), ({ name }) => name);
    return names.filter((name) => name.endsWith(".json")).map((name) => name.slice(0, -".json".length)).sort();
  } catch {
    return [];
  }
}

/** Whether `recoverCheckpoints` could have anything to do. */
export function hasUnfinishedCheckpoints(home: HomeFolders, workspace: string): boolean {
  return unfinishedIn(storeFolderOf(home, workspace)).length > 0;
}
