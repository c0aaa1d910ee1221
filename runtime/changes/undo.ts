import { join, resolve } from "node:path";
import { infoAt, isRealPath } from "../core/files/disk.ts";
import { type Draft, isClosed } from "../core/files/draft.ts";
import { ancestorsOf } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { type Bounds, ChangeSet, type PendingChanges } from "./change_set.ts";
import { CommandChanges } from "./command_changes.ts";
import { hasDigest } from "./digest.ts";
import { type HistoryEntry, isUndo, type Journal, type Step, summaryOf } from "./journal.ts";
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

const CHECKPOINT_NOTE =
  "A checkpoint cannot tell a command's changes from what was saved while it ran. All that this " +
  "undo replaces or removes is kept: undo the undo to bring it back.";

/**
 * Stages the reverse of an entry: by default the latest that is neither an undo nor undone. It writes nothing, except
 * that `putBack` opens the folders that the command closed.
 */
export async function stageUndo(
  journal: Journal,
  bounds: Bounds,
  { id, principal, putBack }: { id?: string; principal?: string; putBack?: boolean },
): Promise<{ changes: PendingChanges; undone: Undone }> {
  const entry = choose(journal, id, principal);
  const reversal = { undoes: entry.id, ...isUndo(entry) && { redo: true }, ...putBack && { putBack } };
  const changes = entry.command
    ? new CommandChanges(bounds, entry.command, { reversal, wasPutBack: entry.putBack })
    : new ChangeSet(bounds, reversal);
  if (putBack) openClosedFolders(entry);
  for (const step of entry.steps.toReversed()) await reverse(step, entry, changes).catch(explainClosedFolder);
  if (changes.draft.changes.length === 0) throw conflictError(entry, entry.steps[0].path, "holds other files now");
  const undone: Undone = { id: String(entry.id), tool: entry.tool, time: entry.time, summary: summaryOf(entry) };
  if (entry.command === "checkpoint" && entry.undoes === undefined) undone.note = CHECKPOINT_NOTE;
  return { changes, undone };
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
  const what = id === undefined ? "There is no change left to undo" : `There is no change ${JSON.stringify(id)}`;
  throw new ToolError(`${what} in this workspace. "toolcrib history" lists those that are kept.`, "NOT_FOUND");
}

async function reverse(step: Step, entry: HistoryEntry, changes: ChangeSet | CommandChanges): Promise<void> {
  const { draft } = changes;
  const { path } = step;
  const makeRoomAt = (place: string) => {
    if (draft.get(place)) throw conflictError(entry, place, "exists again");
    for (const folder of ancestorsOf(place)) if (!draft.get(folder)) changes.add({ op: "mkdir", path: folder });
  };
  if (step.op === "chmod") {
    if (draft.get(path)?.kind !== "directory") return;
    return changes.add({ op: "chmod", path, before: step.to, after: step.from });
  }
  if (step.op === "move") {
    if (!draft.get(path)) throw conflictError(entry, path, "has gone");
    if (!draft.isRespelling(path, step.from)) makeRoomAt(step.from);
    return changes.add({ op: "move", from: path, path: step.from });
  }
  if (step.op === "remove") {
    // What the entry could not list, such as a name that is not UTF-8, must not keep a forbidden change in place.
    if (changes.reversal?.putBack && draft.get(path)) changes.add({ op: "move", from: path, path: besideOf(path) });
    makeRoomAt(path);
    return changes.add({ op: "copy", from: keptFile(entry, step.kept), path });
  }
  // A folder that others have put files in since simply stays.
  if (step.op === "mkdir" && (draft.get(path)?.kind !== "directory" || draft.list(path).size > 0)) return;
  changes.observe(path);
  if (!draft.get(path)) throw conflictError(entry, path, "has gone");
  if (!await hasDigest(draft, path, step.digest)) {
    const closed = entry.command && closedFolderIn(draft, path);
    throw closed
      ? unreachableError(`${JSON.stringify(closed)} is closed`)
      : conflictError(entry, path, "has been edited");
  }
  if (step.op !== "replace") return changes.add({ op: "remove", path });
  const from = keptFile(entry, step.kept);
  if (entry.command) return changes.add({ op: "replace", from, path });
  if (infoAt(from)!.size <= SHOWN_BYTES) return changes.add({ op: "write", path, data: Deno.readFileSync(from) });
  changes.add({ op: "remove", path });
  changes.add({ op: "copy", from, path });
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

function conflictError(entry: HistoryEntry, path: string, how: string): ToolError {
  return new ToolError(
    `Change ${entry.id} (${summaryOf(entry)}) was not undone: ${JSON.stringify(path)} ${how}. Undo the later ` +
      "changes first, or name another change by its id.",
    "CONFLICT",
  );
}
