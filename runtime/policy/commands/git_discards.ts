// The rules of the `coding` preset: which git commands throw away work that no commit holds. They are code and not
// patterns, since an option may stand anywhere, be shortened or share a word with others.
import { join } from "node:path/posix";
import { withoutGlobalOptions } from "./commands_run.ts";
import { familyOf } from "./parse.ts";

export interface Discard {
  /** The subcommand, such as `reset`. */
  kind: string;
  /** Completes "git KIND ...". */
  effect: string;
}

/** Where a line runs. */
export interface Surroundings {
  /** Relative to the workspace. */
  cwd: string;
  exists(path: string): boolean;
}

interface GitArguments {
  /** Whether one of these options is given, in full or shortened. */
  has(...options: string[]): boolean;
  operands: string[];
  /** Whether an operand names files, and not a branch. */
  isPath(operand: string): boolean;
}

const CHANGES = "would discard uncommitted changes";
const FORCE = ["-f", "--force"];

interface Subcommand {
  effect: string;
  /** Its options that take a value. */
  valued?: string[];
  discards(args: GitArguments): boolean;
}

const ABANDONS: Subcommand = {
  effect: "would discard the changes made since it stopped",
  valued: ["-m", "-X", "-s", "-x"],
  discards: ({ has }) => has("--abort", "--skip"),
};

const SUBCOMMANDS = new Map<string, Subcommand>(Object.entries(
  {
    reset: { effect: CHANGES, discards: ({ has }) => has("--hard", "--merge") },
    checkout: {
      effect: CHANGES,
      valued: ["-b", "-B", "--orphan"],
      discards({ has, operands, isPath }) {
        if (has(...FORCE, "--", "-p", "--patch", "--ours", "--theirs", "--pathspec-from-file")) return true;
        return !has("-b", "-B", "--orphan") && (operands.length > 1 || operands.some(isPath));
      },
    },
    restore: {
      effect: CHANGES,
      valued: ["-s", "--source"],
      discards: ({ has }) => !has("-S", "--staged") || has("-W", "--worktree"),
    },
    switch: { effect: CHANGES, valued: ["-c", "-C"], discards: ({ has }) => has(...FORCE, "--discard-changes") },
    clean: {
      effect: "would remove untracked files",
      valued: ["-e", "--exclude"],
      discards: ({ has }) => !has("-n", "--dry-run") || has("--no-dry-run"),
    },
    stash: {
      effect: "would discard stashed changes",
      valued: ["-m", "--message"],
      discards: ({ operands }) => ["drop", "clear"].includes(operands[0]),
    },
    rm: { effect: CHANGES, discards: ({ has }) => has(...FORCE) && !has("--cached", "-n", "--dry-run") },
    mv: { effect: "could overwrite uncommitted changes", discards: ({ has }) => has(...FORCE) },
    "checkout-index": { effect: CHANGES, discards: ({ has }) => has(...FORCE) },
    "read-tree": { effect: CHANGES, discards: ({ has }) => has("--reset") && has("-u") },
    worktree: { effect: CHANGES, discards: ({ has, operands }) => operands[0] === "remove" && has(...FORCE) },
    submodule: {
      effect: CHANGES,
      discards: ({ has, operands }) => ["update", "deinit"].includes(operands[0]) && has(...FORCE),
    },
    merge: ABANDONS,
    rebase: ABANDONS,
    "cherry-pick": ABANDONS,
    revert: ABANDONS,
    am: ABANDONS,
  } satisfies Record<string, Subcommand>,
));

/** How many of the folders that a line enters are searched for an operand of `git checkout`. */
const MOST_FOLDERS = 16;

/** One for each kind of discarding among `commands`, which come from `commandsRun`. */
export function gitDiscards(commands: string[][], { cwd, exists }: Surroundings): Discard[] {
  const folders = foldersEntered(commands, cwd);
  // No branch has these characters. What a variable holds is not known, so it counts as a path too.
  const isPath = (operand: string) =>
    /^[.:/]|[*?[$`]|\/$|^\{\}$/.test(operand) || folders.some((folder) => exists(within(folder, operand)));
  const found = new Map<string, Discard>();
  for (const [program, kind, ...words] of commands.flatMap(withoutGlobalOptions)) {
    const subcommand = program === "git" ? SUBCOMMANDS.get(kind) : undefined;
    if (!subcommand || found.has(kind)) continue;
    const args = { ...readArguments(words, subcommand.valued), isPath };
    if (!args.has("-h", "--help") && subcommand.discards(args)) found.set(kind, { kind, effect: subcommand.effect });
  }
  return [...found.values()];
}

/** The folders in which a command of the line may run. A `cd` may or may not outlast its subshell. */
function foldersEntered(commands: string[][], cwd: string): string[] {
  const folders = [cwd];
  for (const [name, ...args] of commands) {
    const changesFolder = ["cd", "pushd"].includes(familyOf(name));
    for (const target of changesFolder ? args.slice(-1) : args.filter((_, at) => args[at - 1] === "-C")) {
      if (folders.length < MOST_FOLDERS) folders.push(within(cwd, target), within(folders.at(-1)!, target));
    }
  }
  return [...new Set(folders)];
}

function within(folder: string, path: string): string {
  return path.startsWith("/") ? path : join(folder, path);
}

function readArguments(words: string[], valued: string[] = []): Omit<GitArguments, "isPath"> {
  const options: string[] = [];
  const operands: string[] = [];
  for (let at = 0; at < words.length; at++) {
    const word = words[at];
    if (options.at(-1) === "--" || !/^-./.test(word)) {
      operands.push(word);
    } else if (word.startsWith("--")) {
      options.push(word.split("=", 1)[0]);
      if (valued.includes(word)) at++;
    } else {
      const letters = Array.from(word.slice(1), (letter) => `-${letter}`);
      const valuedAt = letters.findIndex((letter) => valued.includes(letter));
      options.push(...new Set(valuedAt < 0 ? letters : letters.slice(0, valuedAt + 1)));
      if (valuedAt === letters.length - 1) at++;
    }
  }
  const isShortFor = (given: string, option: string) => /^--./.test(given) && option.startsWith(given);
  const has = (...wanted: string[]) =>
    options.some((given) => wanted.some((option) => given === option || isShortFor(given, option)));
  return { has, operands };
}
