// Judges one simple command: which of its words are code, which are options, and what flows into its output.
import {
  type Argument,
  argumentOf,
  derived,
  type Flow,
  flowsOf,
  forbid,
  isFreeText,
  outlineOf,
  type Piece,
  selected,
  type Shell,
  stored,
} from "./argument.ts";
import { checkEvaluated, checkInterpreter, checkShell, checkSqlClient, forbidAsScript } from "./check_interpreter.ts";
import {
  EVALUATORS,
  FILE_READERS,
  FILE_WRITERS,
  FIND_VALUED,
  GIT,
  GIT_COMMANDS,
  GIT_EVALUATORS,
  type Grammar,
  INTERPRETERS,
  PLAIN_PROGRAMS,
  SHELLS,
  SQL_CLIENTS,
  SUBCOMMAND_WRAPPERS,
  type Wrapper,
  WRAPPERS,
} from "../../core/known_programs.ts";
import { forbidAsCode, keepFromBeingOption, type Option, readOptions } from "./read_options.ts";

const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
const NAME_AND_EQUALS = /^([A-Za-z_]\w*)=/;

/** Throws if a value could be run. Gives what may flow into the command's output. */
export function checkCommand([name, ...words]: Argument[], shell: Shell): Flow[] {
  if (!name) return [];
  forbid(name.flows, "where a command's name does");
  if (outlineOf(name, "/").includes("/")) forbid(shell.contentOf(name), "in a file that the command then runs");
  const given = [...flowsOf(words), ...shell.input];
  const program = programOf(name);
  if (program === undefined) {
    forbid(given, "in a command whose name is not written out, since that could be a shell");
    return [];
  }
  if (EVALUATORS.includes(program)) {
    forbid(given, `after ${program}, which could run its value as code`);
    if (program === "let") shell.runScript(`: $((${words.map((word) => outlineOf(word, "0")).join(",")}))`);
    return [];
  }
  const content = words.flatMap((word) => shell.contentOf(word));
  const output = checkBuiltin(program, words, shell) ?? checkProgram(program, words, shell);
  const environment = runsCode(program) || program === "printenv" ? shell.environment : [];
  return [...output ?? derived([...given, ...environment]), ...content];
}

/** The program's name without its folder and version. Nothing if an expansion could change it. */
function programOf(name: Argument): string | undefined {
  const last = outlineOf(name, "\0").split("/").at(-1)!;
  if (last.includes("\0")) return undefined;
  // A file system that ignores case finds "SH" too.
  const bare = last.toLowerCase().replace(/(?<=[a-z])-?[\d.]*(\.exe)?$/, "");
  return [last, bare].find(isKnown) ?? last;
}

function isKnown(program: string): boolean {
  return runsCode(program) || WRAPPERS.has(program) || PLAIN_PROGRAMS.has(program);
}

function runsCode(program: string): boolean {
  return SHELLS.includes(program) || INTERPRETERS.has(program) || SQL_CLIENTS.has(program) ||
    EVALUATORS.includes(program);
}

/** Gives nothing if the program is none of the shell's own commands. */
function checkBuiltin(program: string, words: Argument[], shell: Shell): Flow[] | undefined {
  switch (program) {
    case "eval":
    case "trap":
      forbid(flowsOf(words), `after ${program}, which would run its value as code`);
      return checkEvaluated(program, program === "eval" ? words : words.slice(0, -1), shell);
    case "alias":
      forbid(shell.everyParam, "in a command that defines an alias, which could stand for anything");
      return [];
    case ".":
    case "source": {
      const [file, ...rest] = words[0]?.text === "--" ? words.slice(1) : words;
      if (file) forbidAsScript(program, file, shell);
      readOptions(program, rest, {}, shell.require);
      return derived(flowsOf(rest));
    }
    case "export":
    case "readonly":
    case "local":
    case "declare":
    case "typeset":
    case "unset":
      return checkDeclaration(program, words, shell);
    case "read":
    case "mapfile":
    case "readarray":
    case "getopts":
      return checkRead(program, words, shell);
    case "set":
      shell.setArguments(readOptions(program, words, { code: ["-o"], optionsFirst: true }, shell.require).operands);
      return [];
    case "wait":
      readGrammar(program, words, { code: ["-p"] }, shell);
      return [];
    case "echo":
      return checkEcho(words, shell);
    case "printf":
      return checkPrintf(words, shell);
    case "test":
    case "[":
      return checkTest(program, words, shell);
    case "expr":
    case "seq":
      // A negative number is an operand to both.
      readOptions(program, words.filter(({ flows }) => flows.some(isFreeText)), {}, shell.require);
      return derived(flowsOf(words));
    case ":":
    case "true":
    case "false":
      return [];
  }
}

