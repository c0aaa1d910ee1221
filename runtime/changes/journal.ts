import { basename, join } from "node:path";
import { infoAt, isMissing, stampOf } from "../core/files/disk.ts";
import { renameWhenFree } from "../core/files/held_files.ts";
import { isInGitFolder } from "../core/files/relative_path.ts";
import { isObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { readCached, removeIfThere } from "../state/private_file.ts";

/** The version of an entry that a tool staged. */
export const JOURNAL_VERSION = 1;
/** The version of a command's entry, and of its undo. It adds `chmod`, and its kept files have their modes and times. */
export const COMMAND_VERSION = 2;
/** Starts the name of an entry that has left the history, and is being removed. */
const DROPPED = "dropped-";
const ENTRY_NAME = /^(\d+)-(\d+)-(\d+)$/;

/** One change as it was made. `digest` is of the new content at `path`; `kept` names the backup of the old content. */
export type Step =
  | { op: "create" | "mkdir"; path: string; digest: string }
  | { op: "replace"; path: string; digest: string; kept: string }
  | { op: "remove"; path: string; kept: string }
  | { op: "move"; path: string; from: string }
  /** The permissions of a folder. A file's are changed by replacing it. */
  | { op: "chmod"; path: string; from: number; to: number };

/** How a command's changes were captured. */
export type Mechanism = "overlay" | "checkpoint";

export interface Author {
  tool: string;
  /** The name of a remote caller's token. Each token has its own history. */
  principal?: string;
}

export interface JournalEntry extends Author {
  version: number;
  time: string;
  workspace: string;
  /** The id of the entry that this one undoes. */
  undoes?: number;
  /** For an undo of several entries at once: their ids, newest first. It leaves their kept files in the journal. */
  reverts?: number[];
  /** The entry that it undoes was itself an undo. */
  redo?: boolean;
  /** Set for a command's changes, and for their undo. A path may then start with "../", for a git folder outside. */
  command?: Mechanism;
  /** It took back what a command was not allowed to do, so undoing it needs a person's yes. */
  putBack?: boolean;
  steps: Step[];
}

export interface EntryFolder {
  id: number;
  folder: string;
  at: number;
  bytes: number;
}

export interface HistoryEntry extends JournalEntry, EntryFolder {
  /** It cannot be undone again. After a redo, it is the redo that can be. */
  undone: boolean;
  /** The entry that takes it back. Absent while it is in force, as it is again after a redo. */
  undoneBy?: number;
}

/** One workspace's commits: a folder each, named `ID-TIME-BYTES`, with `entry.json` and the files that it displaced. */
export class Journal {
  readonly folder: string;
  /** The commit under way. A commit is final once this folder is renamed. */
  readonly pending: string;
  /** This file exists from before the workspace is changed until the commit has been cleaned up. */
  readonly plan: string;

  constructor(home: HomeFolders, readonly workspace: string) {
    this.folder = join(home.state, "journal", idOf(workspace));
    this.pending = join(this.folder, "pending");
    this.plan = join(this.folder, "plan.json");
  }

  /** Newest first. An entry that is damaged, or from a later toolcrib, is given with no steps. */
  *history(): Generator<HistoryEntry> {
    const undone = new Set<number | undefined>();
    const undoneBy = new Map<number, number>();
    for (const entryFolder of entryFoldersIn(this.folder)) {
      const { id } = entryFolder;
      const stored = readCached(join(entryFolder.folder, "entry.json"));
      const entry = isEntry(stored) ? stored : unreadableEntry(this.workspace, entryFolder.at);
      undone.add(entry.undoes);
      const takenBack = undoneBy.has(id) ? [] : entry.reverts ?? [entry.undoes ?? []].flat();
      for (const earlier of takenBack) if (!undoneBy.has(earlier)) undoneBy.set(earlier, id);
      yield { ...entry, ...entryFolder, undone: undone.has(id) || undoneBy.has(id), undoneBy: undoneBy.get(id) };
    }
  }

  /** The entry `id` and all later ones, newest first. There are none if that entry is not kept. */
  since(id: string): HistoryEntry[] {
    const entries: HistoryEntry[] = [];
    for (const entry of this.history()) {
      if (entry.id < Number(id)) break;
      entries.push(entry);
    }
    return String(entries.at(-1)?.id) === id ? entries : [];
  }

  /** 0 if there is no entry. */
  latestId(): number {
    return latestIdAmong(namesIn(this.folder));
  }

  /** Makes the pending commit final, and gives its id. The caller must hold the commit lock. */
  finalize(bytes: number, folder = this.pending): number {
    const id = this.latestId() + 1;
    renameWhenFree(folder, join(this.folder, `${id}-${Date.now()}-${bytes}`));
    return id;
  }

  /**
   * Drops the oldest entries. Gives a sentence for each that cannot be removed; later calls retry those without a
   * message.
   */
  prune(now = Date.now()): string[] {
    const names = namesIn(this.folder);
    for (const name of names.filter((name) => name.startsWith(DROPPED))) this.#remove(name);
    const remarks: string[] = [];
    for (const { folder } of overLimits(entryFoldersIn(this.folder, names), now).reverse()) {
      const name = DROPPED + basename(folder);
      const remark = this.#remove(name, folder);
      if (remark) remarks.push(remark);
    }
    return remarks;
  }

  /** An entry is renamed first, so that the history never shows one that is half removed. */
  #remove(name: string, renamedFrom?: string): string | undefined {
    const path = join(this.folder, name);
    try {
      if (renamedFrom) Deno.renameSync(renamedFrom, path);
      removeIfThere(path);
    } catch (error) {
      return `An old entry of the undo journal in ${this.folder} could not be removed: ${messageOf(error)}`;
    }
  }
}

