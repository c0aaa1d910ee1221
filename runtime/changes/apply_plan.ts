// Applies a plan without losing what another program writes meanwhile. A check before a rename leaves a moment in which
// a write can still land, so each replaced or removed file is checked again once it is out of the workspace.
import { dirname } from "node:path";
import { infoAt, isSettling } from "../core/files/disk.ts";
import { Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { checkNotHeld, renameWhenFree } from "../core/files/held_files.ts";
import { checksumOf, LARGEST_SUMMED } from "../core/files/version.ts";
import { HAS_MODES } from "../core/platform.ts";
import { ToolError } from "../core/result.ts";
import { copyCreationTime } from "./creation_time.ts";
import { exchange, isOpenForWriting } from "./linux_calls.ts";
import type { Plan, Rename } from "./plan.ts";
import { attempt, markProgress, renameIfFree, setFolderMode } from "./renames.ts";

/** How long a commit waits, in all, for other programs to close the files that it has displaced. */
const WRITER_WAIT_MS = 500;
const WRITER_POLL_MS = 2;

/** Makes a plan's renames, none of which destroys anything. If it throws, the plan must be rolled back. */
export function applyPlan({ scratch, renames }: Plan, expected: ExpectedFiles): void {
  for (const { from, to, backup } of renames) checkNotHeld(backup ? to : from);
  for (const [index, rename] of renames.entries()) {
    const { from, to, backup, chmod } = rename;
    markProgress(scratch, index - 1, index);
    if (chmod) setFolderMode(to, chmod.after);
    else if (backup) replace(rename, backup, expected);
    else if (!renameIfFree(from, to)) throw savedMeanwhile(infoAt(from) ? to : from);
  }
}

/** Throws `CONFLICT` if another program has written to a replaced or removed file, or still has it open for writing. */
export function checkDisplaced({ scratch, renames }: Plan, expected: ExpectedFiles): void {
  const writers = new WriterWait();
  for (const { from, to, backup } of renames) {
    if (backup) {
      if (!writers.untilClosed(backup)) throw stillOpen(to);
      if (!expected.covers(backup)) throw savedMeanwhile(to);
    } else if (dirname(to) === scratch) {
      // A file that stays open, such as a server's log, can still be deleted.
      writers.untilClosed(to);
      if (!expected.covers(to)) throw savedMeanwhile(from);
    }
  }
}

/** A replaced file with hard links could still be edited through them, so the journal gets a copy of its own. */
export function unshareBackups({ renames }: Plan): void {
  for (const { backup } of renames) {
    const info = backup ? infoAt(backup) : undefined;
    if (!backup || !info || (info.nlink ?? 1) === 1) continue;
    // A file that cannot be read keeps its links.
    if (!attempt(() => Deno.copyFileSync(backup, `${backup}.copy`))) continue;
    if (info.mtime) Deno.utimeSync(`${backup}.copy`, info.atime ?? info.mtime, info.mtime);
    renameWhenFree(`${backup}.copy`, backup);
  }
}

/** The old file stays in place until the new one replaces it in one step, so no reader finds it missing. */
function replace({ to: file, from: successor, keepsMode }: Rename, backup: string, expected: ExpectedFiles): void {
  const present = infoAt(file);
  if (!present?.isFile || !expected.hasStampOf(present)) throw savedMeanwhile(file);
  copyCreationTime(present, successor);
  if (!keepsMode) copyOwnerAndMode(present, successor);

  renameWhenFree(successor, backup);
  const outcome = exchange(backup, file);
  if (outcome === "done" && expected.hasStampOf(infoAt(backup))) return;
  if (outcome !== "unavailable") throw savedMeanwhile(file);

  // This system cannot swap two files, so the old one is linked or copied to the backup first.
  renameWhenFree(backup, successor);
  if (!attempt(() => Deno.linkSync(file, backup))) {
    Deno.copyFileSync(file, backup);
    expected.add(backup);
  }
  if (!expected.hasStampOf(infoAt(file))) throw savedMeanwhile(file);
  renameWhenFree(successor, file);
}

function copyOwnerAndMode({ mode, uid, gid }: Deno.FileInfo, to: string): void {
  if (!HAS_MODES) return;
  const keptOwner = attempt(() => Deno.chownSync(to, uid, gid));
  if (!keptOwner) attempt(() => Deno.chownSync(to, null, gid));
  attempt(() => Deno.chmodSync(to, mode! & 0o7777));
}

function savedMeanwhile(path: string): ToolError {
  return new ToolError(
    `Another program changed ${path} during the commit, which was rolled back. Read it again, then repeat the call.`,
    "CONFLICT",
  );
}

function stillOpen(path: string): ToolError {
  return new ToolError(
    `Another program has ${path} open for writing, and what it writes next would be lost, so the commit was rolled ` +
      "back. Repeat the call once that program has closed the file.",
    "CONFLICT",
  );
}

/** The files that a commit may displace, as they were before its first rename. */
export class ExpectedFiles {
  /** Checksums by stamp. Within a folder, only files so new that a write might not change their stamp have one. */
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

/** Everything at or beneath `path` but folders. A file that has just gone, or whose name is not UTF-8, has no info. */
function* filesAt(path: string): Generator<[file: string, info: Deno.FileInfo | undefined]> {
  for (const [file, kind] of new Draft(path, SKIP_CLOSED).tree(path)) {
    if (kind !== "directory") yield [file, infoAt(file)];
  }
}

/** A stamp without `ctime`, which the commit's own rename changes. */
function movableStampOf({ ino, size, mtime }: Deno.FileInfo): string {
  return `${ino}:${size}:${mtime?.getTime()}`;
}
