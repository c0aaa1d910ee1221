// Whether an APPROVE pattern covers one command of a list or pipeline. A pattern speaks of one program and its
// arguments, so it must not come to cover a command that runs other text, or that changes what its neighbours mean.
import { textGlob } from "../../core/glob.ts";
import {
  CODE_OPTION,
  EVALUATORS,
  GIT_EVALUATORS,
  INTERPRETERS,
  RUNS_TEXT,
  SHELLS,
  SQL_CLIENTS,
} from "../../core/known_programs.ts";
import { bareText, hasParentStep, isPlainCommand, spaced } from "../command_match.ts";
import { unwrapped } from "./commands_run.ts";
import type { LiteralCommand } from "./literal_commands.ts";
import { familyOf } from "./parse.ts";

/** The shell's own commands that change its state, or that evaluate their arguments. */
const CHANGES_SHELL = new Set(
  ("cd chdir pushd popd . source eval exec command builtin trap alias unalias hash enable set shopt unset export " +
    "readonly local declare typeset let read mapfile readarray getopts umask ulimit wait jobs bind fc history " +
    "compgen complete").split(" "),
);

/** With `-v`, bash takes a word for a variable's name: it sets it, and runs what its subscript holds. */
const TAKES_VARIABLE = ["printf", "test", "["];

/** Stands for an escaped space, which must not match the space between two words of a pattern. */
const ESCAPED_SPACE = "\\␣";

export function commandApprover(pattern: string): (command: LiteralCommand) => boolean {
  const whole = spaced(pattern);
  const [prefix] = /^(?:[A-Za-z_]\w*=(?:[^ '"]|'[^']*'|"[^"]*")* )*/.exec(whole)!;
  // Each assignment is matched by itself, so that a star in one cannot stand for another or for a program.
  const assignments = (prefix.match(/(?:[^ '"]|'[^']*'|"[^"]*")+/g) ?? []).map((glob) => textGlob(glob));
  const rest = textGlob(whole.slice(prefix.length));
  return (command) => {
    if (command.readsFile) return false;
    const text = [...command.assignments, ...command.written].join(" ");
    if (command.isPiped && runsItsInput(command.words, whole)) return false;
    if (text === whole) return true;
    if (hasParentStep(bareText(text)) || command.words.some(hasParentStep) || !isWithinWords(command, whole)) {
      return false;
    }
    if (command.assignments.length !== assignments.length) return false;
    return assignments.every((matches, index) => matches(command.assignments[index])) &&
      rest(command.written.join(" ").replace(/\\[ \t]/g, ESCAPED_SPACE));
  };
}

/** Whether a pattern with wildcards may cover this command at all. */
function isWithinWords({ words, written }: LiteralCommand, pattern: string): boolean {
  const [name] = words;
  // A rule for `cd` can only be meant for the commands after it.
  if (name === "cd") return /\bcd\b|^\*+$/.test(pattern);
  if (CHANGES_SHELL.has(name)) return false;
  // A glob could become `-v` too.
  if (TAKES_VARIABLE.includes(name) && mayNameVariable(words, written)) return false;
  return isPlainCommand(written.join(" ")) || !runsItsArguments(words);
}

function mayNameVariable(words: string[], written: string[]): boolean {
  const last = words[0] === "printf" ? 2 : words.length;
  const isGlob = (word: string) => /[*?[]/.test(word.replace(/'[^']*'|"[^"]*"/g, ""));
  return words.slice(1, last).some((word) => word.startsWith("-v")) || written.slice(1, last).some(isGlob);
}

/** Whether quoted punctuation in these words could become syntax after all. */
function runsItsArguments(words: string[]): boolean {
  if (words.some((word) => CODE_OPTION.test(word.split("=", 1)[0]))) return true;
  return unwrapped(words).some(([name, ...args]) => {
    const program = familyOf(name);
    if (SHELLS.includes(program) || EVALUATORS.includes(program) || program === "eval") return true;
    if (INTERPRETERS.has(program)) return args.some((word) => RUNS_TEXT.test(word));
    if (program === "find") return args.some((word) => /^-(exec|ok)(dir)?$/.test(word));
    if (program === "git") return GIT_EVALUATORS.test(args.join(" ")) || args.some((word) => /^-[cxO]/.test(word));
    // Such as `docker run IMAGE sh -c TEXT`, `env -S TEXT` and `npx -c TEXT`.
    if (["env", "npx", "npm", "flock"].includes(program) && args.some((word) => /^(-[Sc]|--split|--call)/.test(word))) {
      return true;
    }
    return args.some((word, index) => SHELLS.includes(familyOf(word)) && /^-\w*c$/.test(args[index + 1] ?? ""));
  });
}

/** Whether what comes through a pipe would be run, or become words that the pattern does not leave room for. */
function runsItsInput(words: string[], pattern: string): boolean {
  return unwrapped(words).some(([name, ...args]) => {
    const program = familyOf(name);
    if (program === "xargs") return !pattern.endsWith("*");
    const isShell = SHELLS.includes(program) || EVALUATORS.includes(program) || [".", "source"].includes(program);
    if (isShell || SQL_CLIENTS.has(program)) return true;
    const interpreter = INTERPRETERS.get(program);
    if (!interpreter) return false;
    if (interpreter.operandIsText) return args.some((word) => /^(-f|--file=)?(-|\/dev\/stdin)$/.test(word));
    const script = args.find((word) => word === "-" || !word.startsWith("-"));
    return script === undefined || /^(-$|\/(dev|proc)\/)/.test(script) || args[0] === "-i";
  });
}
