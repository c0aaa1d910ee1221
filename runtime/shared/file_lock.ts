import { dirname } from "node:path";
import { makePrivateFolder } from "./private_file.ts";

const LONGEST_PAUSE_MS = 20;

/** An exclusive lock, which ends with its process. Gives `undefined` if time runs out or `signal` aborts first. */
export async function lockFile(path: string, waitMs: number, signal?: AbortSignal): Promise<Disposable | undefined> {
  makePrivateFolder(dirname(path));
  const file = Deno.openSync(path, { create: true, write: true, mode: 0o600 });
  const deadline = performance.now() + waitMs;
  // A blocking wait could be neither cancelled nor bounded.
  for (let pause = 1; !file.tryLockSync(true); pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    if (signal?.aborted || performance.now() > deadline) return void file.close();
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return file;
}
