import { join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import { Draft } from "../shared/files/draft.ts";
import { lockFile } from "../shared/file_lock.ts";
import { LIMITS } from "../shared/limits.ts";
import { makePrivateFolder, removeIfThere } from "../shared/private_file.ts";
import { messageOf, ToolError } from "../shared/result.ts";
import { carryOut } from "./carry_out.ts";
import type { ChangeSet } from "./change_set.ts";
import { copyTree, writeDurably } from "./copy_tree.ts";
import { type Author, type Journal, JOURNAL_VERSION, type JournalEntry } from "./journal.ts";
import { type Plan, prepare, scratchFor } from "./plan.ts";
import { recover } from "./recover.ts";

export interface Committing {
  journal: Journal;
  author: Author;
  signal?: AbortSignal;
  /** Hears of an earlier commit that had to be rolled back. */
  notify(line: string): void;
}

/** Makes all of a call's changes or none, and gives the journal entry's id, unless there was nothing left to do. */
export async function commit(changes: ChangeSet, committing: Committing): Promise<number | undefined> {
  const { journal, signal, notify } = committing;
  using _lock = await lockFor(journal, signal);
  (await recover(journal)).forEach(notify);
  let id: number | undefined;
  try {
    id = await attempt(changes, committing);
  } catch (error) {
    const [, ...remarks] = await recover(journal).catch((second) => {
      throw new ToolError(
        `${messageOf(error)} Rolling back failed too, and the next start tries again: ${messageOf(second)}`,
      );
    });
    remarks.forEach(notify);
    throw explained(error);
  }
  try {
    await recover(journal);
    journal.prune();
  } catch (error) {
    notify(`The undo journal in ${journal.folder} could not be tidied: ${messageOf(error)}`);
  }
  return id;
}

/** Rolls back a commit whose process died, if there is one. */
export async function recoverAtStart(journal: Journal): Promise<string[]> {
  using _lock = await lockFor(journal);
  return await recover(journal);
}

async function attempt(changes: ChangeSet, { journal, author, signal }: Committing): Promise<number | undefined> {
  changes.checkUnchanged();
  makePrivateFolder(journal.pending);
  const scratch = scratchFor(changes.draft, journal);
  const besideJournal = scratch === journal.pending;
  if (!besideJournal) {
    await savePlan(journal, { version: JOURNAL_VERSION, scratch, renames: [] });
    makePrivateFolder(scratch);
  }
  const { renames, steps, bytes } = await prepare(changes.draft, scratch, { besideJournal });
  if (steps.length === 0) return undefined;
  const plan = { version: JOURNAL_VERSION, scratch, renames };
  const { workspace } = journal;
  const entry: JournalEntry = {
    version: JOURNAL_VERSION,
    time: new Date().toISOString(),
    workspace,
    ...author,
    ...changes.reversal,
    steps,
  };
  await Promise.all([savePlan(journal, plan), writeDurably(join(journal.pending, "entry.json"), jsonBytes(entry))]);

  // From this check to the last rename nothing is awaited.
  if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
  changes.checkUnchanged();
  carryOut(plan);

  for (const step of besideJournal ? [] : steps) {
    if ("kept" in step) {
      await copyTree(new Draft(scratch), step.kept, join(journal.pending, step.kept), { keepTimes: true });
    }
  }
  return journal.file(bytes);
}

async function lockFor({ folder, workspace }: Journal, signal?: AbortSignal): Promise<Disposable> {
  const lock = await lockFile(join(folder, "commit.lock"), LIMITS.commitWaitMs, signal);
  if (lock) return lock;
  if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
  throw new ToolError(
    `Another toolcrib has been writing to ${workspace} for too long. Nothing was written.`,
    "TIMEOUT",
  );
}

async function savePlan(journal: Journal, plan: Plan): Promise<void> {
  const next = `${journal.plan}.next`;
  if (infoAt(next)) removeIfThere(next);
  await writeDurably(next, jsonBytes(plan));
  Deno.renameSync(next, journal.plan);
}

function jsonBytes(value: unknown): Uint8Array {
  return new TextEncoder().encode(JSON.stringify(value));
}

function explained(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  const { code } = error as { code?: string };
  const cause = code === "EXDEV" ? "one call cannot change files on two file systems" : messageOf(error);
  const isRefusal = ["EACCES", "EPERM", "EROFS"].includes(code ?? "");
  return new ToolError(`Nothing was changed: ${cause}.`, isRefusal ? "NOT_PERMITTED" : "FAILED");
}
