import { join } from "node:path";
import { HAS_MANDATORY_LOCKS, IS_WINDOWS } from "../core/platform.ts";
import { removeIfThere } from "./private_file.ts";

/**
 * The lock of a file whose content is read or written while the lock is held. On Windows a lock would make those reads
 * and writes fail, so there it is taken on an empty file beside the real one. It ends with its process.
 */
export class ContentLock implements Disposable {
  #handle: Deno.FsFile;

  /** `file` is open at `path`, and stays the caller's to close. */
  constructor(private readonly path: string, private readonly file: Deno.FsFile) {
    this.#handle = this.#open();
  }

  /** Waits for the lock. */
  take(kind: "shared" | "exclusive"): this {
    this.#handle.lockSync(kind === "exclusive");
    return this;
  }

  /** Takes the lock exclusively, if nobody holds it. */
  tryToTake(): boolean {
    return this.#handle.tryLockSync(true);
  }

  /** Gives up a shared lock, and takes it exclusively if no other holder is left. */
  leaveAsLast(): boolean {
    if (HAS_MANDATORY_LOCKS) this.#handle.close();
    else this.#handle.unlockSync();
    this.#handle = this.#open();
    return this.tryToTake();
  }

  /** The lock is certain to have ended once the caller has closed its file too. */
  [Symbol.dispose](): void {
    if (HAS_MANDATORY_LOCKS) this.#handle[Symbol.dispose]();
  }

  #open(): Deno.FsFile {
    return HAS_MANDATORY_LOCKS ? Deno.openSync(lockPathOf(this.path), { create: true, write: true }) : this.file;
  }
}

/**
 * Opens a file only to lock it. NFS gives an exclusive lock only on a file that is open for writing, and a shared one only
 * on one that is open for reading. A read-only copy of the state can still be looked at.
 */
export function openToLock(path: string): Deno.FsFile {
  try {
    return Deno.openSync(path, { read: true, write: true });
  } catch {
    return Deno.openSync(path);
  }
}

/** The file on which the `ContentLock` of `path` is taken. */
export function lockPathOf(path: string): string {
  return HAS_MANDATORY_LOCKS ? `${path}.lock` : path;
}

/** The handle on which one of toolcrib's own folders is locked. Windows locks only files, so there it is one inside. */
export function openLockOfFolder(folder: string): Deno.FsFile {
  return IS_WINDOWS ? Deno.openSync(join(folder, ".lock"), { create: true, write: true }) : Deno.openSync(folder);
}

/** Removes a file that has had a `ContentLock`. */
export function removeWithLock(path: string): void {
  for (const file of new Set([path, lockPathOf(path)])) removeIfThere(file);
}
