import { dirname } from "node:path";
import { makePrivateFolder } from "./private_file.ts";

const LONGEST_PAUSE_MS = 20;
const NO_LOCK: Disposable = { [Symbol.dispose]() {} };

interface Wait {
  exclusive: boolean;
  waitMs: number;
  signal?: AbortSignal;
}

/** An exclusive lock, which ends with its process. Gives `undefined` if time runs out or `signal` aborts first. */
export async function lockFile(path: string, waitMs: number, signal?: AbortSignal): Promise<Disposable | undefined> {
  makePrivateFolder(dirname(path));
  const file = Deno.openSync(path, { create: true, write: true, mode: 0o600 });
  return await lock(file, { exclusive: true, waitMs, signal });
}

/** The same for a folder. One that cannot be locked, as on Windows or some network disks, counts as locked. */
export async function lockFolder(path: string, wait: Wait): Promise<Disposable | undefined> {
  try {
    return await lock(Deno.openSync(path), wait);
  } catch {
    return NO_LOCK;
  }
}

async function lock(file: Deno.FsFile, { exclusive, waitMs, signal }: Wait): Promise<Disposable | undefined> {
  const deadline = performance.now() + waitMs;
  try {
    // A blocking wait could be neither cancelled nor bounded.
    for (let pause = 1; !file.tryLockSync(exclusive); pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      if (signal?.aborted || performance.now() > deadline) return void file.close();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}
