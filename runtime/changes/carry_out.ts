import { dirname } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { ToolError } from "../core/result.ts";
import { type ExpectedFiles, WriterWait } from "./expected_files.ts";
import { exchange } from "./linux_calls.ts";
import type { Plan } from "./plan.ts";
import { attempt, markProgress, renameIfFree } from "./renames.ts";

/** Makes a plan's renames, none of which destroys anything. If it throws, the plan must be rolled back. */
export function carryOut({ scratch, renames }: Plan, expected: ExpectedFiles): void {
  for (const [index, { from, to, backup }] of renames.entries()) {
    markProgress(scratch, index - 1, index);
    if (backup) replace(to, from, backup, expected);
    else if (!renameIfFree(from, to)) throw savedMeanwhile(infoAt(from) ? to : from);
  }
}

/** Throws `CONFLICT` if what the renames displaced holds a save, or may yet get one. */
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

/** A replaced file with other names could be edited through them, so the journal gets a copy of its own. */
export function unshareBackups({ renames }: Plan): void {
  for (const { backup } of renames) {
    if (!backup || (infoAt(backup)?.nlink ?? 1) === 1) continue;
    Deno.copyFileSync(backup, `${backup}.copy`);
    Deno.renameSync(`${backup}.copy`, backup);
  }
}

/** The old file stays in place until the new one replaces it in one step, so no reader finds it missing. */
function replace(file: string, successor: string, backup: string, expected: ExpectedFiles): void {
  const present = infoAt(file);
  if (!present?.isFile || !expected.hasStampOf(present)) throw savedMeanwhile(file);
  copyOwnerAndMode(present, successor);

  Deno.renameSync(successor, backup);
  const outcome = exchange(backup, file);
  if (outcome === "done" && expected.hasStampOf(infoAt(backup))) return;
  if (outcome !== "unavailable") throw savedMeanwhile(file);

  Deno.renameSync(backup, successor);
  if (!attempt(() => Deno.linkSync(file, backup))) {
    Deno.copyFileSync(file, backup);
    expected.add(backup);
  }
  if (!expected.hasStampOf(infoAt(file))) throw savedMeanwhile(file);
  Deno.renameSync(successor, file);
}

function copyOwnerAndMode({ mode, uid, gid }: Deno.FileInfo, to: string): void {
  if (Deno.build.os === "windows") return;
  attempt(() => Deno.chownSync(to, uid, gid)) || attempt(() => Deno.chownSync(to, null, gid));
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
