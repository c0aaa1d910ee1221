import type { Kind } from "../core/files/disk.ts";
import { type Change, checkFolderDepth, Draft, inWorkspace, locate } from "../core/files/draft.ts";
import type { Protection } from "../core/files/protection.ts";
import { absoluteOf, isAbsolute, isWithin, parentOf } from "../core/files/relative_path.ts";
import { foldPath, mayHoldShortName } from "../core/files/spelling.ts";
import { isAtVersion, versionOf } from "../core/files/version.ts";
import type { FileAccess, Staged, WireChange } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import type { Diff } from "./diff.ts";
import type { JournalEntry, Mechanism } from "./journal.ts";

/** Where a call's changes go, and what it may do there. */
export interface Bounds {
  root: string;
  access: FileAccess;
  protection: Protection;
  /** For the diff of a command, which shows these first and never sums them up. */
  isStartupFile?(path: string): boolean;
}

/** The journal entries that some changes undo. */
export type Reversal = Pick<JournalEntry, "undoes" | "reverts" | "redo" | "putBack">;

/** Changes that can be judged, shown and committed. None of them is in the workspace yet. */
export interface PendingChanges {
  readonly draft: Draft;
  /** Every path that would be created, changed or removed, with all that lies in a moved or removed folder. */
  readonly paths: ReadonlySet<string>;
  readonly reversal?: Reversal;
  /** Set for what a command did, and for its undo. */
  readonly command?: Mechanism;
  /** The changes bring back what toolcrib had taken back, because a command was not allowed to do it. */
  readonly wasPutBack?: boolean;
  /** Throws `CONFLICT` if the workspace is no longer as the changes found it. */
  checkUnchanged(): void;
  /** `clean` rewrites the text before it is cut, since it could not recognise a secret that a cut has split. */
  diff(clean?: (text: string) => string): Promise<Diff>;
}

/** What a tool staged through `ctx.files`, replayed and checked by the host. */
export class ChangeSet implements PendingChanges {
  readonly draft: Draft;
  readonly paths = new Set<string>();
  /** The version that each path had when the changes were staged. */
  readonly #bases = new Map<string, string>();
  /** The disk space that the journal needs for what the changes replace or remove. */
  #displacedBytes = 0;

  constructor(private readonly bounds: Bounds, readonly reversal?: Reversal) {
    this.draft = new Draft(bounds.root);
  }

