import { quietInfoAt } from "../../core/files/disk.ts";
import { Draft, SKIP_CLOSED } from "../../core/files/draft.ts";
import { absoluteOf, ancestorsOf, parentOf } from "../../core/files/relative_path.ts";
import { EMPTY_FOLDER_DIGEST, hasDigest } from "../digest.ts";
import type { HistoryEntry, Journal } from "../journal.ts";
import type { Difference } from "./compare.ts";
import { timeOf } from "./snapshot.ts";

/** What a step left at a path. A move or a copied folder leaves no digests for single files. */
interface Outcome {
  order: number;
  at: number;
  digest: string | undefined;
}

/**
 * What the journal's entries after a given one have left in the workspace. A checkpoint cannot see who changed a file,
 * but the journal can tell for toolcrib's own calls.
 */
export class Committed {
  readonly #atPath = new Map<string, Outcome>();
  readonly #beneathPath = new Map<string, Outcome>();
  readonly #modes = new Map<string, number>();
  #count = 0;

  constructor(private readonly journal: Journal, afterId: number) {
    const entries: HistoryEntry[] = [];
    for (const entry of journal.latestId() > afterId ? journal.history() : []) {
      if (entry.id <= afterId) break;
      entries.push(entry);
    }
    for (const entry of entries.reverse()) this.#add(entry);
  }

  /** Whether the path is just as an entry left it. If the command has changed it since, it is the command's change. */
  explains(difference: Difference): boolean {
    const { path } = difference;
    if (difference.op === "chmod") return this.#modes.get(path) === difference.to;
    const last = this.#count > 0 ? this.#lastAt(path) : undefined;
    if (!last) return false;
    if (last.digest !== undefined) return last.digest === difference.digest;
    if (difference.op === "mkdir") return true;
    // Without a digest, only the time can tell. That of a removal is in the folder above.
    const info = quietInfoAt(absoluteOf(this.journal.workspace, difference.op === "remove" ? parentOf(path) : path));
    return info !== undefined && timeOf(info.mtime) <= last.at;
  }

  /** The files that an entry wrote, and that have changed again. The checkpoint has no copy of that version. */
  async overwritten(): Promise<string[]> {
    const draft = new Draft(this.journal.workspace, SKIP_CLOSED);
    const paths: string[] = [];
    for (const [path, outcome] of this.#atPath) {
      if (outcome.digest === EMPTY_FOLDER_DIGEST || outcome !== this.#lastAt(path)) continue;
      if (!await hasDigest(draft, path, outcome.digest!).catch(() => false)) paths.push(path);
    }
    return paths;
  }

  /** The mode that an entry has given a folder. */
  modeOf(folder: string): number | undefined {
    return this.#modes.get(folder);
  }

  #lastAt(path: string): Outcome | undefined {
    let last = this.#atPath.get(path);
    for (const folder of [...ancestorsOf(path), path]) {
      const outcome = this.#beneathPath.get(folder);
      if (outcome && outcome.order > (last?.order ?? -1)) last = outcome;
    }
    return last;
  }

  #add({ steps, at }: HistoryEntry): void {
    const modes = new Map<string, { from: number; to: number }>();
    for (const step of steps) {
      const { path } = step;
      const order = this.#count++;
      if (step.op === "chmod") modes.set(path, { from: modes.get(path)?.from ?? step.from, to: step.to });
      else if (step.op === "remove") this.#beneathPath.set(path, { order, at, digest: "absent" });
      else if (step.op === "move") {
        this.#beneathPath.set(step.from, { order, at, digest: "absent" });
        this.#beneathPath.set(path, { order, at, digest: undefined });
      } else if (step.digest.startsWith("folder ") && step.digest !== EMPTY_FOLDER_DIGEST) {
        this.#beneathPath.set(path, { order, at, digest: undefined });
      } else this.#atPath.set(path, { order, at, digest: step.digest });
    }
    // A folder that was only opened and closed again has not changed.
    for (const [path, { from, to }] of modes) if (from !== to) this.#modes.set(path, to);
  }
}
