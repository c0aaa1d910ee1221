// A check before a rename leaves a moment in which a save can still land. So a commit also examines each file after it
// has taken it out of the workspace, when no program can reach it by its name any more.
import { infoAt, isSettling } from "../core/files/disk.ts";
import { Draft } from "../core/files/draft.ts";
import { checksumOf, LARGEST_SUMMED } from "../core/files/version.ts";
import { isOpenForWriting } from "./linux_calls.ts";

/** How long a commit waits, in all, for other programs to close the files that it has displaced. */
const WRITER_WAIT_MS = 500;
const WRITER_POLL_MS = 2;

/** The files that a commit may displace, as they were before its first rename. */
export class ExpectedFiles {
  /** A checksum by stamp. Of a whole tree, only the files so fresh that a save might keep their stamp have one. */
  readonly #checksums = new Map<string, string | undefined>();

  /** Notes what is at an absolute path now, with all beneath it. */
  add(path: string): void {
    for (const [file, info] of filesAt(path)) {
      if (!info) continue;
      const isSummed = info.isFile && info.size <= LARGEST_SUMMED && (file === path || isSettling(info));
      this.#checksums.set(movableStampOf(info), isSummed ? checksumOf(file) : undefined);
    }
  }

  /** A quick test, which reads nothing. */
  hasStampOf(info: Deno.FileInfo | undefined): boolean {
    return info !== undefined && this.#checksums.has(movableStampOf(info));
  }

  /** Whether every file at or beneath `path` was noted, and has not been written to since. */
  covers(path: string): boolean {
    return filesAt(path).every(([file, info]) => {
      if (!info || !this.hasStampOf(info)) return false;
      const checksum = this.#checksums.get(movableStampOf(info));
      return checksum === undefined || checksum === checksumOf(file);
    });
  }
}

/** Waits for programs that opened a file before it was displaced, and may still write to it. */
export class WriterWait {
  #pausesLeft = WRITER_WAIT_MS / WRITER_POLL_MS;

  /** Whether no file at or beneath `path` is open for writing, by the end of the wait. */
  untilClosed(path: string): boolean {
    return filesAt(path).every(([file, info]) => {
      while (info?.isFile && isOpenForWriting(file)) {
        if (this.#pausesLeft-- <= 0) return false;
        // This blocks, since no other code may run while a commit is half made.
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, WRITER_POLL_MS);
      }
      return true;
    });
  }
}

/** All but the folders. A file that has just gone, or whose name is not UTF-8, has no info. */
function* filesAt(path: string): Generator<[file: string, info: Deno.FileInfo | undefined]> {
  for (const [file, kind] of new Draft(path).tree(path)) {
    if (kind !== "directory") yield [file, infoAt(file)];
  }
}

/** A stamp without `ctime`, which the commit's own rename changes. */
function movableStampOf({ ino, size, mtime }: Deno.FileInfo): string {
  return `${ino}:${size}:${mtime?.getTime()}`;
}
