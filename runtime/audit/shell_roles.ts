// Which words of a command name the program, and which are run as code. Redaction must leave both readable.
import type { SimpleCommand, Word } from "./shell_words.ts";

export const ASSIGNMENT = /^([A-Za-z_]\w*)\+?=/;

const KEYWORD = /^(?:[!{]|if|then|elif|else|while|until|do|coproc)$/;
const SHELL = /^(?:a|ba|da|k|mk|z|c|tc|fi)?sh$/;
const LISTS_VARIABLES = /^(?:env|set)$/;
/** These put their arguments together, and give them to a shell. */
const EVALUATOR = /^(?:eval|trap|watch|ssh|su|runuser|script|parallel)$/;
/** Programs that start the program named after their options, each with the letters of the options that take a value. */
const LAUNCHERS = new Map(Object.entries({
  builtin: "",
  busybox: "",
  command: "",
  doas: "Cu",
  env: "Cau",
  exec: "a",
  nice: "n",
  nohup: "",
  setsid: "",
  stdbuf: "eio",
  sudo: "CDRTUghprtu",
  time: "fo",
  timeout: "ks",
  xargs: "EILPadns",
}));

export interface Roles {
  /** The index of the word that names the program. It is the number of words if there is none. */
  programAt: number;
  /** Its name, without the folder. */
  program: string;
  /** The index from which the words are shell code. */
  codeFrom: number;
  /** Whether it may run text that another command has written. */
  runsText: boolean;
}

export function rolesOf(words: readonly Word[]): Roles {
  const names = words.map(({ text }) => text.slice(text.lastIndexOf("/") + 1));
  const programAt = programIndex(words, names);
  const program = names[programAt] ?? "";
  // A program that is named by a variable or a pattern could be `eval` or a shell.
  const evaluates = EVALUATOR.test(program) || /[$*?]/.test(program);
  const codeFrom = Math.min(evaluates ? programAt + 1 : words.length, scriptIndex(words, names));
  const runsText = evaluates || codeFrom < words.length || names.some((name) => SHELL.test(name)) ||
    program === "." || program === "source";
  return { programAt, program, codeFrom, runsText };
}

/** Whether a shell may be reading the variables as code, as in `printenv NAME | sh`. */
export function runsEnvironment(commands: readonly SimpleCommand[]): boolean {
  const bare = commands.map(({ words }) => words.map(({ text }) => text).filter((text) => !/^-|=/.test(text)));
  const prints = bare.some(([program, operand]) =>
    program === "printenv" || (LISTS_VARIABLES.test(program) && !operand)
  );
  return prints && bare.some((words) => words.length === 1 && SHELL.test(words[0]));
}

function programIndex(words: readonly Word[], names: readonly string[]): number {
  let valued: string | undefined;
  for (let at = 0; at < words.length; at++) {
    const { text } = words[at];
    if (ASSIGNMENT.test(text) || KEYWORD.test(text)) continue;
    if (LAUNCHERS.has(names[at])) valued = LAUNCHERS.get(names[at]);
    else if (valued === undefined || !/^[-\d]|=/.test(text)) return at;
    else if (/^-[A-Za-z]+$/.test(text) && valued.includes(text.at(-1)!)) at++;
  }
  return words.length;
}

/** Where the text of a `sh -c` or an `env -S` starts. Any program may be the one that starts the shell. */
function scriptIndex(words: readonly Word[], names: readonly string[]): number {
  let option: RegExp | undefined;
  for (let at = 0; at < words.length; at++) {
    const { text } = words[at];
    if (option?.test(text)) return at + 1;
    if (SHELL.test(names[at]) || names[at] === "flock") option = /^-[a-z]*c[a-z]*$/;
    else if (names[at] === "env") option = /^-[a-z]*S$/;
    else if (/\.sh$/.test(text)) option = undefined;
  }
  return words.length;
}
