// Tells a command line that only reads. The wall is what keeps such a line from writing, so a mistake here makes a
// command fail where it should have asked. The lists are still strict, since a command's private home stays writable.
import { withoutGlobalOptions } from "./commands_run.ts";
import { type LiteralCommand, literalCommands } from "./literal_commands.ts";

/** Whether a program only reads, given these arguments. */
type Check = (args: string[]) => boolean;

const always: Check = () => true;
const without = (option: RegExp): Check => (args) => !args.some((word) => option.test(word));
const onlyOneOf = (...words: string[]): Check => (args) => args.length === 1 && words.includes(args[0]);
const operandsOf = (args: string[]) => args.filter((word) => !/^-./.test(word));

/** A table in which one check serves all the names in its key. */
function byName(entries: Record<string, Check>): Map<string, Check> {
  return new Map(Object.entries(entries).flatMap(([names, check]) => names.split(" ").map((name) => [name, check])));
}

const PROGRAMS = byName({
  "ls cat tac nl head tail wc stat du df pwd cd basename dirname realpath readlink which type true false echo": always,
  "grep egrep fgrep cut tr paste join comm cmp diff fold fmt expand column rev seq od hexdump strings jq": always,
  "md5sum sha1sum sha256sum sha512sum cksum base64 uname whoami id nproc": always,
  "printf test [": without(/^-v/),
  rg: without(/^--(pre|hostname-bin)(=|$)/),
  "fd fdfind": without(/^(-[A-Za-z]*[xX]|--exec)/),
  find: without(/^-(exec|execdir|ok|okdir|delete|fls|fprint.*)$/),
  sort: without(/^(-[A-Za-z]*o|--o|--co)/),
  tree: without(/^-[A-Za-z]*[oR]/),
  file: without(/^(-[A-Za-z]*C|--co)/),
  date: without(/^(-[a-z]*s|--s|\d)/),
  // A second operand is the file to write.
  "uniq xxd": (args) => operandsOf(args).filter((word) => !/^\d+$/.test(word)).length <= 1,
  "awk gawk mawk": awkOnlyPrints,
  sed: sedOnlyPrints,
  git: gitOnlyReads,
  "node npm deno ruby make": onlyOneOf("--version", "-v"),
  "python python3 pip pip3 cargo rustc": onlyOneOf("--version", "-V"),
  "cc gcc g++ clang cmake bash": onlyOneOf("--version"),
  java: onlyOneOf("--version", "-version"),
  go: onlyOneOf("version"),
  command: ([option]) => option === "-v",
  xargs: (args) => {
    const words = args.join("\0").replace(/^(?:(?:-[0r]+|-[nLP]\0?\d+|-[Id]\0?[^\0]+)\0)*/, "").split("\0");
    // The input may add any option, so only a program that has none that writes will do.
    return PROGRAMS.get(words[0]) === always;
  },
});

/** Assignments that change only how text is sorted or shown. */
const HARMLESS_ASSIGNMENT = /^(LC_[A-Z]+|LANG|TZ|NO_COLOR|COLUMNS)=|^(GIT_)?PAGER=(cat)?$/;

/** What a line that only reads needs of the workspace, beside its files. */
export interface ReadingNeeds {
  listsFolders: boolean;
  usesGit: boolean;
}

/** `undefined` unless the line is made only of well-known reading programs. */
export function readingNeeds(line: string): ReadingNeeds | undefined {
  const commands = literalCommands(line);
  const onlyReads = commands?.every(({ assignments, words: [program, ...args] }) =>
    assignments.every((word) => HARMLESS_ASSIGNMENT.test(word)) && PROGRAMS.get(program)?.(args)
  );
  if (!commands || !onlyReads) return undefined;
  return { listsFolders: commands.some(listsFolders), usesGit: commands.some(({ words }) => words[0] === "git") };
}

