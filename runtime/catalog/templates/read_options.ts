// Splits a program's arguments into options and operands, and keeps every value from becoming an option.
import {
  type Argument,
  argumentOf,
  type Flow,
  flowsIn,
  flowsOf,
  forbid,
  isFreeText,
  type Require,
} from "./argument.ts";
import { CODE_OPTION, type Grammar } from "../../core/known_programs.ts";

export interface Option {
  /** `-x` or `--name`. */
  name: string;
  value?: Argument;
}

export function readOptions(
  program: string,
  words: Argument[],
  grammar: Grammar,
  require: Require,
): { options: Option[]; operands: Argument[] } {
  const { last = [], optionsFirst } = grammar;
  const options: Option[] = [];
  const operands: Argument[] = [];
  // After an option whose value may be missing, any word may be taken for that value, even "--".
  let isInStep = true;
  for (let at = 0; at < words.length; at++) {
    const word = words[at];
    if (word.text === "--" && isInStep) return { options, operands: [...operands, ...words.slice(at + 1)] };
    if (!word.prefix.startsWith("-") || word.text === "-") {
      keepFromBeingOption(program, word, require);
      if (CODE_OPTION.test(words[at - 1]?.text ?? "")) {
        forbidAsCode(program, { name: words[at - 1].text!, value: word });
      }
      if (optionsFirst && isInStep) return { options, operands: words.slice(at) };
      operands.push(word);
      continue;
    }
    const found = optionsIn(program, word, grammar, require);
    const option = found.at(-1)!;
    if (takesValue(grammar, option.name) && !option.value && at + 1 < words.length) {
      option.value = words[++at];
      if (!isInStep) keepFromBeingOption(program, option.value, require);
      if (splits(option.value)) keepFromBeingOption(program, option.value, require);
      if (option.value.mayVanish) isInStep = false;
      if (option.value.mayVanish && grammar.runsOperand && flowsOf(words.slice(at + 1)).length > 0) {
        forbid(option.value.flows, `after ${program} ${option.name} if it may be left out. Give it a default`);
      }
    }
    if (CODE_OPTION.test(option.name)) forbidAsCode(program, option);
    options.push(...found);
    if (last.includes(option.name)) return { options, operands: words.slice(at + 1) };
  }
  return { options, operands };
}

export function forbidAsCode(program: string, { name, value }: Option): void {
  forbid(value?.flows.filter(isFreeText) ?? [], `in ${name} of ${program}, which would run it as code`);
}

/** Makes sure that no value puts a dash at the start of this word. */
export function keepFromBeingOption(program: string, { pieces }: Argument, require: Require): void {
  const isUnknown = (flow: Flow) => flow.how === "derived" && isFreeText(flow);
  const advice = `where ${program} could read it as an option. Put it in quotes, after "--" or "./"`;
  for (const piece of pieces) {
    if (typeof piece !== "string" && piece.splits) forbid(piece.flows.filter(isUnknown), advice);
  }

  const fixedAt = pieces.findIndex((piece) => typeof piece === "string" && piece !== "");
  const leading = flowsIn(fixedAt < 0 ? pieces : pieces.slice(0, fixedAt));
  forbid(leading.filter(isUnknown), advice);
  const values = leading.filter(({ how }) => how === "start");
  require(values, "noDash", program);
  if (fixedAt >= 0 && String(pieces[fixedAt]).startsWith("-")) require(values, "notEmpty", program);
}

function takesValue({ valued = [], code = [] }: Grammar, name: string): boolean {
  return valued.includes(name) || code.includes(name);
}

/** Most programs accept the start of a long option for the whole. That matters where the option takes code. */
function spelledOut(grammar: Grammar, name: string): string {
  const mayBeShortened = /^--../.test(name) && !takesValue(grammar, name);
  if (!mayBeShortened) return name;
  return grammar.code?.find((option) => option.startsWith(name)) ?? name;
}

function splits({ pieces }: Argument): boolean {
  return pieces.some((piece) => typeof piece !== "string" && piece.splits);
}

/** The options in one word that starts with a dash: `--name`, `--name=value`, `-abc` or `-avalue`. */
function optionsIn(program: string, word: Argument, grammar: Grammar, require: Require): Option[] {
  const { prefix, text } = word;
  const after = (length: number) => {
    const expansions = word.pieces.slice(word.pieces.findIndex((piece) => typeof piece !== "string"));
    return argumentOf([prefix.slice(length), ...text === undefined ? expansions : []]);
  };
  if (splits(word)) keepFromBeingOption(program, word, require);
  if (text !== undefined && takesValue(grammar, text)) return [{ name: text }];

  const letters = prefix.startsWith("--") ? [] : prefix.slice(1).split("").map((letter) => ({ name: `-${letter}` }));
  const valuedAt = letters.findIndex(({ name }) => takesValue(grammar, name) || grammar.attached?.includes(name));
  if (valuedAt >= 0) {
    const value = after(valuedAt + 2);
    if (value.prefix === "") require(value.flows.filter(({ how }) => how === "start"), "notEmpty", program);
    return [...letters.slice(0, valuedAt), { ...letters[valuedAt], value: value.text === "" ? undefined : value }];
  }
  const equalsAt = prefix.indexOf("=");
  if (equalsAt >= 0) return [{ name: spelledOut(grammar, prefix.slice(0, equalsAt)), value: after(equalsAt + 1) }];
  const advice = 'Make it a word of its own, or write "--name={value}"';
  forbid(word.flows.filter(isFreeText), `in the name of an option of ${program}. ${advice}`);
  require(word.flows, "noDash", program);
  require(word.flows, "plainNumber", program);
  return letters.length > 0 ? letters : [{ name: spelledOut(grammar, prefix) }];
}
