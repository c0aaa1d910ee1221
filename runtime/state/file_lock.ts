import { dirname } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { makePrivateFolder } from "./private_file.ts";

const LONGEST_PAUSE_MS = 20;

/** An exclusive lock, which ends with its process. Gives `undefined` if time runs out or `signal` aborts first. */
export async function lockFile(path: string, waitMs: number, signal?: AbortSignal): Promise<Disposable | undefined> {
  makePrivateFolder(dirname(path));
  const file = Deno.openSync(path, { create: true, write: true, mode: 0o600 });
  return await lock(file, waitMs, signal);
}

/** Like `lockFile`. It also gives `undefined` if the folder is missing or cannot be locked, as on Windows. */
export async function lockFolder(path: string, waitMs: number, signal?: AbortSignal): Promise<Disposable | undefined> {
  try {
    return infoAt(path)?.isDirectory ? await lock(Deno.openSync(path), waitMs, signal) : undefined;
  } catch {
    return undefined;
  }
}

async function lock(file: Deno.FsFile, waitMs: number, signal?: AbortSignal): Promise<Disposable | undefined> {
  const deadline = performance.now() + waitMs;
  try {
    // A blocking wait could be neither cancelled nor bounded.
    for (let pause = 1; !file.tryLockSync(true); pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      if (signal?.aborted || performance.now() > deadline) return void file.close();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}
