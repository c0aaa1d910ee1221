import type { FileAccess, Staged, WireChange } from "../sandbox/frames.ts";
import { infoAt, stampOf } from "../shared/files/disk.ts";
import { type Change, Draft } from "../shared/files/draft.ts";
import { inWorkspace, locate } from "../shared/files/locate.ts";
import type { Protection } from "../shared/files/protection.ts";
import { absoluteOf, isWithin } from "../shared/files/relative_path.ts";
import { fold } from "../shared/glob.ts";
import { LIMITS } from "../shared/limits.ts";
import { ToolError } from "../shared/result.ts";

/** Where a call's changes go, and what it may do there. */
export interface Bounds {
  root: string;
  access: FileAccess;
  protection: Protection;
}

/** What a call staged, replayed and checked by the host. Nothing of it is on disk yet. */
export class ChangeSet {
  readonly draft: Draft;
  /** Every path that would be created, changed or removed, with all that lies in a moved or removed folder. */
  readonly paths = new Set<string>();
  /** The state of the disk that the changes build on. */
  readonly #bases: Map<string, string>;

  /** Throws unless every change is well formed, allowed and possible. */
  constructor(staged: Staged, private readonly bounds: Bounds) {
    this.draft = new Draft(bounds.root);
    this.#bases = new Map(staged.bases.map(([path, version]) => [this.#path(path), version]));
    this.checkUnchanged();
    for (const change of staged.changes) this.#add(this.#read(change));
  }

  /** Throws `CONFLICT` if a path is no longer as the call found it. */
  checkUnchanged(): void {
    for (const [path, version] of this.#bases) {
      if (stampOf(infoAt(absoluteOf(this.bounds.root, path))) !== version) throw changedMeanwhile(path);
    }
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
    return path;
  }

  #add(change: Change): void {
    const { draft } = this;
    const from = "from" in change ? change.from : undefined;
    for (const path of [change.path, from ?? ""]) if (locate(draft, path, false) !== path) throw changedMeanwhile(path);
    if (change.op === "remove" || change.op === "move") this.#checkHoldsNothingFixed(from ?? change.path);
    if (from !== undefined) this.#checkHoldsNothingFixed(change.path);
    this.#touch(change.path);
    if (change.op === "remove" || from !== undefined) {
      for (const [path, kind] of draft.tree(from ?? change.path)) {
        if (change.op !== "copy") this.#touch(path);
        else if (kind === "other") {
          throw new ToolError(`${JSON.stringify(path)} is a special file, and cannot be copied.`);
        } else this.#note(path, "read");
        if (from !== undefined) this.#touch(change.path + path.slice(from.length));
      }
    }
    draft.apply(change);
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
    const source = entry ? entry.source : this.draft.isUntouched(path) ? path : undefined;
    if (source === undefined || this.#bases.has(source)) return;
    this.#bases.set(source, stampOf(entry && "info" in entry ? entry.info : undefined));
  }

  /** Swapping a folder or link above a protected place would swap that place, whether or not it exists yet. */
  #checkHoldsNothingFixed(path: string): void {
    const { protection } = this.bounds;
    const fixed = [...protection.rules.frozen, ...protection.rules.hidden];
    const beneath = path === "" ? undefined : fixed.find((place) => isWithin(fold(place), fold(path)));
    if (beneath !== undefined) protection.check(beneath, "change");
  }
}

function changedMeanwhile(path: string): ToolError {
  const message = `${JSON.stringify(path)} changed while the call was under way, so nothing was written.`;
  return new ToolError(`${message} Read it again, then repeat the call.`, "CONFLICT");
}
