// A checkpoint cannot see who changed a file. The journal can tell for toolcrib's own calls.
import { ancestorsOf } from "../../core/files/relative_path.ts";
import { EMPTY_FOLDER_DIGEST } from "../digest.ts";
import type { Journal, Step } from "../journal.ts";
import type { Difference } from "./compare.ts";

/** What a step left at a path. A move or a copied folder leaves no digests for single files, so anything fits it. */
interface Outcome {
  order: number;
  digest: string | undefined;
}

/** What the journal's entries after a given one have left in the workspace. */
export class Committed {
  readonly #atPath = new Map<string, Outcome>();
  readonly #beneathPath = new Map<string, Outcome>();
  readonly #modes = new Map<string, number>();
  #count = 0;

  constructor(journal: Journal, afterId: number) {
    const entries: Step[][] = [];
    for (const { id, steps } of journal.latestId() > afterId ? journal.history() : []) {
      if (id <= afterId) break;
      entries.push(steps);
    }
    for (const steps of entries.reverse()) this.#add(steps);
  }

  /** Whether the path is just as an entry left it. If the command has changed it since, it is the command's change. */
  explains(difference: Difference): boolean {
    const { path } = difference;
    if (difference.op === "chmod") return this.#modes.get(path) === difference.to;
    if (this.#count === 0) return false;
    let last = this.#atPath.get(path);
    for (const folder of [...ancestorsOf(path), path]) {
      const outcome = this.#beneathPath.get(folder);
      if (outcome && outcome.order > (last?.order ?? -1)) last = outcome;
    }
    return last !== undefined && (last.digest ?? difference.digest) === difference.digest;
  }

  /** The mode that an entry has given a folder. */
  modeOf(folder: string): number | undefined {
    return this.#modes.get(folder);
  }

  #add(steps: Step[]): void {
    const modes = new Map<string, { from: number; to: number }>();
    for (const step of steps) {
      const { path } = step;
      const order = this.#count++;
      if (step.op === "chmod") modes.set(path, { from: modes.get(path)?.from ?? step.from, to: step.to });
      else if (step.op === "remove") this.#beneathPath.set(path, { order, digest: "absent" });
      else if (step.op === "move") {
        this.#beneathPath.set(step.from, { order, digest: "absent" });
        this.#beneathPath.set(path, { order, digest: undefined });
      } else if (step.digest.startsWith("folder ") && step.digest !== EMPTY_FOLDER_DIGEST) {
        this.#beneathPath.set(path, { order, digest: undefined });
      } else this.#atPath.set(path, { order, digest: step.digest });
    }
    // A folder that was only opened and closed again has not changed.
    for (const [path, { from, to }] of modes) if (from !== to) this.#modes.set(path, to);
  }
}
