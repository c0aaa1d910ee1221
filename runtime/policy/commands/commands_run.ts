// Finds the commands that a line may run, for rules that restrict. Finding too many is safe, so wherever the line
// cannot be read for certain, it is also split at every operator, in quotes or not.
import {
  CODE_OPTION,
  EVALUATORS,
  GIT,
  GIT_COMMANDS,
  GIT_EVALUATORS,
  INTERPRETERS,
  PLAIN_PROGRAMS,
  SHELLS,
  SQL_CLIENTS,
  SUBCOMMAND_WRAPPERS,
  type Wrapper,
  WRAPPERS,
} from "../../core/known_programs.ts";
import { childrenOf, type Command, type SyntaxNode } from "../../core/shell_parser.ts";
import { simpleCommands } from "../command_match.ts";
import { familyOf, parseCommand, programOf } from "./parse.ts";

/** How many shells within shells are parsed. Text that is deeper is only split. */
const DEEPEST_SHELL = 8;
/** How much is parsed in all, counting the text that a line hands to other shells. */
const PARSED = { timesTheLine: 4, more: 20_000 };
/** How many places in one command are tried as the start of another. It keeps the work in step with the text. */
const MOST_STARTS = 32;
/** Stands for the words that `xargs` adds. */
const MORE_WORDS = "$@";

export interface CommandsRun {
  /** Each as its words without quotes. A wrapper is listed, and so is the command that it runs. */
  commands: string[][];
  /** The texts between the operators. They keep the redirections and keywords, which a pattern may spell. */
  pieces: string[];
}

export function commandsRun(text: string): CommandsRun {
  const finder = new Finder(text.length * PARSED.timesTheLine + PARSED.more);
  finder.script(text, 0);
  if (finder.room < 0) finder.split(text);
  return { commands: finder.commands, pieces: finder.withoutData.flatMap(simpleCommands) };
}

class Finder {
  readonly commands: string[][] = [];
  readonly withoutData: string[] = [];
  readonly #seen = new Set<string>();

  /** `room` is how many more characters may be read. It is negative once a text has been left out. */
  constructor(public room: number) {}

