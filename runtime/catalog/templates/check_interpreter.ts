// Finds where a shell or another interpreter gets its program from, and keeps every value out of that.
import { type Argument, derived, type Flow, flowsOf, forbid, isFreeText, outlineOf, type Shell } from "./argument.ts";
import { type Grammar, INTERPRETERS, RUNS_TEXT, SQL_CLIENTS } from "../../core/known_programs.ts";
import { forbidAsCode, keepFromBeingOption, readOptions } from "./read_options.ts";

const SHELL_GRAMMAR: Grammar = { code: ["-o", "-O", "--rcfile", "--init-file"], optionsFirst: true, runsOperand: true };

/** File names that stand for a descriptor. */
const DESCRIPTOR = /^-$|(^|\/)(stdin|fd\/.*)$/;

export function checkShell(program: string, words: Argument[], shell: Shell): Flow[] {
  // To a shell, "+x" is an option as much as "-x" is, and a lone "-" means "--".
  const dashed = words.map((word): Argument => {
    if (word.text === undefined || !/^(\+[a-zA-Z]+|-)$/.test(word.text)) return word;
    const text = word.text === "-" ? "--" : `-${word.text.slice(1)}`;
    return { ...word, text, prefix: text };
  });
  const { options, operands } = readOptions(program, dashed, SHELL_GRAMMAR, shell.require);
  for (const option of options) forbidAsCode(program, option);
  // To a shell, the letters after "o" are more options, and the value of "-o" is the next word.
  if (words.some(({ text }) => /^[-+][a-zA-Z]*[oO][a-zA-Z]/.test(text ?? "")) && options.some(({ value }) => value)) {
    forbid([...flowsOf(operands), ...shell.input], `after options of ${program} that follow "o" in one word`);
  }
  const has = (name: string) => options.some((option) => option.name === name);
  const [first, ...rest] = operands;
  if (has("-c") && first) {
    forbid(first.flows, `in the code given to ${program}. Pass it as an argument after that code`);
    if (has("-s")) forbidAsInput(program, shell);
    if (first.text === undefined) forbid(flowsOf(rest), `after code for ${program} that is not written out`);
    shell.setArguments(rest);
    return checkEvaluated(program, [first], shell);
  }
  if (first && !has("-s")) {
    forbidAsScript(program, first, shell);
    forbidAfterUnknown(program, first, rest);
    readOptions(first.text ?? program, rest, {}, shell.require);
    return derived([...flowsOf(rest), ...shell.input, ...shell.environment]);
  }
  forbidAsInput(program, shell);
  shell.setArguments(operands);
  if (shell.inputText !== undefined) return shell.runScript(shell.inputText);
  forbid([...flowsOf(operands), ...shell.environment], `within reach of code for ${program} that is not written out`);
  return [];
}

/** Checks shell code that holds no value itself, but may refer to variables that do. */
export function checkEvaluated(program: string, words: Argument[], shell: Shell): Flow[] {
  if (words.some(({ text }) => text === undefined)) {
    forbid([...shell.environment, ...shell.input], `within reach of code for ${program} that is not written out`);
  }
  return shell.runScript(words.map((word) => outlineOf(word, "$unknown")).join(" "));
}