function listsFolders({ words: [program, ...args], hasGlob }: LiteralCommand): boolean {
  if (hasGlob || /^(ls|du|find|fd|fdfind|rg|tree|diff|xargs)$/.test(program)) return true;
  if (program.endsWith("grep")) return args.some((word) => /^(-[A-Za-z]*[rRd]|--(rec|der|dir))/.test(word));
  return program === "git" && args.some((word) => /^(status|ls-files|--untracked|--no-index)$/.test(word));
}

function awkOnlyPrints(args: string[]): boolean {
  // Before any `print`, a `>` can only compare.
  const redirects = (word: string) => word.includes("print") && word.includes(">", word.indexOf("print"));
  return !args.some((word) => /system|getline|\||@|^-(?![Fv])/.test(word) || redirects(word));
}

const SED_TEXT = String.raw`(?:[^/\\\n]|\\.)*`;
const SED_ADDRESS = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/${SED_TEXT}/I?)`;
const SED_ACTION = String.raw`(?:[pdqQnl=]|s/${SED_TEXT}/${SED_TEXT}/[gpiI\d]*|s\|[^|\n]*\|[^|\n]*\|[gpiI\d]*)`;
/** One command that neither writes a file (`w`) nor runs one (`e`), or the start or end of a block. */
const SED_COMMAND = new RegExp(
  String.raw`[\s;]*(?:(?:${SED_ADDRESS}(?:,${SED_ADDRESS})? *)?(?:! *)?(?:\{|${SED_ACTION} *(?=[;}\n]|$))|\}|$)`,
  "gy",
);

function sedOnlyPrints(args: string[]): boolean {
  const isKnownOption = (word: string) => /^(-[nErsuz]*e?|--(quiet|silent|regexp-extended))$/.test(word);
  if (!args.filter((word) => word.startsWith("-")).every(isKnownOption)) return false;
  const given = args.filter((_, at) => /^-\w*e$/.test(args[at - 1] ?? ""));
  const scripts = given.length > 0 ? given : operandsOf(args).slice(0, 1);
  return scripts.length > 0 && scripts.every((script) => script.replace(SED_COMMAND, "") === "");
}

const firstIs = (...words: string[]): Check => ([first]) => words.includes(first);

/** `git branch` and `git tag` make one when they are given a name, unless an option says to list. */
function onlyLists(args: string[]): boolean {
  const filter = /^(-l|--(list|contains|no-contains|merged|no-merged|points-at))(=|$)/;
  const display = /^(-[arv]+|-n\d*|--(all|remotes|verbose|show-current|no-color|color|sort=.*|format=.*))$/;
  const options = args.filter((word) => word.startsWith("-"));
  return options.every((word) => filter.test(word) || display.test(word)) &&
    (options.length === args.length || options.some((word) => filter.test(word)));
}

const GIT_COMMANDS = byName({
  "status log diff show blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file merge-base": always,
  "show-ref for-each-ref name-rev check-ignore check-attr diff-tree diff-files diff-index count-objects": always,
  "cherry range-diff show-branch version": always,
  grep: without(/^(-[A-Za-z]*O|--op)/),
  "branch tag": onlyLists,
  stash: firstIs("list", "show"),
  worktree: firstIs("list"),
  submodule: firstIs("status"),
  reflog: without(/^(expire|delete|drop|write)$/),
  remote: (args) => operandsOf(args).length === 0 || args[0] === "get-url",
  config: (args) =>
    args.some((word) => /^(--get(-all|-regexp)?|--list|-l)$/.test(word)) || firstIs("get", "list")(args),
});

function gitOnlyReads(args: string[]): boolean {
  if (args.join(" ") === "--version") return true;
  const [, subcommand, ...rest] = withoutGlobalOptions(["git", ...args])[0] ?? [];
  const globalOptions = args.slice(0, args.length - rest.length - 1);
  const isHarmless = (word: string, at: number) =>
    /^(-C|-P|--no-pager|--no-optional-locks)$/.test(word) || globalOptions[at - 1] === "-C";
  if (!globalOptions.every(isHarmless) || rest.some((word) => /^--output(=|$)/.test(word))) return false;
  return GIT_COMMANDS.get(subcommand)?.(rest) ?? false;
}