  script(text: string, depth: number): void {
    if (this.room < 0 || this.#seen.has(text)) return;
    this.#seen.add(text);
    this.room -= text.length;
    if (this.room < 0) return;
    const tree = depth < DEEPEST_SHELL ? parseCommand(text) : undefined;
    if (!tree) return this.split(text);
    const nodes = descendantsOf(tree);
    if (/\$\{?IFS/.test(text) || nodes.some(differsInDash)) this.split(text);
    else this.withoutData.push(withoutData(text, tree));
    const commands = nodes.filter((node) => node.type === "Command");
    const run = commands.flatMap((command) => unwrapped(wordsOf(command)));
    for (const command of commands) this.#addAssignments(command, depth);
    for (const words of run) {
      this.commands.push(words);
      for (const code of shellCodeIn(words)) this.script(code, depth + 1);
      if (isOtherLanguage(words)) this.split(words.slice(1).join("\n"));
    }
    // Which text reaches which program is not followed. If any is run, all of it may be.
    const written = filesWritten(nodes, run);
    if (run.some((words) => runsData(words, written))) {
      for (const data of dataIn(nodes, run)) this.script(data, depth + 1);
    } else {
      const fed = commands.filter((command) => unwrapped(wordsOf(command)).some(isOtherLanguage));
      for (const data of dataIn(fed.flatMap(({ redirects }) => redirects), [])) this.split(data);
    }
  }

  /** A pattern may spell a command's assignments, and some variables hold a command. */
  #addAssignments(command: Command, depth: number): void {
    const assignments = command.prefix.filter((node) => node.type === "Assignment");
    if (assignments.length === 0) return;
    const pairs = assignments.map(({ name, value }) => [name, value.type === "Word" ? value.value : ""]);
    this.commands.push([...pairs.map((pair) => pair.join("=")), ...wordsOf(command)]);
    for (const [name, value] of pairs) if (/(PAGER|EDITOR|_COMMAND)$/.test(name)) this.script(value, depth + 1);
  }

  split(text: string): void {
    for (const command of simpleCommands(text)) {
      for (const words of unwrapped(command.split(" "))) this.commands.push(words);
    }
  }
}

/** `node` and all beneath it, in the order written. */
function descendantsOf(node: SyntaxNode, enters = (_: SyntaxNode) => true): SyntaxNode[] {
  const found: SyntaxNode[] = [];
  const pending = [node];
  for (let next = pending.pop(); next; next = pending.pop()) {
    found.push(next);
    if (!enters(next)) continue;
    for (const child of childrenOf(next).reverse()) pending.push(child);
  }
  return found;
}

/** `text` without the bodies of its here-documents, and with no operator left in its quotes. */
function withoutData(text: string, tree: SyntaxNode): string {
  const isData = ({ type }: SyntaxNode) => type === "HereDocBody" || type.endsWith("Quoted");
  // Places between backquotes may count from the start of another text.
  const hasOwnText = (node: SyntaxNode) => node.type === "Script" && node.source !== undefined;
  const data = descendantsOf(tree, (node) => !isData(node) && !hasOwnText(node)).filter(isData);
  let result = "";
  let copied = 0;
  for (const { type, pos, end } of data.sort((a, b) => a.pos - b.pos)) {
    if (pos < copied) continue;
    result += text.slice(copied, pos);
    if (type !== "HereDocBody") result += text.slice(pos, end).replace(/[;&|\n\r()`{}]/g, " ");
    copied = end;
  }
  return result + text.slice(copied);
}

function wordsOf({ name, args }: Command): string[] {
  return name ? [name.value, ...args.map((word) => word.type === "Word" ? word.value : word.text)] : [];
}

/** Whether dash could find a command in this where bash, and so the parser, sees none. */
function differsInDash(node: SyntaxNode): boolean {
  switch (node.type) {
    case "AnsiCQuoted":
      return node.text.includes("\\'");
    case "Redirect":
      return node.operator.startsWith("&");
    case "ParameterExpansion":
    case "ArithmeticExpansion":
      return /['\\]|^\$\[/.test(node.text);
    case "HereDoc":
      return !node.closing || /[$\n]/.test(node.delimiter?.text ?? "");
    case "TestLogical":
    case "ArithmeticCommand":
    case "ExtendedGlob":
      return true;
    default:
      return false;
  }
}

/** A command, and each command that it runs as a wrapper: `sudo env A=1 rm x` gives three. */
export function unwrapped(words: string[]): string[][] {
  if (words.length === 0) return [];
  const starts = new Set([0]);
  for (const start of starts) {
    for (const next of wrappedAt(words, start)) if (next < words.length) starts.add(next);
  }
  const commands = firstAndLast([...starts]).map((start) => words.slice(start));
  const executed = commands.flatMap(executedByFind);
  const addsWords = commands.some(([name]) => familyOf(name) === "xargs");
  return [...commands, ...executed, ...addsWords ? commands.slice(1).map((one) => [...one, MORE_WORDS]) : []];
}

function firstAndLast<T>(items: T[]): T[] {
  return items.length <= MOST_STARTS ? items : [...items.slice(0, MOST_STARTS / 2), ...items.slice(-MOST_STARTS / 2)];
}

/** Where the command may start that the one at `start` runs. */
function wrappedAt(words: string[], start: number): number[] {
  if (/^[A-Za-z_]\w*=/.test(words[start])) return [start + 1];
  const program = familyOf(words[start]);
  // `command -v` only looks a name up.
  if (program === "command" && /^-[vV]$/.test(words[start + 1] ?? "")) return [];
  const wrapper = WRAPPERS.get(program);
  const bySubcommand = SUBCOMMAND_WRAPPERS.get(`${program}:${words[start + 1]}`);
  const grammar = wrapper ?? bySubcommand;
  if (!grammar) return [];
  const operands = firstOperands(words, start + (wrapper ? 1 : 2), grammar);
  return operands.flatMap((at) => grammar.skips > 0 ? firstOperands(words, at + grammar.skips, grammar) : [at]);
}

/** Where the first operand may be, from `start` on. An option that is not known may or may not take a value. */
function firstOperands(words: string[], start: number, grammar: Partial<Wrapper>): number[] {
  const { flags = [], valued = [], code = [] } = grammar;
  const places = new Set([start]);
  const operands: number[] = [];
  for (const at of places) {
    const word = words[at];
    if (word === undefined) continue;
    if (!/^[-+]/.test(word)) {
      operands.push(at);
      continue;
    }
    const takesValue = valued.includes(word) || code.includes(word);
    if (!takesValue) places.add(at + 1);
    if (takesValue || !(flags.includes(word) || word.includes("=") || word === "--")) places.add(at + 2);
  }
  return firstAndLast(operands);
}

function executedByFind([name, ...args]: string[]): string[][] {
  if (familyOf(name) !== "find") return [];
  const commands: string[][] = [];
  let current: string[] | undefined;
  for (const word of args) {
    if (/^-(exec|ok)(dir)?$/.test(word)) commands.push(current = []);
    else if (word === ";" || word === "+") current = undefined;
    else current?.push(word);
  }
  return commands.flatMap(unwrapped);
}

const GIT_FLAGS = (
  "-p -P --paginate --no-pager --bare --no-optional-locks --no-replace-objects --no-lazy-fetch --no-advice " +
  "--literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs"
).split(" ");

/** A command without its program's folder, and without the options before its subcommand: `git -C x push`. */
export function withoutGlobalOptions(words: string[]): string[][] {
  const program = programOf(words[0]);
  if (program.startsWith("git-")) return [["git", program.slice("git-".length), ...words.slice(1)]];
  if (familyOf(program) !== "git") return firstOperands(words, 1, {}).map((at) => [program, ...words.slice(at)]);
  return firstOperands(words, 1, { ...GIT, flags: GIT_FLAGS }).map((at) => {
    const definition = `alias.${words[at]}=`;
    const alias = words.slice(1, at).findLast((word) => word.startsWith(definition))?.slice(definition.length);
    return ["git", ...alias?.trim().split(/\s+/) ?? [words[at]], ...words.slice(at + 1)];
  });
}

/** The texts among a command's arguments that it hands to a shell. */
function shellCodeIn([name, ...args]: string[]): string[] {
  const program = familyOf(name);
  if (program === "eval") return [args.join(" ")];
  if (program === "trap") return args;
  if (program === "alias") return args.map(afterEquals);
  if (EVALUATORS.includes(program)) {
    // Such as `ssh HOST WORDS` and `watch -n 1 WORDS`. The command may start at any word.
    return [...args, ...args.slice(0, MOST_STARTS).map((_, at) => args.slice(at).join(" "))];
  }
  const values = args.flatMap((word, at) => {
    const [option] = word.split("=", 1);
    if (!takesCode(program, option)) return [];
    return [word.includes("=") ? afterEquals(word) : args[at + 1] ?? ""];
  });
  // A shell may follow a wrapper that is not known, as in `docker run IMAGE sh -c TEXT`.
  const words = PLAIN_PROGRAMS.has(program) || program === "echo" ? [] : [name, ...args];
  const shellAt = words.findIndex((word) => SHELLS.includes(familyOf(word)));
  const optionAt = shellAt < 0
    ? -1
    : words.findIndex((word, at) => at > shellAt && /^-[A-Za-z]*c[A-Za-z]*$/.test(word));
  return [...values, ...optionAt < 0 ? [] : words.slice(optionAt + 1), ...program === "git" ? gitCodeIn(args) : []];
}

function takesCode(program: string, option: string): boolean {
  if (INTERPRETERS.has(program)) return false;
  if (CODE_OPTION.test(option) || PLAIN_PROGRAMS.get(program)?.code?.includes(option)) return true;
  return WRAPPERS.has(program) || program === "npm" ? /^(-S|-c|--split-string|--call)$/.test(option) : false;
}

function gitCodeIn(args: string[]): string[] {
  const settings = args.filter((_, at) => args[at - 1] === "-c").map(afterEquals);
  const inSubcommands = withoutGlobalOptions(["git", ...args]).flatMap(([, subcommand, ...rest]) => {
    if (GIT_EVALUATORS.test([subcommand, ...rest, ""].join(" "))) {
      return [...rest, ...rest.slice(0, MOST_STARTS).map((_, at) => rest.slice(at).join(" "))];
    }
    return rest.filter((_, at) => GIT_COMMANDS.get(subcommand)?.code?.includes(rest[at - 1]));
  });
  // An alias that starts with "!" is shell code.
  return [...settings, ...inSubcommands].map((code) => code.replace(/^!/, ""));
}

function afterEquals(word: string): string {
  return word.slice(word.indexOf("=") + 1);
}

/** Whether a command is given code in a language that is not parsed here, and that can start programs. */
function isOtherLanguage([name, ...args]: string[]): boolean {
  const program = familyOf(name);
  const interpreter = INTERPRETERS.get(program);
  if (!interpreter) return SQL_CLIENTS.has(program) || (program === "make" && args.includes("-"));
  if (interpreter.operandIsText) return args.some((word) => /system|getline|\| *"/.test(word));
  const script = args.find((word) => !word.startsWith("-"));
  const isInline = (word: string) => interpreter.inline.includes(word) || /^(-[a-z]*[ce]?|eval)$/.test(word);
  return script === undefined || args.slice(0, args.indexOf(script) + 1).some(isInline);
}

/** The names, without their folders, of the files that a line writes text to. */
function filesWritten(nodes: SyntaxNode[], run: string[][]): Set<string> {
  const targets = nodes.flatMap((node) =>
    node.type === "Redirect" && node.operator.includes(">") && node.target ? [node.target.value] : []
  );
  const copies = run.filter(([name]) => ["tee", "cp", "mv"].includes(familyOf(name))).flatMap((words) =>
    words.slice(1)
  );
  return new Set([...targets, ...copies].map(programOf));
}

/** Whether a command may run text that the line holds as data: from its input, a variable or a file just written. */
function runsData([name, ...args]: string[], written: Set<string>): boolean {
  const isComputed = (word: string) => /^(\$|`|<\()/.test(word) && word !== MORE_WORDS;
  if ((isComputed(name) && !name.includes("/")) || (name.includes("/") && written.has(programOf(name)))) return true;
  const program = familyOf(name);
  if (EVALUATORS.includes(program)) return true;
  if (program === "xargs") return args.some((word) => [...SHELLS, "env"].includes(familyOf(word)));
  if (program === "eval") return args.some((word) => /[$`]/.test(word));
  if (!SHELLS.includes(program) && program !== "." && program !== "source") return false;
  const operands = firstOperands(args, 0, { valued: ["-o", "+o", "-O"], flags: args }).map((at) => args[at]);
  const readsInput = operands.length === 0 || args.some((word) => /^(-[a-z]*s[a-z]*|\/dev\/.*)$/.test(word));
  return readsInput || operands.some((word) => isComputed(word) || written.has(programOf(word)));
}

/** The texts that could be a script: here-documents, the values of variables, and what is printed. */
function dataIn(nodes: readonly SyntaxNode[], run: string[][]): string[] {
  const held = nodes.flatMap((node) => {
    if (node.type === "HereDoc") return [node.body.text];
    if (node.type === "HereString") return node.target?.value ?? [];
    return node.type === "Assignment" && node.value.type === "Word" ? [node.value.value] : [];
  });
  const printed = run.filter(([name]) => ["echo", "printf"].includes(familyOf(name))).flatMap(([, ...args]) => {
    const words = args.filter((word) => !/^-[neE]+$/.test(word));
    return [...words, words.join(" ")].map((text) => text.replaceAll("\\n", "\n"));
  });
  return [...held, ...printed];
}
