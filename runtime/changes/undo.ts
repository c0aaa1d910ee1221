import { join, resolve } from "node:path";
import { infoAt, isRealPath } from "../core/files/disk.ts";
import { type Change, type Draft, isClosed } from "../core/files/draft.ts";
import { ancestorsOf } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { counted } from "../core/wording.ts";
import { type Bounds, ChangeSet, type PendingChanges } from "./change_set.ts";
import { CommandChanges } from "./command_changes.ts";
import { hasDigest } from "./digest.ts";
import { type HistoryEntry, isUndo, type Journal, type Step, summaryOf, withoutUndonePairs } from "./journal.ts";
import { NetChanges, type Staging } from "./net_changes.ts";
import { besideOf, setFolderMode } from "./renames.ts";

/** Up to this size an earlier version is read back, so that the prompt can show it as a diff. */
const SHOWN_BYTES = 16 * 2 ** 20;

export interface Undone {
  id: string;
  tool: string;
  time: string;
  summary: string;
  note?: string;
}

interface Reversing {
  conflict(path: string, how: string): ToolError;
  putBack?: boolean;
}

const RANGE = /^(\d+)\.\.(\d*)$/;

const CHECKPOINT_NOTE =
  "A checkpoint cannot tell a command's changes from what was saved while it ran. All that this " +
  "undo replaces or removes is kept: undo the undo to bring it back.";

/**
 * Stages the reverse of an entry: by default the latest that is neither an undo nor undone. The id `12..` stands for
 * entry 12 and all later ones, and `12..15` does too, provided that 15 is the latest. It writes nothing, except that
 * `putBack` opens the folders that the command closed.
 */
export async function stageUndo(
  journal: Journal,
  bounds: Bounds,
  { id, principal, putBack }: { id?: string; principal?: string; putBack?: boolean },
): Promise<{ changes: PendingChanges; undone: Undone }> {
  const [, first, last] = RANGE.exec(id ?? "") ?? [];
  const entries = first ? chooseRange(journal, first, last, principal) : [choose(journal, id, principal)];
  if (entries.length > 1) return await stageSeveral(entries, bounds);
  const [entry] = entries;
  const reversal = { undoes: entry.id, ...isUndo(entry) && { redo: true }, ...putBack && { putBack } };
  const changes = entry.command
    ? new CommandChanges(bounds, entry.command, { reversal, wasPutBack: entry.putBack })
    : new ChangeSet(bounds, reversal);
  if (putBack) openClosedFolders(entry);
  const conflict = conflictIn(entry, first !== undefined);
  await reverseEntry(entry, stagingOf(changes), { conflict, putBack });
  if (changes.draft.changes.length === 0) throw conflict(entry.steps[0].path, "holds other files now");
  const undone: Undone = { id: String(entry.id), tool: entry.tool, time: entry.time, summary: summaryOf(entry) };
  if (entry.command === "checkpoint" && entry.undoes === undefined) undone.note = CHECKPOINT_NOTE;
  return { changes, undone };
}

/** `entries` come newest first. */
async function stageSeveral(
  entries: HistoryEntry[],
  bounds: Bounds,
): Promise<{ changes: PendingChanges; undone: Undone }> {
  const reversal = { reverts: entries.map(({ id }) => id) };
  const command = entries.find(({ command }) => command)?.command;
  const wasPutBack = entries.some(({ putBack }) => putBack);
  const changes = command
    ? new CommandChanges(bounds, command, { reversal, wasPutBack })
    : new ChangeSet(bounds, reversal);
  const net = new NetChanges(stagingOf(changes));
  for (const entry of entries) {
    // A command's changes may reach protected files. A tool's must not come to, by being undone together with one.
    for (const { path } of entry.command ? [] : entry.steps) bounds.protection.check(path, "change");
    await reverseEntry(entry, net, { conflict: conflictIn(entry, true) });
  }
  net.finish();
  const { id, tool, time } = entries.at(-1)!;
  if (changes.draft.changes.length === 0) throw nothingLeft(String(id));
  const undone: Undone = { id: `${id}..${entries[0].id}`, tool, time, summary: counted(entries.length, "change") };
  if (entries.some(({ command }) => command === "checkpoint")) undone.note = CHECKPOINT_NOTE;
  return { changes, undone };
}

/** A tool's changes have no "replace", so there an earlier version comes back as a write. */
function stagingOf(changes: ChangeSet | CommandChanges): Staging {
  if (changes instanceof CommandChanges) return changes;
  const add = (change: Change) => {
    if (change.op !== "replace") return changes.add(change);
    const { from, path } = change;
    if (infoAt(from)!.size <= SHOWN_BYTES) return changes.add({ op: "write", path, data: Deno.readFileSync(from) });
    changes.add({ op: "remove", path });
    changes.add({ op: "copy", from, path });
  };
  return { draft: changes.draft, observe: (path) => changes.observe(path), add };
}

/** A command could otherwise keep a change by `chmod 000` on its folder. The undo then sets each folder's mode. */
function openClosedFolders({ workspace, steps }: HistoryEntry): void {
  for (const step of steps.toReversed()) {
    if (step.op !== "chmod") return;
    const folder = resolve(workspace, step.path);
    if (isRealPath(folder)) setFolderMode(folder, step.from);
  }
}

