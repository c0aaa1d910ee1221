import { join } from "node:path";
import { absoluteOf, parentOf } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import { lockFile, lockFolder } from "../state/file_lock.ts";
import type { Journal } from "./journal.ts";

/** Each lock takes a descriptor, of which a process may have as few as 256. */
const MOST_LOCKED_FOLDERS = 64;

/**
 * Keeps other toolcribs from committing to the same files. Hosts with different state folders share only the workspace,
 * so its folder is locked itself, which leaves nothing in it. So are the folders of `paths`, which a host with a
 * workspace around or within this one locks too.
 */
export async function lockForCommit(
  { folder, workspace }: Journal,
  paths: Iterable<string> = [],
  signal?: AbortSignal,
): Promise<Disposable> {
  const journalLock = await lockFile(join(folder, "commit.lock"), LIMITS.commitWaitMs, signal);
  if (!journalLock) {
    if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
    throw new ToolError(
      `Another toolcrib has been writing to ${workspace} for too long. Nothing was written.`,
      "TIMEOUT",
    );
  }
  const held = new DisposableStack();
  held.use(journalLock);

  // Every host locks in sorted order, so that no two wait for each other.
  const folders = [...new Set(["", ...Array.from(paths, parentOf)])].sort().slice(0, MOST_LOCKED_FOLDERS);
  // Any program can lock a folder, and for good. After the wait, another host's commit is met as an editor's save is.
  const deadline = performance.now() + LIMITS.turnMs;
  for (const path of folders) {
    held.use(await lockFolder(absoluteOf(workspace, path), deadline - performance.now(), signal));
  }
  return held;
}
