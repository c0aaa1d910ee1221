// Shows what an entry of the journal changed. The journal keeps only what a change displaced. What the change left is
// found by playing the later entries backwards, on a draft of the workspace as it is now.
import { join } from "node:path";
import type { FileDiff } from "../core/file_diff.ts";
import { infoAt } from "../core/files/disk.ts";
import { Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { DEFAULT_RULES, Protection } from "../core/files/protection.ts";
import { absoluteOf, ancestorsOf, gitFolderOf, isInGitFolder } from "../core/files/relative_path.ts";
import { printableLine } from "../core/printable.ts";
import { ToolError } from "../core/result.ts";
import { counted } from "../core/wording.ts";
import { modeChange } from "./command_diff.ts";
import { buildFoldersAbove } from "./command_paths.ts";
import { describeContents, effortBudget } from "./diff.ts";
import { hasDigest } from "./digest.ts";
import type { HistoryEntry, Journal, Step } from "./journal.ts";

/** One line of a past change. Files are compared only on demand. */
export interface PastFile extends Pick<FileDiff, "action" | "path" | "line"> {
  compare?(): Promise<{ patch: string; note?: string }>;
}

/** A version of a file or folder, by its path in the draft or on the disk. */
interface Kept {
  path: string;
  /** Set if the version has been in the workspace, where another program may have edited it. */
  digest?: string;
}

/** A file's two versions, by their absolute paths. One that is no longer anywhere is absent. */
interface Versions {
  before?: Kept;
  after?: Kept;
}

type FileAction = "create" | "change" | "delete";

const EDITED = "Another program has edited the file since, and the diff includes that.";
const USUAL_SECRETS = new Protection(DEFAULT_RULES);

/** Throws `NOT_FOUND` if the journal does not have the entry. */
export function pastFiles(journal: Journal, id: string): PastFile[] {
  const entries = journal.since(id);
  const entry = entries.at(-1);
  if (!entry) throw new ToolError(`There is no change ${JSON.stringify(id)} in this workspace.`, "NOT_FOUND");
  const past = new Rewinder(journal.workspace);
  const list = new FileList(past.draft, entry);
  for (const one of entries) {
    for (const step of one.steps.toReversed()) {
      const kept = past.takeKept(step, one);
      if (one === entry) list.addEarlier(step, kept);
      past.rewind(step, one, kept);
    }
  }
  return list.files();
}

/** Takes a draft back step by step, the latest first. Unlike an undo, it overrides what other programs have done. */
class Rewinder {
  readonly draft: Draft;
  /** An undo moves what it brings back out of the journal. This has those files, by the undone entry and the path. */
  readonly #broughtBack = new Map<string, Kept[]>();

  constructor(workspace: string) {
    this.draft = new Draft(workspace, SKIP_CLOSED);
  }

  /** What the step displaced, if that is still anywhere. */
  takeKept(step: Step, { id, folder }: HistoryEntry): Kept | undefined {
    if (!("kept" in step)) return undefined;
    const broughtBack = this.#broughtBack.get(`${id} ${step.path}`)?.pop();
    const path = join(folder, step.kept);
    return infoAt(path) ? { path } : broughtBack;
  }

  rewind(step: Step, { undoes }: HistoryEntry, kept: Kept | undefined): void {
    if (step.op === "chmod") return;
    if (step.op === "move") return this.#put("move", step.path, step.from);
    if (undoes !== undefined && (step.op === "create" || step.op === "replace")) {
      const aside = { path: crypto.randomUUID(), digest: step.digest };
      const key = `${undoes} ${step.path}`;
      this.#put("move", step.path, aside.path);
      this.#broughtBack.set(key, [...this.#broughtBack.get(key) ?? [], aside]);
    }
    this.#put("copy", kept?.path, step.path);
  }

  /** Clears `path`, and puts `from` there if that exists. */
  #put(op: "move" | "copy", from: string | undefined, path: string): void {
    const { draft } = this;
    if (draft.get(path)) draft.apply({ op: "remove", path });
    if (from === undefined || !draft.get(from)) return;
    for (const folder of ancestorsOf(path)) {
      const kind = draft.get(folder)?.kind;
      if (kind === "directory") continue;
      if (kind) draft.apply({ op: "remove", path: folder });
      draft.apply({ op: "mkdir", path: folder });
    }
    if (draft.get(from)) draft.apply({ op, from, path });
  }
}

/** Takes an entry's steps from the last to the first. What git and builds keep for themselves is summed up. */
class FileList {
  readonly #steps: PastFile[][] = [];
  readonly #summed = new Map<string, number>();

  constructor(private readonly draft: Draft, private readonly entry: HistoryEntry) {}

  /** The draft must be as the step left it. */
  addEarlier(step: Step, kept: Kept | undefined): void {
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
      return add(this.#file("change", path, { before: kept, after: step }));
    }

    const isRemoval = step.op === "remove";
    const action = isRemoval ? "delete" : "create";
    const isFolder = isRemoval
      ? kept && this.draft.get(kept.path)?.kind === "directory"
      : step.digest.startsWith("folder ");
    if (!isFolder) return add(this.#file(action, path, isRemoval ? { before: kept } : { after: step }));
    add({ action: isRemoval ? action : "other", path, line: `${action} folder ${shown}` });
    const top = isRemoval ? kept!.path : path;
    for (const [source, kind] of this.draft.tree(top)) {
      const inner = path + source.slice(top.length);
      if (kind === "directory" || this.#isSummedUp(inner)) continue;
      files.push(this.#file(action, inner, isRemoval ? { before: { path: source } } : { after: { path: source } }));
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

  #onDisk(version: Kept | undefined): Kept | undefined {
    const source = version && this.draft.get(version.path)?.source;
    return source === undefined ? undefined : { path: absoluteOf(this.draft.root, source), digest: version!.digest };
  }

  #isSummedUp(path: string): boolean {
    if (!this.entry.command) return false;
    const folder = isInGitFolder(path) ? gitFolderOf(path) : buildFoldersAbove(path).find((one) => one !== path);
    if (folder === undefined) return false;
    this.#summed.set(folder, (this.#summed.get(folder) ?? 0) + 1);
    return true;
  }

  #file(action: FileAction, path: string, inDraft: Versions): PastFile {
    const versions = { before: this.#onDisk(inDraft.before), after: this.#onDisk(inDraft.after) };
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
  versions: Versions,
  committed: number,
): Promise<{ patch: string; note?: string }> {
  const [before, after] = [versions.before?.path, versions.after?.path];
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
  // The line ends in brackets, with the counts of lines and then what a diff does not show.
  const remarks = line.slice(`${action} ${printableLine(path)} (`.length, -1).split("; ").slice(patch ? 1 : 0);
  // The journal has no digest for one file of a new folder.
  const isNewer = versions.after?.digest === undefined && Number(now?.mtime) > committed;
  if (isNewer) remarks.push("The file is newer than this change, so the diff may include later edits.");
  if (await isEdited(versions.before) || await isEdited(versions.after)) remarks.push(EDITED);
  const shown = action === "delete" ? patch.replace(/\n\+\+\+ .*/, "\n+++ /dev/null") : patch;
  return { patch: shown, note: remarks.join("; ") || undefined };
}

async function isEdited(version: Kept | undefined): Promise<boolean> {
  return version?.digest !== undefined && !await hasDigest(new Draft(version.path), version.path, version.digest);
}
