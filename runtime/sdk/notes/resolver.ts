import { ancestorsOf, nameOf, parentOf } from "../../core/files/relative_path.ts";

/** Finds the file that a link reaches, among a fixed list of paths. */
export class LinkResolver {
  readonly files: readonly string[];
  /** By folded file name. */
  readonly #named = new Map<string, Namesakes>();

  constructor(paths: Iterable<string>) {
    this.files = [...paths];
    for (const [name, paths] of Map.groupBy(this.files, (path) => foldName(nameOf(path)))) {
      this.#named.set(name, new Namesakes(paths));
    }
  }

  resolve(linkPath: string, fromNote: string): string | undefined {
    if (linkPath === "") return fromNote;
    const folder = parentOf(fromNote);
    return (nameOf(linkPath).includes(".") ? this.#find(linkPath, folder) : undefined) ??
      this.#find(`${linkPath}.md`, folder);
  }

  isAmbiguous(linkPath: string): boolean {
    if (isRelative(linkPath)) return false;
    for (const path of nameOf(linkPath).includes(".") ? [linkPath, `${linkPath}.md`] : [`${linkPath}.md`]) {
      const namesakes = this.#named.get(foldName(nameOf(path)));
      if (!namesakes) continue;
      return !namesakes.at(path) && namesakes.endingIn(foldName(path)).length > 1;
    }
    return false;
  }

  #find(linkPath: string, folder: string): string | undefined {
    const folded = foldName(linkPath);
    const namesakes = this.#named.get(nameOf(folded));
    if (!namesakes) return;
    if (isRelative(linkPath)) return namesakes.at(followed(folder, linkPath));
    if (linkPath.startsWith("/")) return namesakes.at(followed("", linkPath));
    const fromRoot = namesakes.at(linkPath);
    if (fromRoot) return fromRoot;
    const best = namesakes.firstWithin(foldName(folder), folded) ?? namesakes.endingIn(folded)[0];
    return best && namesakes.at(best.path.slice(0, -linkPath.length) + linkPath, best.folded);
  }
}

function followed(folder: string, linkPath: string): string | undefined {
  const names = folder === "" ? [] : folder.split("/");
  for (const name of linkPath.split("/")) {
    if (name === "..") {
      if (names.pop() === undefined) return;
    } else if (name !== "." && name !== "") names.push(name);
  }
  return names.join("/");
}

interface Known {
  path: string;
  folded: string;
}

/** The files of a vault that have one name. There can be thousands, as of `index.md`, so no look-up scans them. */
class Namesakes {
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

/** Names compare as Obsidian compares them: without case, and whichever way an accent is composed. */
export function foldName(text: string): string {
  return (/[^ -~]/.test(text) ? text.normalize("NFC") : text).toLowerCase();
}

export function isNote(path: string): boolean {
  return /\.md$/i.test(path);
}

export function isCanvas(path: string): boolean {
  return /\.canvas$/i.test(path);
}

export function isBase(path: string): boolean {
  return /\.base$/i.test(path);
}

export function withoutMd(path: string): string {
  return isNote(path) ? path.slice(0, -3) : path;
}

/** Whether a link starts at the linking note's folder. */
export function isRelative(linkPath: string): boolean {
  return /^\.\.?\//.test(linkPath);
}

/** What a file's path and every link that could reach it have in common. */
export function stemOf(path: string): string {
  return foldName(nameOf(path)).replace(/(\.md)+$/, "");
}
