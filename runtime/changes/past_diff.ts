// Shows what an entry of the journal changed. The journal keeps only what a change displaced. What the change left is
// found by playing the later entries backwards, on a draft of the workspace as it is now.
import { join } from "node:path";
import type { FileDiff } from "../core/file_diff.ts";
import { infoAt } from "../core/files/disk.ts";
import { Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { Protection } from "../core/files/protection.ts";
import { absoluteOf, ancestorsOf, gitFolderOf, isInGitFolder } from "../core/files/relative_path.ts";
import { printableLine } from "../core/printable.ts";
import { ToolError } from "../core/result.ts";
import { counted } from "../core/wording.ts";
import { modeChange } from "./command_diff.ts";
import { buildFoldersAbove } from "./command_paths.ts";
import { describeContents, effortBudget } from "./diff.ts";
import { hasDigest } from "./digest.ts";
import { type HistoryEntry, type Journal, type Step, withoutUndonePairs } from "./journal.ts";

/** One line of a past change. Files are compared only on demand. */
export interface PastFile extends Pick<FileDiff, "action" | "path" | "line"> {
  compare?(): Promise<{ patch: string; note?: string }>;
}

/** The absolute paths at which a file's two versions are now. One that is not kept has none. */
interface Versions {
  before?: string;
  after?: string;
  /** Of what the change left, if the journal has it for this very file. */
  digest?: string;
}

type FileAction = "create" | "change" | "delete";

const USUAL_SECRETS = new Protection({ protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] });

/** Throws `NOT_FOUND` if the journal does not have the entry. */
export function pastFiles(journal: Journal, id: string): PastFile[] {
  const entries = journal.since(id);
  const entry = entries.at(-1);
  if (!entry) throw new ToolError(`There is no change ${JSON.stringify(id)} in this workspace.`, "NOT_FOUND");
  const stateAfter = (past: HistoryEntry) => rewound(journal.workspace, entries.filter(({ id }) => id > past.id));
  const undo = entries.find(({ undoes }) => undoes === entry.id);
  const afterUndo = undo && stateAfter(undo);

  const draft = stateAfter(entry);
  const list = new FileList(draft, entry);
  for (const step of entry.steps.toReversed()) {
    // An undo takes what it brings back out of the journal.
    const kept = keptFor(step, entry) ?? ("kept" in step ? placeOf(afterUndo, step.path) : undefined);
    list.addEarlier(step, kept);
    rewind(draft, step, kept);
  }
  return list.files();
}

/** The workspace before these entries, which come newest first, as far as that can be told. */
function rewound(workspace: string, entries: HistoryEntry[]): Draft {
  const draft = new Draft(workspace, SKIP_CLOSED);
  for (const entry of withoutUndonePairs(entries)) {
    for (const step of entry.steps.toReversed()) rewind(draft, step, keptFor(step, entry));
  }
  return draft;
}

/** Unlike an undo, it overrides what other programs have done since. */
function rewind(draft: Draft, step: Step, kept: string | undefined): void {
  if (step.op === "chmod") return;
  const from = step.op === "move" ? step.path : kept;
  const path = step.op === "move" ? step.from : step.path;
  if (draft.get(path)) draft.apply({ op: "remove", path });
  if (from === undefined || !draft.get(from)) return;
  for (const folder of ancestorsOf(path)) {
    const kind = draft.get(folder)?.kind;
    if (kind === "directory") continue;
    if (kind) draft.apply({ op: "remove", path: folder });
    draft.apply({ op: "mkdir", path: folder });
  }
  if (draft.get(from)) draft.apply({ op: step.op === "move" ? "move" : "copy", from, path });
}

function keptFor(step: Step, { folder }: HistoryEntry): string | undefined {
  return "kept" in step && infoAt(join(folder, step.kept)) ? join(folder, step.kept) : undefined;
}

function placeOf(draft: Draft | undefined, path: string): string | undefined {
  const entry = draft?.get(path);
  return entry?.source === undefined ? undefined : absoluteOf(draft!.root, entry.source);
}

/** Takes an entry's steps from the last to the first. What git and builds keep for themselves is summed up. */
class FileList {
  readonly #steps: PastFile[][] = [];
  readonly #summed = new Map<string, number>();

  constructor(private readonly draft: Draft, private readonly entry: HistoryEntry) {}

