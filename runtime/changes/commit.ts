import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { Draft } from "../core/files/draft.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { makePrivateFolder, removeIfThere } from "../state/private_file.ts";
import { carryOut, checkDisplaced, unshareBackups } from "./carry_out.ts";
import type { ChangeSet } from "./change_set.ts";
import { copyTree, writeDurably } from "./copy_tree.ts";
import { ExpectedFiles } from "./expected_files.ts";
import { holdSignals } from "./hold_signals.ts";
import { type Author, type Journal, JOURNAL_VERSION, type JournalEntry, type Step } from "./journal.ts";
import { lockForCommit } from "./locks.ts";
import { type Plan, prepare, scratchFor } from "./plan.ts";
import { recover } from "./recover.ts";

export interface Committing {
  journal: Journal;
  author: Author;
  signal?: AbortSignal;
  /** Hears of an earlier commit that had to be rolled back. */
  notify(line: string): void;
}

interface Ready {
  plan: Plan;
  steps: Step[];
  bytes: number;
}

/** The most sentences on other programs' saves that an error message holds. The user is told of all. */
const REMARKS_IN_ERROR = 5;

/** Makes all of a call's changes or none, and gives the journal entry's id, unless there was nothing left to do. */
export async function commit(changes: ChangeSet, committing: Committing): Promise<number | undefined> {
  const { journal, signal, notify } = committing;
  using _lock = await lockForCommit(journal, changes.paths, signal);
  recover(journal).forEach(notify);
  await using signals = new AsyncDisposableStack();
  let id: number | undefined;
  try {
    const ready = await makeReady(changes, committing);
    // One rename is all or none by itself.
    if (ready && ready.plan.renames.length > 1) signals.use(holdSignals());
    id = ready && await finish(changes, ready, committing);
  } catch (error) {
    throw rolledBack(error, committing);
  }
  try {
    [...recover(journal), ...journal.prune()].forEach(notify);
  } catch (error) {
    notify(`The undo journal in ${journal.folder} could not be tidied: ${messageOf(error)}`);
  }
  return id;
}

/** Rolls back a commit whose process died, if there is one. */
export async function recoverAtStart(journal: Journal): Promise<string[]> {
  using _lock = await lockForCommit(journal);
  return recover(journal);
}

/** Writes the new content, the plan and the journal's entry, and changes nothing in the workspace. */
async function makeReady(changes: ChangeSet, { journal, author }: Committing): Promise<Ready | undefined> {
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
  return { plan, steps, bytes };
}

async function finish(
  changes: ChangeSet,
  { plan, steps, bytes }: Ready,
  { journal, signal }: Committing,
): Promise<number> {
  // From here to the last rename nothing is awaited.
  if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
  const expected = new ExpectedFiles();
  for (const { from, to, backup } of plan.renames) {
    expected.add(from);
    if (backup) expected.add(to);
  }
  // This comes second, and so shows that what is expected is also what the call saw.
  changes.checkUnchanged();
  carryOut(plan, expected);

  const besideJournal = plan.scratch === journal.pending;
  for (const step of besideJournal ? [] : steps) {
    if ("kept" in step) {
      await copyTree(new Draft(plan.scratch), step.kept, join(journal.pending, step.kept), { keepTimes: true });
    }
  }
  checkDisplaced(plan, expected);
  if (besideJournal) unshareBackups(plan);
  return journal.file(bytes);
}

/** Rolls back a commit that has failed, and gives the error for its caller. */
function rolledBack(error: unknown, { journal, notify }: Committing): ToolError {
  let remarks: string[];
  try {
    remarks = recover(journal, { isImmediate: true });
  } catch (second) {
    return new ToolError(
      `${messageOf(error)} Rolling back failed too, and the next start tries again: ${messageOf(second)}`,
    );
  }
  remarks.forEach(notify);
  const { message, code } = explained(error);
  const unsaid = remarks.length - REMARKS_IN_ERROR;
  const more = unsaid > 0 ? [`The same goes for ${unsaid} more.`] : [];
  return new ToolError([message, ...remarks.slice(0, REMARKS_IN_ERROR), ...more].join(" "), code);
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