function checkDeclaration(program: string, words: Argument[], shell: Shell): Flow[] {
  for (const word of words) {
    if (/^-\w*[inaA]/.test(word.prefix)) {
      forbid(
        shell.everyParam.filter(isFreeText),
        `in a command with "${program} ${word.prefix}", which evaluates text`,
      );
    }
    const [, name] = NAME_AND_EQUALS.exec(word.prefix) ?? [];
    // Bash reads "(...)" as a list to expand, even in quotes, if the variable is an array already.
    if (name && shell.mayBeArray(name)) forbid(word.flows.filter(isFreeText), `in "${program}" of the array ${name}`);
    if (!assignFrom(word, shell)) forbid(word.flows, "where a variable's name does");
  }
  return [];
}

/** Takes a word of the form NAME=value, and says whether it was one. */
function assignFrom(word: Argument, shell: Shell): boolean {
  const [assignment, name] = NAME_AND_EQUALS.exec(word.prefix) ?? [];
  if (assignment === undefined) return false;
  const expansionAt = word.pieces.findIndex((piece) => typeof piece !== "string");
  const expansions = expansionAt < 0 ? [] : word.pieces.slice(expansionAt);
  shell.assign(name, stored(argumentOf([word.prefix.slice(assignment.length), ...expansions])));
  return true;
}

function checkRead(program: string, words: Argument[], shell: Shell): Flow[] {
  const grammar = { valued: ["-d", "-n", "-N", "-p", "-u"], code: ["-C"] };
  const { operands } = readGrammar(program, words, grammar, shell);
  forbid(flowsOf(operands), "where a variable's name does");
  const flows = derived(program === "getopts" ? shell.everyParam : shell.input);
  for (const { text } of operands) {
    if (text === undefined) forbid(flows, "in a variable whose name is not written out");
    else if (VARIABLE_NAME.test(text)) shell.assign(text, flows);
  }
  for (const name of ["REPLY", "MAPFILE", "OPTARG"]) shell.assign(name, flows);
  return [];
}

/** Echo has no "--", and prints any word that is not exactly one of its few options. */
function checkEcho(words: Argument[], shell: Shell): Flow[] {
  for (const word of words) {
    if (!/^-?[neE]*$/.test(outlineOf(word, ""))) break;
    shell.require(word.flows.filter(({ how }) => how === "start"), "noEchoOption", "echo");
    if (word.flows.length > 0 && !word.mayVanish) break;
  }
  return derived(flowsOf(words));
}

function checkPrintf(words: Argument[], shell: Shell): Flow[] {
  const { options } = readGrammar("printf", words, { code: ["-v"], optionsFirst: true }, shell);
  if (words[0]?.mayVanish && words[1]) checkPrintf(words.slice(1), shell);
  const flows = derived(flowsOf(words));
  for (const { value } of options) if (value?.text) shell.assign(value.text, flows);
  return flows;
}

/** A value beside a fixed operator is an operand. But bash's `-v` evaluates a subscript in the word after it. */
function checkTest(program: string, words: Argument[], shell: Shell): Flow[] {
  words.forEach((word, at) => {
    const next = words[at + 1]?.flows.filter(isFreeText) ?? [];
    if (word.text === "-v" || word.text === "-R") forbid(next, "where a variable's name does");
    if (next.length > 0 && word.text === undefined) keepFromBeingOption(program, word, shell.require);
  });
  return [];
}