  /** The draft must be as the step left it. */
  addEarlier(step: Step, kept: string | undefined): void {
    const { path } = step;
    const files: PastFile[] = [];
    this.#steps.push(files);
    const add = (file: PastFile) => void (this.#isSummedUp(file.path) || files.push(file));
    const shown = printableLine(path || ".");
    if (step.op === "move") return add({ action: "move", path, line: `move ${printableLine(step.from)} to ${shown}` });
    if (step.op === "chmod") {
      return add({ action: "other", path, line: `chmod ${shown} (${modeChange(step.from, step.to)})` });
    }
    if (step.op === "mkdir") return add({ action: "other", path, line: `create folder ${shown}` });
    if (step.op === "replace") {
      return add(this.#file("change", path, { before: kept, after: placeOf(this.draft, path), digest: step.digest }));
    }

    const isRemoval = step.op === "remove";
    const action = isRemoval ? "delete" : "create";
    const isFolder = isRemoval ? kept && infoAt(kept)?.isDirectory : step.digest.startsWith("folder ");
    if (!isFolder) {
      const versions = isRemoval ? { before: kept } : { after: placeOf(this.draft, path), digest: step.digest };
      return add(this.#file(action, path, versions));
    }
    add({ action: isRemoval ? action : "other", path, line: `${action} folder ${shown}` });
    const top = isRemoval ? kept! : path;
    for (const [source, kind] of this.draft.tree(top)) {
      const inner = path + source.slice(top.length);
      if (kind === "directory" || this.#isSummedUp(inner)) continue;
      files.push(this.#file(action, inner, isRemoval ? { before: source } : { after: placeOf(this.draft, source) }));
    }
  }

  files(): PastFile[] {
    const sums = Array.from(this.#summed, ([path, count]): PastFile => ({
      action: "other",
      path,
      line: `change ${counted(count, "file")} in ${printableLine(path)}`,
    }));
    return [...this.#steps.toReversed().flat(), ...sums];
  }

  #isSummedUp(path: string): boolean {
    if (!this.entry.command) return false;
    const folder = isInGitFolder(path) ? gitFolderOf(path) : buildFoldersAbove(path).find((one) => one !== path);
    if (folder === undefined) return false;
    this.#summed.set(folder, (this.#summed.get(folder) ?? 0) + 1);
    return true;
  }

  #file(action: FileAction, path: string, versions: Versions): PastFile {
    const { at } = this.entry;
    return {
      action,
      path,
      line: `${action} ${printableLine(path)}`,
      compare: () => compare(action, path, versions, at),
    };
  }
}

async function compare(
  action: FileAction,
  path: string,
  { before, after, digest }: Versions,
  committed: number,
): Promise<{ patch: string; note?: string }> {
  const only = (note: string) => ({ patch: "", note });
  if (USUAL_SECRETS.restrictionOn(path) === "hidden") {
    return only("Files of this name hold secrets, and are not shown.");
  }
  const [old, now] = [before, after].map((place) => place === undefined ? undefined : infoAt(place));
  if (action !== "create" && !old) return only("The earlier version is no longer kept.");
  if (action !== "delete" && !now) return only("Another program has moved or removed the file since.");
  const odd = [old && !old.isFile && before, now && !now.isFile && after].findLast(Boolean);
  if (odd) return only(infoAt(odd)?.isSymlink ? `A link to ${Deno.readLinkSync(odd)}` : "It is not a plain file.");

  const effort = effortBudget()();
  const largest = Math.max(old?.size ?? 0, now?.size ?? 0);
  if (largest > effort.largest) return only(`It has ${counted(largest, "byte")}, which is too large to compare.`);
  const [oldBytes, newBytes = new Uint8Array()] = [before, after].map((place) =>
    place === undefined ? undefined : Deno.readFileSync(place)
  );
  const { line, patch } = describeContents(path, oldBytes, newBytes, effort);
  if (action === "delete") {
    return patch ? { patch: patch.replace(/\n\+\+\+ .*/, "\n+++ /dev/null") } : only(counted(largest, "byte"));
  }

  // The line ends in brackets, with the counts of lines and then what a diff does not show.
  const remarks = line.slice(`${action} ${printableLine(path)} (`.length, -1).split("; ").slice(patch ? 1 : 0);
  const isEdited = digest ? !await hasDigest(new Draft(after!), after!, digest) : Number(now!.mtime) > committed;
  if (isEdited) remarks.push("Another program has edited the file since, and the diff includes that.");
  return { patch, note: remarks.join("; ") || undefined };
}
