// What git ignores in a folder, which need not be a repository. The user's global ignore file is not read, which only
// means that a little more is covered.
import { basename, dirname, join, resolve } from "node:path";
import { infoAt, realPathOf, targetInfoAt } from "../../core/files/disk.ts";
import { type IgnoreRule, parseIgnoreRules } from "../../core/files/ignore_rules.ts";
import { ancestorsOf, childOf, nameOf, parentOf, relativeTo } from "../../core/files/relative_path.ts";
import { indexAt } from "../git/repositories.ts";
import { readSmallFile } from "./exact_read.ts";

const LARGEST_RULES_BYTES = 2 ** 20;

/** All that was read to decide what is ignored, so that the same is decided after a command has changed those files. */
export interface IgnoreFacts {
  /** The workspace's path within its repository, if that starts above it. */
  prefix: string;
  /** The text of the rules in each folder from the repository's root down to the workspace's parent. */
  outer: string[];
  /** By folder: the text of its rules, and whether it is the root of a repository. */
  folders: [path: string, rules: string, isRepository: boolean][];
  /** The paths that rules ignore, but that git tracks or that hold something tracked. */
  tracked: string[];
}

/** What applies to the entries of one folder. */
export interface IgnoreScope {
  rules: IgnoreRule[];
  /** Takes a path from the outermost repository's root. */
  tracks?: (path: string) => boolean;
}

export class Ignoring {
  readonly #prefix: string;
  readonly #outer: string[];
  readonly #folders: Map<string, [rules: string, isRepository: boolean]>;
  readonly #tracked: Set<string>;
  readonly #isReplay: boolean;

  /** `gitFolders` are where a `.git` file may lead, beside the workspace. With `facts`, nothing is read. */
  constructor(readonly workspace: string, private readonly gitFolders: string[], facts?: IgnoreFacts) {
    const { prefix, outer } = facts ?? this.#readOuterRules();
    this.#prefix = prefix;
    this.#outer = outer;
    this.#folders = new Map(facts?.folders.map(([path, ...rest]) => [path, rest]));
    this.#tracked = new Set(facts?.tracked);
    this.#isReplay = facts !== undefined;
  }

