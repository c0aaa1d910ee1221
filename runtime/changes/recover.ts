// Rolls back a commit that failed or was interrupted. Nothing here is awaited, so that no signal handler can end the
// process between two renames.
import { dirname, join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { renameWhenFree } from "../core/files/held_files.ts";
import { isObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf } from "../core/result.ts";
import { sha256 } from "../core/sha256.ts";
import { readCached, removeIfThere } from "../state/private_file.ts";
import { WriterWait } from "./apply_plan.ts";
import { hasDigestSync } from "./digest.ts";
import { COMMAND_VERSION, type Journal } from "./journal.ts";
import { exchange } from "./linux_calls.ts";
import type { Plan, Rename } from "./plan.ts";
import {
  besideOf,
  evenIfReadOnly,
  markProgress,
  progressIn,
  renameIfFree,
  restoreFolderMode,
  setFolderMode,
} from "./renames.ts";

/**
 * Cleans up after a commit, and rolls it back if it is unfinished: because its process died or, with `isImmediate`,
 * because it has just failed. Gives remarks for the user. The caller must hold the commit lock.
 */
export function recover(journal: Journal, { isImmediate = false } = {}): string[] {
  const remarks: string[] = [];
  if (infoAt(journal.plan)) {
    const plan = readCached(journal.plan);
    if (isObject(plan) && Number(plan.version) > COMMAND_VERSION) {
      throw new Error(
        `A later toolcrib left a change to ${journal.workspace} unfinished. Start that one to settle it.`,
      );
    }
    remarks.push(...isPlan(plan) ? cleanUpPlan(journal, plan, isImmediate) : [setAside(journal)]);
  }
  removeIfThere(journal.pending);
  removeIfThere(journal.plan);
  return remarks;
}

function cleanUpPlan(journal: Journal, plan: Plan, isImmediate: boolean): string[] {
  const isUnfinished = infoAt(journal.pending) !== undefined && plan.renames.length > 0;
  const remarks = isUnfinished ? rollBack(plan, { isImmediate }) : [];
  if (isUnfinished && !isImmediate) {
    remarks.unshift(`A change to ${journal.workspace} was interrupted, and has been rolled back.`);
  }
  try {
    evenIfReadOnly(plan.scratch, removeIfThere);
  } catch (error) {
    // A deleted tree can hold another user's folder, which must not block every later commit.
    remarks.push(`${plan.scratch} is no longer needed, but could not be removed: ${messageOf(error)}`);
  }
  return remarks;
}

function setAside({ folder, pending, workspace }: Journal): string {
  const aside = join(folder, `damaged-${Date.now()}`);
  if (infoAt(pending)) Deno.renameSync(pending, aside);
  return `A change to ${workspace} was interrupted, and its plan is damaged. Any files that it displaced are in ${aside}.`;
}

function isPlan(value: unknown): value is Plan {
  return isObject(value) && typeof value.scratch === "string" && Array.isArray(value.renames);
}

interface Rollback {
  scratch: string;
  writers: WriterWait;
  /** The commit has failed just now, so no person has had time to build on its content. */
  isImmediate: boolean;
}

/** Reverses the renames of a plan that were made. Gives a sentence for each later edit that was in the way. */
function rollBack({ scratch, renames }: Plan, { isImmediate }: { isImmediate: boolean }): string[] {
  const rollback = { scratch, writers: new WriterWait(), isImmediate };
  const remarks: string[] = [];
  for (let index = progressIn(scratch); index >= 0; index--) {
    const remark = reverseRename(renames[index], rollback);
    if (remark) remarks.push(remark);
    markProgress(scratch, index, index - 1);
  }
  return remarks;
}

function reverseRename(rename: Rename, rollback: Rollback): string | undefined {
  const { from, to, backup, digest, folderMode, chmod } = rename;
  if (chmod) return void setFolderMode(to, chmod.before);
  if (folderMode !== undefined) {
    restoreFolderMode(from, folderMode);
    restoreFolderMode(to, folderMode);
  }
  if (backup) return reverseReplacement(rename, backup, rollback);
  if (digest !== undefined) return reverseCreation(rename, rollback);
  if (!infoAt(to) || putAt(to, from)) return;
  if (dirname(to) === rollback.scratch) return keepEarlier(to, from);
}

function reverseCreation({ from, to, digest }: Rename, { writers }: Rollback): string | undefined {
  const stays = `${to} has been edited since, and stays.`;
  if (!infoAt(from)) {
    if (!infoAt(to)) return;
    if (!hasDigestSync(to, digest!)) return stays;
    if (!putAt(to, from)) return;
  }
  writers.untilClosed(from);
  if (hasDigestSync(from, digest!)) return;
  return putAt(from, to) ? stays : keepEarlier(from, to);
}

function reverseReplacement(rename: Rename, backup: string, rollback: Rollback): string | undefined {
  const { from, to, digest, inode } = rename;
  const held = infoAt(backup);
  if (infoAt(from) || !held) return;
  // Before the exchange, and again once that is reversed, it is the new file that has the backup's name.
  const holdsNewFile = inode === undefined ? hasDigestSync(backup, digest!) : held.ino === inode;
  if (holdsNewFile) return hasDigestSync(backup, digest!) ? undefined : keepEarlier(backup, to);

  const { isImmediate, writers } = rollback;
  const canReverse = hasDigestSync(to, digest!) || (isImmediate && appendedTo(to, rename, backup) !== undefined);
  if (!canReverse) return keepEarlier(backup, to);
  const outcome = exchange(backup, to);
  if (outcome === "blocked") return keepEarlier(backup, to);
  if (outcome === "unavailable") {
    if (!hasDigestSync(to, digest!)) return keepEarlier(backup, to);
    return void renameWhenFree(backup, to);
  }

  // The new file is out of the workspace now, and is dropped only if no other program has written to it.
  const isClosed = writers.untilClosed(backup);
  if (isClosed && hasDigestSync(backup, digest!)) return;
  const appended = isClosed && isImmediate && appendedTo(backup, rename, to);
  if (appended) return void Deno.writeFileSync(to, appended, { append: true });
  exchange(backup, to);
  return keepEarlier(backup, to);
}

/** What another program has appended to the new content in `file`, if it did no more than that. */
function appendedTo(file: string, { digest, inode, size }: Rename, earlierFile: string): Uint8Array | undefined {
  if (size === undefined || infoAt(file)?.ino !== inode) return undefined;
  const [content, earlier] = [smallContentOf(file), smallContentOf(earlierFile)];
  const startsAsNew = (bytes: Uint8Array) => sha256(bytes.subarray(0, size)) === digest;
  // If the earlier content starts the same way, an editor's save of that would pass for an append.
  if (!content || !earlier || !startsAsNew(content) || startsAsNew(earlier)) return undefined;
  return content.subarray(size);
}

function smallContentOf(file: string): Uint8Array | undefined {
  try {
    const info = Deno.lstatSync(file);
    return info.isFile && info.size <= LIMITS.wholeFileBytes ? Deno.readFileSync(file) : undefined;
  } catch {
    // An editor can take the file away at any moment.
    return undefined;
  }
}

/** Moves an earlier version of `path` next to it, because another program has since written to `path` itself. */
function keepEarlier(version: string, path: string): string {
  const beside = besideOf(path);
  if (!putAt(version, beside)) throw new Error(`${version} could not be moved to ${beside}.`);
  return `${path} has been edited since, and stays; its earlier content is in ${beside}.`;
}

function putAt(from: string, to: string): boolean {
  Deno.mkdirSync(dirname(to), { recursive: true });
  return renameIfFree(from, to);
}