export function checkInterpreter(program: string, given: Argument[], shell: Shell): void {
  const interpreter = INTERPRETERS.get(program)!;
  const words = withoutExtras(program, given, shell);
  if (!words) return;
  const { options, operands } = readOptions(program, words, interpreter, shell.require);
  const texts: Argument[] = [];
  for (const { name, value } of options) {
    if (!value || !interpreter.code?.includes(name)) continue;
    if (interpreter.inline.includes(name)) texts.push(value);
    else forbidAsScript(program, value, shell);
  }
  const isGiven = options.some(({ name }) => interpreter.program.includes(name));
  const first = isGiven ? undefined : operands.shift();
  if (first && interpreter.operandIsText) texts.push(first);
  else if (first) forbidAsScript(program, first, shell);
  if (first && first.flows.length === 0) forbidAfterUnknown(program, first, operands);
  const isInteractive = !interpreter.operandIsText && /^(python|pypy|node|lua)/.test(program) &&
    options.some(({ name }) => name === "-i");
  if ((!isGiven && !first) || isInteractive) forbidAsInput(program, shell);

  // An option that is not known here may have taken the first operand, and then the next one is the program.
  const mayBeOptionValue = first?.text !== undefined && !interpreter.operandIsText && !/[./]|^-$/.test(first.text);
  if (mayBeOptionValue && options.some(({ value }) => !value)) {
    forbid([...flowsOf(operands), ...shell.input], `where ${program} could take it for its program`);
  }

  const reachable = [...flowsOf(words), ...shell.input, ...shell.environment].filter(isFreeText);
  for (const text of texts) {
    const values = outlineOf(text, "") === "" ? text.flows : text.flows.filter(isFreeText);
    forbid(values, `in the code given to ${program}. Pass it as an argument or a variable, outside that code`);
    shell.require(text.flows, "plainNumber", program);
  }
  const fromInput = texts.length === 0 && !isGiven && DESCRIPTOR.test(first?.text ?? "-") ? shell.inputText : undefined;
  const sources = [...texts.map((text) => outlineOf(text, " ")), fromInput ?? ""];
  if (sources.some((source) => runsText(program, source))) {
    forbid(reachable, `within reach of code for ${program} that runs other text as code`);
  }

  if (program === "perl") shell.require(flowsOf(operands).filter(isFreeText), "noPerlOpen", program);
  // A script or a module has options of its own.
  if (texts.length === 0 && !interpreter.operandIsText) {
    readOptions(first?.text ?? program, operands, {}, shell.require);
  } else if (program.endsWith("awk")) {
    for (const file of operands) {
      keepFromBeingOption(program, file, shell.require);
    }
  }
}

function runsText(program: string, source: string): boolean {
  if (program.endsWith("sed")) return /(^|[;\n{\d$])\s*e(\s|;|$)|[/|#][gpiI\d]*e[gpiI\d]*\s*(;|$)/.test(source);
  return !program.endsWith("jq") && RUNS_TEXT.test(source);
}

/** Removes what the common grammar cannot read. Gives nothing if the command runs no program of the user's. */
function withoutExtras(program: string, words: Argument[], shell: Shell): Argument[] | undefined {
  if (program.endsWith("jq")) {
    // These options take two words, a name and its data.
    const at = words.findIndex(({ text }) => /^--(arg|argjson|rawfile|slurpfile)$/.test(text ?? ""));
    if (at < 0) return words;
    const optional = words.slice(at + 1, at + 3).filter(({ mayVanish }) => mayVanish);
    forbid(flowsOf(optional), `after ${words[at].text} with no quotes, if it may be left out`);
    return withoutExtras(program, words.toSpliced(at, 3), shell);
  }
  // On macOS, "sed -i" takes the next word, which is usually empty.
  if (program.endsWith("sed")) return words.filter(({ text }, at) => text !== "" || words[at - 1]?.text !== "-i");
  if (program !== "deno" && program !== "bun") return words;
  const [command, ...rest] = words;
  if (command?.text === "eval" || command?.text === "repl") {
    forbid([...flowsOf(rest), ...shell.input], `in the code given to ${program}`);
  }
  if (!/^(fmt|lint|check|doc|info|add|install|remove)$/.test(command?.text ?? "")) {
    return /^(run|x|exec|task|test|bench|serve)$/.test(command?.text ?? "") ? rest : words;
  }
  readOptions(program, rest, {}, shell.require);
}

export function checkSqlClient(program: string, words: Argument[], shell: Shell): void {
  const client = SQL_CLIENTS.get(program)!;
  const { options, operands } = readOptions(program, words, client, shell.require);
  for (const option of options) if (client.code?.includes(option.name)) forbidAsCode(program, option);
  const statements = [...flowsOf(operands.slice(client.firstStatement)), ...shell.input];
  forbid(statements.filter(isFreeText), `in the statements given to ${program}`);
}

/** Keeps values from choosing, or having written, a file that is run. */
export function forbidAsScript(program: string, file: Argument, shell: Shell): void {
  forbid(file.flows, `in the name of a file that ${program} runs`);
  forbid(shell.contentOf(file), `in a file that ${program} then runs`);
  if (file.text === undefined || DESCRIPTOR.test(file.text)) forbidAsInput(program, shell);
}

/** A word that is all expansion could be an option such as "-c", or nothing at all. */
function forbidAfterUnknown(program: string, first: Argument, rest: Argument[]): void {
  if (first.text !== undefined || outlineOf(first, "") !== "") return;
  forbid(flowsOf(rest), `where ${program} could take it for its program, after a word that is not written out`);
}

function forbidAsInput(program: string, shell: Shell): void {
  forbid(shell.input, `in the input of ${program}, which would run it as code`);
}