  get facts(): IgnoreFacts {
    const folders = Array.from(this.#folders, ([path, rest]): IgnoreFacts["folders"][number] => [path, ...rest]);
    return { prefix: this.#prefix, outer: this.#outer, folders, tracked: [...this.#tracked] };
  }

  /** What the workspace inherits from a repository that starts above it. */
  outerScope(): IgnoreScope {
    if (this.#prefix === "") return { rules: [] };
    const folders = ["", ...ancestorsOf(this.#prefix)];
    const rules = this.#outer.flatMap((text, depth) => parseIgnoreRules(text, folders[depth]));
    // A repository of the whole home folder ignores nearly everything, and says nothing of the projects in it.
    const isLeftOut = [...folders.slice(1), this.#prefix].some((path) => matches(rules, path, "directory"));
    if (isLeftOut) return { rules: [] };
    return { rules, tracks: this.#indexOf(join(this.workspace, "../".repeat(folders.length)), "") };
  }

  /** Adds a folder's own rules to those that it inherits. `has` says whether it holds a name. */
  scopeIn(folder: string, inherited: IgnoreScope, has: (name: string) => boolean): IgnoreScope {
    if (!this.#isReplay && (has(".git") || has(".gitignore"))) {
      this.#folders.set(folder, [this.#rulesIn(join(this.workspace, folder), has(".git")), has(".git")]);
    }
    const known = this.#folders.get(folder);
    if (!known) return inherited;
    const [text, isRepository] = known;
    const base = childOf(this.#prefix, folder);
    const rules = parseIgnoreRules(text, base);
    if (isRepository) return { rules, tracks: this.#indexOf(join(this.workspace, folder), base) };
    return { ...inherited, rules: [...inherited.rules, ...rules] };
  }

  /** Whether the rules name `path` itself. */
  ignores({ rules }: IgnoreScope, path: string, type: string): boolean {
    return matches(rules, childOf(this.#prefix, path), type);
  }

  /** Whether git tracks `path`, or something beneath it. */
  tracks(scope: IgnoreScope, path: string): boolean {
    if (!this.#isReplay && scope.tracks?.(childOf(this.#prefix, path))) this.#tracked.add(path);
    return this.#tracked.has(path);
  }

  #readOuterRules(): { prefix: string; outer: string[] } {
    const above: string[] = [];
    let prefix = "";
    for (let folder = this.workspace; !targetInfoAt(join(folder, ".git")); folder = dirname(folder)) {
      if (folder === dirname(folder)) return { prefix: "", outer: [] };
      prefix = childOf(basename(folder), prefix);
      above.unshift(dirname(folder));
    }
    return { prefix, outer: above.map((folder, depth) => this.#rulesIn(folder, depth === 0)) };
  }

  #rulesIn(folder: string, isRepository: boolean): string {
    const gitFolder = isRepository ? this.#gitFolderOf(folder) : undefined;
    const excluded = gitFolder === undefined ? "" : textAt(join(gitFolder, "info", "exclude"));
    return `${excluded}\n${textAt(join(folder, ".gitignore"))}`;
  }

  /** The index is read only once something ignored is met. `base` is the repository's root, as `tracks` names paths. */
  #indexOf(repository: string, base: string): IgnoreScope["tracks"] {
    let indexes: ((path: string) => boolean)[] | undefined;
    return (path) => {
      indexes ??= this.#readIndexes(repository);
      return indexes.some((has) => has(base === "" ? path : path.slice(base.length + 1)));
    };
  }

  #readIndexes(repository: string): ((path: string) => boolean)[] {
    const gitFolder = this.#gitFolderOf(repository);
    if (gitFolder === undefined) return [];
    try {
      const files = Array.from(Deno.readDirSync(gitFolder), ({ name }) => join(gitFolder, name));
      return files.filter((file) => /^(index|sharedindex\.\w+)$/.test(basename(file)))
        .flatMap((file) => indexAt(file) ?? [])
        .map((index) => (path) => index.at(path).length + index.beneath(path).length > 0);
    } catch {
      return [];
    }
  }

  /** A submodule or a linked worktree has a `.git` file that names its folder. */
  #gitFolderOf(repository: string): string | undefined {
    const place = join(repository, ".git");
    const named = /^gitdir: (.+)/.exec(textAt(place))?.[1];
    if (named === undefined) return place;
    const real = realPathOf(resolve(repository, named));
    const isAllowed = real && [this.workspace, ...this.gitFolders].some((root) => relativeTo(root, real) !== undefined);
    return isAllowed ? real : undefined;
  }
}

/** Whether git would ignore `path` in the workspace `root`. A path that does not exist is taken for a folder. */
export function isIgnored(root: string, path: string): boolean {
  const ignoring = new Ignoring(root, []);
  const type = infoAt(join(root, path))?.isDirectory === false ? "file" : "directory";
  let scope = ignoring.outerScope();
  for (const step of [...ancestorsOf(path), path]) {
    if (nameOf(step) === ".git") return false;
    const folder = parentOf(step);
    scope = ignoring.scopeIn(folder, scope, (name) => infoAt(join(root, folder, name)) !== undefined);
    if (ignoring.ignores(scope, step, step === path ? type : "directory")) return !ignoring.tracks(scope, path);
  }
  return false;
}

function matches(rules: IgnoreRule[], path: string, type: string): boolean {
  const entry = { name: nameOf(path), path, type };
  return rules.findLast((rule) => rule.matches(entry))?.negated === false;
}

function textAt(path: string): string {
  return new TextDecoder().decode(readSmallFile(path, path, LARGEST_RULES_BYTES));
}
