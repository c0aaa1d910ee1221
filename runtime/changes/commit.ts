import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { Draft } from "../core/files/draft.ts";
import { absoluteOf, parentOf } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { lockFile, lockFolder } from "../state/file_lock.ts";
import { makePrivateFolder, removeIfThere } from "../state/private_file.ts";
import { applyPlan, checkDisplaced, ExpectedFiles, unshareBackups } from "./apply_plan.ts";
import type { ChangeSet } from "./change_set.ts";
import { type Author, type Journal, JOURNAL_VERSION, type JournalEntry, type Step } from "./journal.ts";
import { copyTree, type Plan, prepare, scratchFor, writeDurably } from "./plan.ts";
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
  applyPlan(plan, expected);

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

/** Each lock takes a descriptor, of which a process may have as few as 256. */
const MOST_LOCKED_FOLDERS = 64;

/**
 * Keeps other toolcribs from committing to the same files. Hosts with different state folders share only the workspace,
 * so its folder is locked itself, which leaves nothing in it. So are the folders of `paths`, which a host with a
 * workspace around or within this one locks too.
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
  // Any program can lock a folder, and for good. After the wait, another host's commit is met as an editor's save is.
  const deadline = performance.now() + LIMITS.turnMs;
  for (const path of folders) {
    held.use(await lockFolder(absoluteOf(workspace, path), deadline - performance.now(), signal));
  }
  return held;
}

// A signal that nothing listens for ends the process at once, which could be between two renames of a commit.

const STOP_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;
/** The same three, as bits of the kernel's signal masks. */
const STOP_MASK = 0x4003;
type StopSignal = typeof STOP_SIGNALS[number];

const LONGEST_DELIVERY_MS = 1_000;

/**
 * Puts off the signals that could end the process. One that arrives is sent again when the hold is disposed of. Deno
 * does not say whether `Deno.addSignalListener` has other listeners, so those hear it twice.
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

/** A signal that has a listener needs no hold, since a listener cannot run among the renames. */
function signalsToHold(): StopSignal[] {
  return mayIgnoreStopSignal() ? [] : STOP_SIGNALS.filter((signal) => process.listenerCount(signal) === 0);
}

/** Deno's first listener of any kind makes all three fatal, which would defeat nohup. Only Linux tells what is ignored. */
function mayIgnoreStopSignal(): boolean {
  try {
    const [, digits] = /^SigIgn:\s*(\w+)/m.exec(Deno.readTextFileSync("/proc/self/status"))!;
    return (Number.parseInt(digits.slice(-4), 16) & STOP_MASK) !== 0;
  } catch {
    return true;
  }
}

/** Deno drops a signal whose listener goes before it is delivered. So this sends a harmless one after it, and waits. */
async function untilDelivered(): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, LONGEST_DELIVERY_MS);
  Deno.addSignalListener("SIGURG", resolve);
  Deno.kill(Deno.pid, "SIGURG");
  await promise;
  Deno.removeSignalListener("SIGURG", resolve);
  clearTimeout(timer);
}
