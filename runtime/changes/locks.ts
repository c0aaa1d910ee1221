import { dirname, join } from "node:path";
import { lockFile, lockFolder } from "../shared/file_lock.ts";
import { LIMITS } from "../shared/limits.ts";
import { ToolError } from "../shared/result.ts";
import type { Journal } from "./journal.ts";

/**
 * Keeps every other toolcrib from committing to the same files. Hosts with different state folders share only the
 * workspace, so the lock is on that folder itself, which leaves nothing in it. The folders above get a shared lock:
 * that keeps out a host whose workspace holds this one, and lets neighbours work side by side.
 */
export async function lockForCommit({ folder, workspace }: Journal, signal?: AbortSignal): Promise<Disposable> {
  const deadline = performance.now() + LIMITS.commitWaitMs;
  const timeLeft = () => deadline - performance.now();
  const held = new DisposableStack();
  const hold = (lock: Disposable | undefined, place: string) => {
    if (lock) return held.use(lock);
    if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
    throw new ToolError(
      `Another toolcrib, or another program, has kept ${place} locked for too long. Nothing was written.`,
      "TIMEOUT",
    );
  };
  try {
    hold(await lockFile(join(folder, "commit.lock"), timeLeft(), signal), workspace);
    for (const place of foldersDownTo(workspace)) {
      hold(await lockFolder(place, { exclusive: place === workspace, waitMs: timeLeft(), signal }), place);
    }
    return held;
  } catch (error) {
    held.dispose();
    throw error;
  }
}

/** Every host locks in this order, so that no two wait for each other. */
function foldersDownTo(path: string): string[] {
  return dirname(path) === path ? [path] : [...foldersDownTo(dirname(path)), path];
}