/** What may flow into the program's output, or `undefined` if all that it is given may. */
function checkProgram(program: string, words: Argument[], shell: Shell): Flow[] | undefined {
  if (SHELLS.includes(program)) return checkShell(program, words, shell);
  if (INTERPRETERS.has(program)) return void checkInterpreter(program, words, shell);
  if (SQL_CLIENTS.has(program)) return void checkSqlClient(program, words, shell);
  if (WRAPPERS.has(program)) return checkWrapper(program, WRAPPERS.get(program)!, words, shell);
  const subcommand = SUBCOMMAND_WRAPPERS.get(`${program}:${words[0]?.text}`);
  if (subcommand) return checkWrapper(`${program} ${words[0].text}`, subcommand, words.slice(1), shell);
  if (program === "kubectl" && words.some(({ text }) => text === "--")) {
    checkCommand(words.slice(words.findIndex(({ text }) => text === "--") + 1), shell);
  }
  if (program === "find") return checkFind(words, shell);
  if (program === "git") return checkGit(words, shell);

  const { options, operands } = readGrammar(program, words, PLAIN_PROGRAMS.get(program) ?? {}, shell);
  if (!PLAIN_PROGRAMS.has(program)) checkUnknownWrapper(words, shell);
  if (program === "make" || program === "gmake") checkMake(operands, shell);
  if (program === "cd") shell.assign("PWD", selected(flowsOf(words)));
  if (FILE_WRITERS.includes(program)) {
    const flows = [...flowsOf(words), ...shell.input, ...words.flatMap((word) => shell.contentOf(word))];
    for (const word of words) {
      const file = program === "dd" ? replaced(word, "of=", "") : word;
      shell.write(file, program === "tee" ? shell.input : selected(flows));
    }
  }
  return outputOf(program, options, operands, shell);
}

/** What may flow into the output of a program that is known to print less than it is given; else `undefined`. */
function outputOf(program: string, options: Option[], operands: Argument[], shell: Shell): Flow[] | undefined {
  const flows = flowsOf([...options.flatMap(({ value }) => value ?? []), ...operands]);
  const inside = flows.map((flow): Flow => flow.how === "start" ? { ...flow, how: "inside" } : flow);
  if (program === "wc" && operands.length === 0) return [];
  if (program.endsWith("grep") && options.some(({ name }) => name === "-c") && operands.length <= 2) return [];
  if (program === "dirname") return operands.flatMap(stored);
  if (program === "realpath" || program === "readlink") return inside;
  if (program === "basename") {
    shell.require(flows.filter(({ how }) => how !== "selected"), "noDashInName", program);
    return inside;
  }
  if (FILE_READERS.includes(program)) return [...selected(flows), ...derived(shell.input)];
}

function readGrammar(program: string, words: Argument[], grammar: Grammar, shell: Shell) {
  const read = readOptions(program, words, grammar, shell.require);
  for (const option of read.options) if (grammar.code?.includes(option.name)) forbidAsCode(program, option);
  return read;
}

/** A program that is not known may be a wrapper, as in `docker exec box sh -c ...` or `uv run python ...`. */
function checkUnknownWrapper(words: Argument[], shell: Shell): void {
  const at = words.findIndex((word, index) => {
    const program = word.flows.length > 0 ? undefined : programOf(word);
    if (program === undefined || EVALUATORS.includes(program) || !runsCode(program)) return false;
    // In `--language python {file}` the name is an option's value.
    return !/^-./.test(words[index - 1]?.text ?? "") || words[index - 1].text === "--" ||
      !words[index + 1] || words[index + 1].prefix.startsWith("-");
  });
  if (at >= 0) checkCommand(words.slice(at), shell);
}

function checkMake(operands: Argument[], shell: Shell): void {
  for (const operand of operands) {
    const flows = operand.flows.filter(isFreeText);
    if (outlineOf(operand, "").includes("=")) forbid(flows, "in a variable of make, which would run it as code");
    shell.require(flows, "noAssignment", "make");
  }
}

