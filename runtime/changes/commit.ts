import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { Draft } from "../core/files/draft.ts";
import { renameWhenFree } from "../core/files/held_files.ts";
import { absoluteOf, parentOf } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { HAS_SIGNALS } from "../core/platform.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { lockFile, lockFolder } from "../state/file_lock.ts";
import { makePrivateFolder, removeIfThere } from "../state/private_file.ts";
import { applyPlan, checkDisplaced, ExpectedFiles, unshareBackups } from "./apply_plan.ts";
import type { PendingChanges } from "./change_set.ts";
import {
  type Author,
  COMMAND_VERSION,
  type Journal,
  JOURNAL_VERSION,
  type JournalEntry,
  type Step,
} from "./journal.ts";
import { copyTree, type Plan, prepare, scratchFor, writeDurably } from "./plan.ts";
import { recover } from "./recover.ts";
import { evenIfReadOnly } from "./renames.ts";

export interface CommitOptions {
  journal: Journal;
  author: Author;
  signal?: AbortSignal;
  /** Gets a message for the user, such as that an earlier commit had to be rolled back. */
  notify(line: string): void;
}

interface Prepared {
  plan: Plan;
  steps: Step[];
  bytes: number;
}

/** How many of a rollback's remarks go into the error message. `notify` gets all of them. */
const REMARKS_IN_ERROR = 5;