/** Newest first. */
function entryFoldersIn(folder: string, names = namesIn(folder)): EntryFolder[] {
  const entries: EntryFolder[] = [];
  for (const name of names) {
    const parts = ENTRY_NAME.exec(name);
    if (parts) entries.push({ id: +parts[1], at: +parts[2], bytes: +parts[3], folder: `${folder}/${name}` });
  }
  return entries.sort((a, b) => b.id - a.id);
}

function latestIdAmong(names: string[]): number {
  return names.reduce((latest, name) => parseInt(name) > latest && ENTRY_NAME.test(name) ? parseInt(name) : latest, 0);
}

function namesIn(folder: string): string[] {
  try {
    return Array.from(Deno.readDirSync(folder), ({ name }) => name);
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

function isEntry(value: unknown): value is JournalEntry {
  if (!isObject(value) || !Array.isArray(value.steps)) return false;
  return value.version === JOURNAL_VERSION || value.version === COMMAND_VERSION;
}

function unreadableEntry(workspace: string, at: number): JournalEntry {
  return { version: 0, tool: "(unreadable)", time: new Date(at).toISOString(), workspace, steps: [] };
}

/**
 * The entries past the limits, of those given newest first. The newest always stays. The largest is not counted, so
 * that one huge deletion neither pushes the earlier history out nor is pushed out by the next small change.
 */
function overLimits(entries: EntryFolder[], now: number): EntryFolder[] {
  let total = 0;
  let largest = 0;
  return entries.filter(({ at, bytes }, index) => {
    total += bytes;
    largest = Math.max(largest, bytes);
    const isTooOld = now - at > LIMITS.journalDays * 86_400_000;
    return index > 0 && (isTooOld || index >= LIMITS.journalEntries || total - largest > LIMITS.journalBytes);
  });
}

export function isUndo({ undoes, reverts, redo }: JournalEntry): boolean {
  return (undoes ?? reverts) !== undefined && !redo;
}

/** Entries, newest first, without each pair of a change and its undo, which together come to nothing. */
export function withoutUndonePairs(entries: HistoryEntry[]): HistoryEntry[] {
  const left = new Map<number | undefined, HistoryEntry>();
  for (const entry of entries.toReversed()) if (!left.delete(entry.undoes)) left.set(entry.id, entry);
  return [...left.values()].reverse();
}

/** The workspaces that have a history, each with the time of its latest change. */
export function journalledWorkspaces(home: HomeFolders): Map<string, number> {
  const found = new Map<string, number>();
  for (const folder of journalFolders(home)) {
    const [latest] = entryFoldersIn(folder);
    const stored = latest && readCached(join(latest.folder, "entry.json"));
    if (isEntry(stored)) found.set(stored.workspace, latest.at);
  }
  return found;
}

/** Differs after a commit to any workspace. */
export function journalsStamp(home: HomeFolders): string {
  return journalFolders(home).map((folder) => stampOf(infoAt(folder))).join(" ");
}

function journalFolders(home: HomeFolders): string[] {
  return namesIn(join(home.state, "journal")).map((name) => join(home.state, "journal", name));
}

/** An entry in a few words: `change a.md, delete old, and 3 more`. */
export function summaryOf({ steps, undoes, reverts }: JournalEntry): string {
  const verbs = { create: "create", mkdir: "create folder", replace: "change", remove: "delete", chmod: "chmod" };
  const phraseOf = (step: Step) =>
    step.op === "move" ? `move ${step.from} to ${step.path}` : `${verbs[step.op]} ${step.path}`;
  // New folders are mentioned only if the entry made nothing else.
  const inGit = steps.filter(({ path }) => isInGitFolder(path));
  const files = steps.filter(({ path }) => !isInGitFolder(path));
  const telling = files.filter(({ op }) => op !== "mkdir" && op !== "chmod");
  const phrases = [...new Set((telling.length > 0 ? telling : files).map(phraseOf))];
  if (inGit.length > 0) phrases.push(inGit.length === 1 ? phraseOf(inGit[0]) : "change .git");
  const shown = phrases.length > 4 ? [...phrases.slice(0, 3), `and ${phrases.length - 3} more`] : phrases;
  const undone = reverts ? `${reverts.at(-1)} to ${reverts[0]}` : undoes;
  return `${undone === undefined ? "" : `undo ${undone}: `}${shown.join(", ")}`;
}