function checkWrapper(program: string, wrapper: Wrapper, words: Argument[], shell: Shell): Flow[] {
  const { options, operands } = readGrammar(program, words, wrapper, shell);
  const known = [...wrapper.flags, ...wrapper.valued ?? [], ...wrapper.code ?? []];
  const unknown = options.find(({ name }) => !known.includes(name))?.name ??
    operands.slice(0, wrapper.skips + 1).find(({ prefix }) => prefix.startsWith("-"))?.prefix;
  if (unknown !== undefined) {
    const given = [...flowsOf(words), ...shell.input];
    forbid(given, `after ${program} ${unknown}, since toolcrib cannot tell which command that runs`);
  }
  if (program === "command" && options.some(({ name }) => /^-v$/i.test(name))) return selected(flowsOf(words));

  const command = operands.slice(wrapper.skips);
  const optional = operands.slice(0, wrapper.skips).filter(({ mayVanish }) => mayVanish);
  if (flowsOf(command).length > 0) {
    forbid(flowsOf(optional), `after ${program} if it may be left out. Give it a default`);
  }
  while (["env", "sudo"].includes(program) && command[0] && assignFrom(command[0], shell)) command.shift();
  if (program !== "xargs") return checkCommand(command, shell);

  const fromInput = { flows: derived(shell.input) };
  const marker = options.find(({ name }) => name === "-I")?.value;
  if (marker) forbid(marker.flows, "after xargs -I");
  if (command.length === 0) return fromInput.flows;
  // Without a marker, the input becomes any number of words. Two are enough to fill an option and an operand.
  const filled = marker?.text
    ? command.map((word) => replaced(word, marker.text!, fromInput))
    : [...command, argumentOf([fromInput]), argumentOf([fromInput])];
  return checkCommand(filled, { ...shell, input: [], inputText: undefined });
}

function replaced(word: Argument, marker: string, replacement: Piece): Argument {
  const pieces = (word.text === undefined ? word.pieces : [word.text]).flatMap((piece) =>
    typeof piece === "string" ? piece.split(marker).flatMap((text, at) => at > 0 ? [replacement, text] : [text]) : piece
  );
  return { ...argumentOf(pieces), mayVanish: word.mayVanish };
}

/** Find has no "--": any word that starts with a dash is a test or an action, unless it follows one that takes it. */
function checkFind(words: Argument[], shell: Shell): Flow[] {
  const found = { flows: selected(flowsOf(words)) };
  const output = [...found.flows];
  let isInStep = true;
  for (let at = 0; at < words.length; at++) {
    const { text = "" } = words[at];
    if (/^-(exec|ok)(dir)?$/.test(text)) {
      const rest = words.slice(at + 1);
      const end = rest.findIndex(({ text }, index) => text === ";" || (text === "+" && rest[index - 1]?.text === "{}"));
      const command = end < 0 ? rest : rest.slice(0, end);
      output.push(...checkCommand(command.map((word) => replaced(word, "{}", found)), shell));
      // A value of ";" would end the command, and the words after it would be find's own.
      const firstValue = command.findIndex(({ flows }) => flows.length > 0);
      if (firstValue >= 0) {
        for (const word of command.slice(firstValue + 1)) keepFromBeingOption("find", word, shell.require);
      }
      at += command.length + 1;
    } else if (FIND_VALUED.test(text) && isInStep && words[at + 1]) {
      isInStep = !words[++at].mayVanish;
    } else {
      if (words[at].prefix.startsWith("-")) forbid(words[at].flows, "in the name of an option of find");
      if (text === "-printf") output.push(...derived(words[at + 1]?.flows ?? []));
      keepFromBeingOption("find", words[at], shell.require);
    }
  }
  return output;
}

function checkGit(words: Argument[], shell: Shell): Flow[] {
  const [command, ...rest] = readGrammar("git", words, GIT, shell).operands;
  if (!command) return [];
  forbid(command.flows, "where the name of a git command does");
  const outline = [command, ...rest].map((word) => outlineOf(word, "")).join(" ");
  if (GIT_EVALUATORS.test(outline)) forbid(flowsOf(rest), `after git ${command.prefix}, which could run its value`);
  if (command.text === "bisect" || command.text === "submodule") {
    forbid(rest[0]?.flows ?? [], "where the name of a git command does");
  }
  readGrammar("git", rest, GIT_COMMANDS.get(command.prefix) ?? {}, shell);
  return [...selected(flowsOf(words)), ...derived(shell.input)];
}