  /** Throws unless every change that a tool's process sent is well formed, allowed and possible. */
  static of({ bases, changes }: Staged, bounds: Bounds): ChangeSet {
    const set = new ChangeSet(bounds);
    for (const [path, version] of bases) set.#bases.set(set.#path(path), version);
    set.checkUnchanged();
    for (const change of changes) set.add(set.#read(change));
    return set;
  }

  /** Throws `CONFLICT` if a path is no longer as the call found it, or a link has taken the place of a folder above. */
  checkUnchanged(): void {
    const { root } = this.bounds;
    for (const [path, version] of this.#bases) {
      if (!isAtVersion(absoluteOf(root, path), version)) throw changedMeanwhile(path);
    }
    const replay = new Draft(root);
    for (const change of this.draft.changes) {
      checkNoLinks(replay, change);
      // A file that is added within one tick of the clock does not show in its folder's stamp.
      if (change.op === "remove" && !replay.tree(change.path).every(([inner]) => this.paths.has(inner))) {
        throw changedMeanwhile(change.path);
      }
      // Another call may have made the same folder, which is no conflict.
      if (change.op !== "mkdir" || replay.get(change.path)?.kind !== "directory") replay.apply(change);
    }
  }

  async diff(clean?: (text: string) => string): Promise<Diff> {
    const { compare } = await import("./diff.ts");
    return compare(this.draft, clean);
  }

  /** Notes the state of `path` and all beneath it, so that a change from now on is a conflict. */
  observe(path: string): void {
    for (const [inner] of this.draft.tree(path)) this.#note(inner, "change");
  }

  #read({ op, path, from, data }: WireChange): Change {
    const { access } = this.bounds;
    if (access !== "remove" && (access !== "write" || op === "move" || op === "remove")) {
      throw new ToolError(
        `The tool's classification does not allow it to ${op} ${JSON.stringify(path)}.`,
        "NOT_PERMITTED",
      );
    }
    if (op === "write" && typeof data === "string") {
      return { op, path: this.#path(path), data: Uint8Array.fromBase64(data) };
    }
    if (op === "mkdir" || op === "remove") return { op, path: this.#path(path) };
    if (op === "copy" || op === "move") return { op, path: this.#path(path), from: this.#path(from!) };
    throw new ToolError("The tool's process staged something that is not a change.");
  }

  #path(written: string): string {
    const path = inWorkspace(this.bounds.root, written);
    if (path !== written) throw new ToolError(`${JSON.stringify(written)} is not in its normal form.`, "NOT_PERMITTED");
    // This throws for a short name, which could stand for a protected one.
    if (mayHoldShortName(path)) locate(this.draft, path, false);
    return path;
  }

  /** Throws unless the change is allowed and possible. */
  add(change: Change): void {
    const { draft } = this;
    const from = "from" in change ? change.from : undefined;
    checkNoLinks(draft, change);
    if (change.op === "mkdir" && draft.get(change.path)?.kind === "directory") return;
    if (change.op === "mkdir" && !this.reversal) checkFolderDepth(change.path);
    if (change.op === "remove" || change.op === "move") this.#checkNoProtectedPathBeneath(from ?? change.path);
    if (from !== undefined) this.#checkNoProtectedPathBeneath(change.path);
    this.#touch(change.path);
    if (change.op === "mkdir") this.#bases.delete(change.path);
    if (change.op === "remove" || from !== undefined) {
      for (const [path, kind] of draft.tree(from ?? change.path)) {
        if (!this.reversal) draft.checkNameIsText(path);
        if (change.op !== "copy") this.#touch(path);
        else this.#noteCopied(path, kind);
        if (from !== undefined) this.#touch(change.path + path.slice(from.length));
      }
    }
    if (change.op === "remove" || change.op === "write") this.#checkFitsInJournal(change.path);
    draft.apply(change);
  }

  #noteCopied(path: string, kind: Kind): void {
    // An absolute path is a file in the journal, which needs no check.
    if (isAbsolute(path)) return;
    if (kind === "other") throw new ToolError(`${JSON.stringify(path)} is a special file, and cannot be copied.`);
    this.#note(path, "read");
  }

  /**
   * Refuses a change that is too large for the undo journal, before anyone is asked to approve it. An undo is exempt.
   */
  #checkFitsInJournal(path: string): void {
    if (this.reversal || path === "") return;
    this.#displacedBytes += this.draft.occupiedAt(path);
    if (this.#displacedBytes <= LIMITS.journalBytes) return;
    const megabytes = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MB`;
    const size = megabytes(this.#displacedBytes);
    throw new ToolError(
      `With ${JSON.stringify(path)}, this call would delete or replace ${size}. That is too ` +
        `large to keep for undo, which holds ${megabytes(LIMITS.journalBytes)}, so nothing was changed. To delete it ` +
        "anyway, use a shell command.",
      "LIMIT",
    );
  }

  #touch(path: string): void {
    this.#note(path, "change");
    if (this.paths.add(path).size > LIMITS.changedPaths) {
      throw new ToolError(`One call can change at most ${LIMITS.changedPaths} paths. Work folder by folder.`, "LIMIT");
    }
  }

  #note(path: string, purpose: "read" | "change"): void {
    this.bounds.protection.check(path, purpose);
    const entry = this.draft.get(path);
    if (!entry && !this.draft.isUntouched(path)) return;
    const source = entry ? entry.source : path;
    if (source === undefined || isAbsolute(source) || this.#bases.has(source)) return;
    const info = entry && "info" in entry ? entry.info : undefined;
    this.#bases.set(source, versionOf(absoluteOf(this.bounds.root, source), info));
  }

  /** Replacing a folder or link above a protected path would replace that path too, even if it does not exist yet. */
  #checkNoProtectedPathBeneath(path: string): void {
    const { protection } = this.bounds;
    const fixed = [...protection.rules.readOnly, ...protection.rules.hidden];
    const beneath = path === "" ? undefined : fixed.find((place) => isWithin(foldPath(place), foldPath(path)));
    if (beneath !== undefined) protection.check(beneath, "change");
  }
}

function checkNoLinks(draft: Draft, change: Change): void {
  for (const path of "from" in change && !isAbsolute(change.from) ? [change.path, change.from] : [change.path]) {
    if (path !== "" && locate(draft, parentOf(path), true) !== parentOf(path)) throw changedMeanwhile(path);
  }
}

export function changedMeanwhile(path: string): ToolError {
  const message = `${JSON.stringify(path)} changed while the call was under way, so nothing was written.`;
  return new ToolError(`${message} Read it again, then repeat the call.`, "CONFLICT");
}
