import { ancestorsOf } from "../../core/files/relative_path.ts";
import { foldName } from "./resolve_names.ts";

interface Known {
  path: string;
  folded: string;
}

/** The files of a vault that have one name. There can be thousands, as of `index.md`, so no look-up scans them. */
export class Namesakes {
  #byPath?: Map<string, Known[]>;
  #byEnding?: Map<string, Known[]>;
  /** For each ending that was asked about, the first such file within each folder. */
  #firstsByEnding?: Map<string, Map<string, Known>>;

  constructor(private readonly paths: string[]) {}

  /** The file at `path`. Where the disk holds names that differ by case alone, the one that is spelled like it wins. */
  at(path: string | undefined, folded = foldName(path ?? "")): string | undefined {
    this.#byPath ??= Map.groupBy(this.#sorted(), (known) => known.folded);
    const alike = this.#byPath.get(folded) ?? [];
    return (alike.find((known) => known.path === path) ?? alike[0])?.path;
  }

  /** The files in some folder whose folded path ends with these whole names, shortest path first. */
  endingIn(ending: string): readonly Known[] {
    if (!this.#byEnding) {
      this.#byEnding = new Map();
      for (const known of this.#sorted()) {
        for (const folder of ancestorsOf(known.folded)) {
          const rest = known.folded.slice(folder.length + 1);
          if (!this.#byEnding.has(rest)) this.#byEnding.set(rest, []);
          this.#byEnding.get(rest)!.push(known);
        }
      }
    }
    return this.#byEnding.get(ending) ?? [];
  }

  /** The first of `endingIn(ending)` that lies within the folded `folder`. */
  firstWithin(folder: string, ending: string): Known | undefined {
    this.#firstsByEnding ??= new Map();
    if (!this.#firstsByEnding.has(ending)) {
      const firsts = new Map<string, Known>();
      for (const known of this.endingIn(ending).toReversed()) {
        for (const above of ancestorsOf(known.folded)) firsts.set(above, known);
      }
      this.#firstsByEnding.set(ending, firsts);
    }
    return this.#firstsByEnding.get(ending)!.get(folder);
  }

  #sorted(): Known[] {
    const paths = this.paths.toSorted((a, b) => a.length - b.length || (a < b ? -1 : 1));
    return paths.map((path) => ({ path, folded: foldName(path) }));
  }
}
