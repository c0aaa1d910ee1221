import { resolve } from "node:path";
import { infoAt, isRealPath } from "../core/files/disk.ts";
import { type Change, Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { absoluteOf, isAbsolute, parentOf } from "../core/files/relative_path.ts";
import { isAtVersion, versionOf } from "../core/files/version.ts";
import { type Bounds, changedMeanwhile, type PendingChanges, type Reversal } from "./change_set.ts";
import type { Diff } from "./diff.ts";
import type { Mechanism } from "./journal.ts";

interface Origin {
  reversal?: Reversal;
  /** The changes bring back what toolcrib had taken back, because the command was not allowed to do it. */
  wasPutBack?: boolean;
}

/** `CommandChanges` as JSON, for a call that is parked. */
export interface StoredChanges extends Origin {
  command: Mechanism;
  changes: Change[];
  paths: string[];
  bases: [path: string, version: string][];
}

/**
 * What a command did in its overlay, or the undo of what a command did. New content is in files of the state folder,
 * which a commit moves into place. Unlike a tool's staged changes, these may reach `.git` and protected names: the host
 * has made them itself, and the gate decides which of them need a person's yes.
 */
export class CommandChanges implements PendingChanges {
  readonly draft: Draft;
  readonly paths = new Set<string>();
  readonly reversal?: Reversal;
  readonly wasPutBack?: boolean;
  /** The version that each file had when the changes were worked out. */
  readonly #bases = new Map<string, string>();

  constructor(private readonly bounds: Bounds, readonly command: Mechanism, { reversal, wasPutBack }: Origin = {}) {
    this.draft = new Draft(bounds.root, SKIP_CLOSED);
    this.reversal = reversal;
    this.wasPutBack = wasPutBack;
  }

  /** Throws `CONFLICT` if the workspace has changed since they were stored. */
  static restore(stored: StoredChanges, bounds: Bounds): CommandChanges {
    const restored = new CommandChanges(bounds, stored.command, stored);
    for (const path of stored.paths) restored.paths.add(path);
    for (const [path, version] of stored.bases) restored.#bases.set(path, version);
    for (const change of stored.changes) restored.draft.apply(change);
    restored.checkUnchanged();
    return restored;
  }

  toJSON(): StoredChanges {
    const { command, reversal, wasPutBack, draft: { changes } } = this;
    return { command, reversal, wasPutBack, changes, paths: [...this.paths], bases: [...this.#bases] };
  }

  add(change: Change): void {
    const { path } = change;
    if (path !== "") this.paths.add(path);
    if (change.op !== "chmod" && change.op !== "mkdir") {
      this.observe(path);
      for (const [inner] of this.draft.tree(path)) this.paths.add(inner);
    }
    if (change.op === "copy") {
      for (const [inner] of this.draft.tree(change.from)) this.paths.add(path + inner.slice(change.from.length));
    }
    this.draft.apply(change);
  }

  /** Notes the version of each file at or beneath `path`, so that a change from now on is a conflict. */
  observe(path: string): void {
    for (const [inner, kind] of this.draft.tree(path)) {
      if (kind === "directory" || this.#bases.has(inner) || !this.draft.isUntouched(inner)) continue;
      const file = absoluteOf(this.bounds.root, inner);
      this.#bases.set(inner, versionOf(file, infoAt(file)));
    }
  }

  checkUnchanged(): void {
    const { root } = this.bounds;
    for (const [path, version] of this.#bases) {
      if (!isAtVersion(absoluteOf(root, path), version)) throw changedMeanwhile(path);
    }
    const replay = new Draft(root, SKIP_CLOSED);
    const checkedFolders = new Set<string>();
    for (const change of this.draft.changes) {
      const folder = parentOf(change.path);
      if (!checkedFolders.has(folder) && !isRealFolder(replay, folder)) throw changedMeanwhile(change.path);
      checkedFolders.add(folder);
      if (change.op === "remove" && !replay.tree(change.path).every(([inner]) => this.paths.has(inner))) {
        throw changedMeanwhile(change.path);
      }
      const isGone = "from" in change && isAbsolute(change.from) && !infoAt(change.from);
      const isTaken = change.op === "copy" && replay.get(change.path) !== undefined;
      if (isGone || isTaken) throw changedMeanwhile(change.path);
      if (change.op !== "mkdir" || replay.get(change.path)?.kind !== "directory") replay.apply(change);
    }
  }

  async diff(clean?: (text: string) => string): Promise<Diff> {
    const { compareCommand } = await import("./command_diff.ts");
    return compareCommand(this.draft, this.bounds, clean);
  }
}

/** Whether `folder` is a folder with no link on the way to it. A link there would send a change elsewhere. */
function isRealFolder(draft: Draft, folder: string): boolean {
  if (draft.get(folder)?.kind !== "directory") return false;
  if (!draft.isUntouched(folder)) return true;
  return isRealPath(resolve(draft.root, folder));
}