/** Makes all of a call's changes or none, and gives the journal entry's id, unless there was nothing left to do. */
export async function commit(changes: PendingChanges, options: CommitOptions): Promise<number | undefined> {
  const { journal, signal, notify } = options;
  using _lock = await lockForCommit(journal, changes.paths, signal);
  recover(journal).forEach(notify);
  await using signals = new AsyncDisposableStack();
  let id: number | undefined;
  try {
    const ready = await prepareCommit(changes, options);
    // A single rename is atomic, so it needs no protection from signals.
    if (ready && ready.plan.renames.length > 1) signals.use(holdSignals());
    id = ready && await applyCommit(changes, ready, options);
  } catch (error) {
    throw rollBackAfter(error, options);
  }
  try {
    // These files are in the workspace now, and must not keep a second name in the state folder.
    const moved = changes.reversal?.reverts ? [] : changes.draft.changes;
    for (const change of moved) if (change.op === "replace") removeIfThere(change.from);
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
async function prepareCommit(
  changes: PendingChanges,
  { journal, author }: CommitOptions,
): Promise<Prepared | undefined> {
  changes.checkUnchanged();
  makePrivateFolder(journal.pending);
  const scratch = scratchFor(changes.draft, journal);
  const besideJournal = scratch === journal.pending;
  if (!besideJournal) {
    await savePlan(journal, { version: JOURNAL_VERSION, scratch, renames: [] });
    evenIfReadOnly(scratch, makePrivateFolder);
  }
  // After an undo of several entries and its redo, each of them can be undone alone, so they keep their files.
  const movesSources = besideJournal && !changes.reversal?.reverts;
  const { renames, steps, bytes } = await prepare(changes.draft, scratch, { movesSources });
  if (steps.length === 0) return undefined;
  const { command } = changes;
  const version = command ? COMMAND_VERSION : JOURNAL_VERSION;
  const plan = { version, scratch, renames };
  const { workspace } = journal;
  const entry: JournalEntry = {
    version,
    time: new Date().toISOString(),
    workspace,
    ...author,
    ...changes.reversal,
    command,
    steps,
  };
  await Promise.all([savePlan(journal, plan), writeDurably(join(journal.pending, "entry.json"), jsonBytes(entry))]);
  return { plan, steps, bytes };
}

async function applyCommit(
  changes: PendingChanges,
  { plan, steps, bytes }: Prepared,
  { journal, signal }: CommitOptions,
): Promise<number> {
  // From here to the last rename nothing is awaited.
  if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
  const expected = new ExpectedFiles();
  for (const { from, to, backup, chmod } of plan.renames) {
    if (chmod) continue;
    expected.add(from);
    if (backup) expected.add(to);
  }
  // Checking after `expected` is filled proves that it describes the files as the call saw them.
  changes.checkUnchanged();
  applyPlan(plan, expected);

  const besideJournal = plan.scratch === journal.pending;
  for (const step of besideJournal ? [] : steps) {
    if ("kept" in step) {
      await copyTree(new Draft(plan.scratch), step.kept, join(journal.pending, step.kept), { keepTimes: true });
    }
  }
  checkDisplaced(plan, expected);
  if (besideJournal) unshareBackups(plan);
  return journal.finalize(bytes);
}

/** Rolls back a commit that has failed, and gives the error for its caller. */
function rollBackAfter(error: unknown, { journal, notify }: CommitOptions): ToolError {
  let remarks: string[];
  try {
    remarks = recover(journal, { isImmediate: true });
  } catch (second) {
    return new ToolError(
      `${messageOf(error)} Rolling back failed too, and the next start tries again: ${messageOf(second)}`,
    );
  }
  remarks.forEach(notify);
  const { message, code } = commitError(error);
  const unsaid = remarks.length - REMARKS_IN_ERROR;
  const more = unsaid > 0 ? [`The same goes for ${unsaid} more.`] : [];
  return new ToolError([message, ...remarks.slice(0, REMARKS_IN_ERROR), ...more].join(" "), code);
}

async function savePlan(journal: Journal, plan: Plan): Promise<void> {
  const next = `${journal.plan}.next`;
  if (infoAt(next)) removeIfThere(next);
  await writeDurably(next, jsonBytes(plan));
  renameWhenFree(next, journal.plan);
}

function jsonBytes(value: unknown): Uint8Array {
  return new TextEncoder().encode(JSON.stringify(value));
}

function commitError(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  const { code } = error as { code?: string };
  const cause = code === "EXDEV" ? "one call cannot change files on two file systems" : messageOf(error);
  const isRefusal = ["EACCES", "EPERM", "EROFS"].includes(code ?? "");
  return new ToolError(`Nothing was changed: ${cause}.`, isRefusal ? "NOT_PERMITTED" : "FAILED");
}

/** Each lock takes a descriptor, of which a process may have as few as 256. */
const MOST_LOCKED_FOLDERS = 64;

/**
 * Keeps other toolcribs from committing to the same files. Hosts with different state folders do not share the
 * journal's lock, so the workspace folder itself is locked too, which needs no lock file. The folders of `paths` are
 * locked for the sake of hosts whose workspace contains this one, or lies within it.
 */
export async function lockForCommit(
  { folder, workspace }: Journal,
  paths: Iterable<string> = [],
  signal?: AbortSignal,
): Promise<Disposable> {
  const journalLock = await lockFile(join(folder, "commit.lock"), LIMITS.commitWaitMs, signal);
  if (!journalLock) {
    if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
    throw new ToolError(
      `Another toolcrib has been writing to ${workspace} for too long. Nothing was written.`,
      "TIMEOUT",
    );
  }
  const held = new DisposableStack();
  held.use(journalLock);

  // Every host locks in sorted order, so that no two wait for each other.
  const folders = [...new Set(["", ...Array.from(paths, parentOf)])].sort().slice(0, MOST_LOCKED_FOLDERS);
  // Any program can hold a folder's lock for ever, so after the deadline the commit relies on its conflict checks
  // alone.
  const deadline = performance.now() + LIMITS.turnMs;
  for (const path of folders) {
    held.use(await lockFolder(absoluteOf(workspace, path), deadline - performance.now(), signal));
  }
  return held;
}

const STOP_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;
/** The same three, as bits of the kernel's signal masks. */
const STOP_MASK = 0x4003;
type StopSignal = typeof STOP_SIGNALS[number];

const LONGEST_DELIVERY_MS = 1_000;

/**
 * Delays the signals that could end the process between two renames. One that arrives is sent again on disposal. Deno
 * does not say whether `Deno.addSignalListener` has other listeners, so those get it twice.
 */
export function holdSignals(): AsyncDisposable {
  let received: StopSignal | undefined;
  const listeners = signalsToHold().map((signal) => ({ signal, listener: () => void (received ??= signal) }));
  for (const { signal, listener } of listeners) Deno.addSignalListener(signal, listener);
  return {
    async [Symbol.asyncDispose]() {
      if (listeners.length > 0) await untilDelivered();
      for (const { signal, listener } of listeners) Deno.removeSignalListener(signal, listener);
      if (received) Deno.kill(Deno.pid, received);
    },
  };
}

/** A signal that has a listener need not be delayed, since no listener can run between the synchronous renames. */
function signalsToHold(): StopSignal[] {
  return mayIgnoreStopSignal() ? [] : STOP_SIGNALS.filter((signal) => process.listenerCount(signal) === 0);
}

/**
 * Deno's first listener of any kind makes all three fatal, which would defeat nohup. Only Linux tells what is ignored.
 */
function mayIgnoreStopSignal(): boolean {
  if (!HAS_SIGNALS) return true;
  try {
    const [, digits] = /^SigIgn:\s*(\w+)/m.exec(Deno.readTextFileSync("/proc/self/status"))!;
    return (Number.parseInt(digits.slice(-4), 16) & STOP_MASK) !== 0;
  } catch {
    return true;
  }
}

/** Deno drops a signal whose listener is removed before delivery. This sends SIGURG after it, and waits for that. */
async function untilDelivered(): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, LONGEST_DELIVERY_MS);
  Deno.addSignalListener("SIGURG", resolve);
  Deno.kill(Deno.pid, "SIGURG");
  await promise;
  Deno.removeSignalListener("SIGURG", resolve);
  clearTimeout(timer);
}