function choose(journal: Journal, id: string | undefined, principal: string | undefined): HistoryEntry {
  for (const entry of journal.history()) {
    if (principal !== undefined && entry.principal !== principal) continue;
    const isWanted = id === undefined ? !entry.undone && !isUndo(entry) : String(entry.id) === id;
    if (!isWanted) continue;
    if (entry.undone) throw new ToolError(`Change ${id} has been undone already.`, "CONFLICT");
    if (entry.steps.length > 0) return entry;
    throw new ToolError(`The journal's record of change ${entry.id} cannot be read. Name an earlier change by its id.`);
  }
  throw notKept(id);
}

/** The entries whose reverse takes the workspace back to before `first`, newest first. */
function chooseRange(journal: Journal, first: string, last: string, principal: string | undefined): HistoryEntry[] {
  const all = journal.since(first).filter((entry) => principal === undefined || entry.principal === principal);
  if (String(all.at(-1)?.id) !== first) throw notKept(first);
  if (last !== "" && String(all[0].id) !== last) {
    throw new ToolError(
      `Nothing was undone, since the latest change is ${all[0].id} now, and not ${last}.`,
      "CONFLICT",
    );
  }
  const entries = withoutUndonePairs(all);
  const unreadable = entries.find(({ steps }) => steps.length === 0);
  if (unreadable) {
    throw new ToolError(`Nothing was undone, since the record of change ${unreadable.id} cannot be read.`);
  }
  if (entries.length === 0) throw nothingLeft(first);
  return entries;
}

function nothingLeft(first: string): ToolError {
  return new ToolError(`There is nothing to undo: the changes since ${first} cancel each other out.`, "CONFLICT");
}

function notKept(id: string | undefined): ToolError {
  const what = id === undefined ? "There is no change left to undo" : `There is no change ${JSON.stringify(id)}`;
  return new ToolError(`${what} in this workspace. "toolcrib history" lists those that are kept.`, "NOT_FOUND");
}

async function reverseEntry(entry: HistoryEntry, changes: Staging, options: Reversing): Promise<void> {
  for (const step of entry.steps.toReversed()) await reverse(step, entry, changes, options).catch(explainClosedFolder);
}

async function reverse(
  step: Step,
  entry: HistoryEntry,
  changes: Staging,
  { conflict, putBack }: Reversing,
): Promise<void> {
  const { draft } = changes;
  const { path } = step;
  const makeRoomAt = (place: string) => {
    if (draft.get(place)) throw conflict(place, "exists again");
    for (const folder of ancestorsOf(place)) if (!draft.get(folder)) changes.add({ op: "mkdir", path: folder });
  };
  if (step.op === "chmod") {
    if (draft.get(path)?.kind !== "directory") return;
    return changes.add({ op: "chmod", path, before: step.to, after: step.from });
  }
  if (step.op === "move") {
    if (!draft.get(path)) throw conflict(path, "has gone");
    if (!draft.isRespelling(path, step.from)) makeRoomAt(step.from);
    return changes.add({ op: "move", from: path, path: step.from });
  }
  if (step.op === "remove") {
    // What the entry could not list, such as a name that is not UTF-8, must not keep a forbidden change in place.
    if (putBack && draft.get(path)) changes.add({ op: "move", from: path, path: besideOf(path) });
    makeRoomAt(path);
    return changes.add({ op: "copy", from: keptFile(entry, step.kept), path });
  }
  // A folder that others have put files in since simply stays.
  if (step.op === "mkdir" && (draft.get(path)?.kind !== "directory" || draft.list(path).size > 0)) return;
  changes.observe(path);
  if (!draft.get(path)) throw conflict(path, "has gone");
  if (!await hasDigest(draft, path, step.digest)) {
    const closed = entry.command && closedFolderIn(draft, path);
    throw closed ? unreachableError(`${JSON.stringify(closed)} is closed`) : conflict(path, "has been edited");
  }
  if (step.op !== "replace") return changes.add({ op: "remove", path });
  changes.add({ op: "replace", from: keptFile(entry, step.kept), path });
}

/** A digest leaves out what is in such a folder. */
function closedFolderIn(draft: Draft, path: string): string | undefined {
  return draft.tree(path).find(([inner, kind]) => {
    const entry = kind === "directory" ? draft.get(inner) : undefined;
    return entry && "info" in entry && isClosed(entry.info.mode!);
  })?.[0];
}

function explainClosedFolder(error: unknown): never {
  throw error instanceof Deno.errors.PermissionDenied ? unreachableError(error.message) : error;
}

function unreachableError(cause: string): ToolError {
  const advice = 'Make its folder readable, as with "chmod u+rx", and undo again.';
  return new ToolError(`Nothing was undone, since a file cannot be reached (${cause}). ${advice}`, "NOT_PERMITTED");
}

function keptFile({ folder, id }: HistoryEntry, name: string): string {
  if (infoAt(join(folder, name))) return join(folder, name);
  throw new ToolError(`The journal has lost a file that it kept for change ${id}, so nothing was undone.`, "NOT_FOUND");
}

function conflictIn(entry: HistoryEntry, isInRange: boolean): Reversing["conflict"] {
  return (path, how) => {
    const change = `${entry.id} (${summaryOf(entry)})`;
    const message = isInRange
      ? `Nothing was undone: ${JSON.stringify(path)} ${how} since change ${change}, and the history does not have ` +
        "that edit. Start from a later change, or undo the others one by one."
      : `Change ${change} was not undone: ${JSON.stringify(path)} ${how}. Undo the later changes first, or name ` +
        "another change by its id.";
    return new ToolError(message, "CONFLICT");
  };
}
