// What is known of a shell word before any call: its fixed text, and which parameters flow into it.
import type { ValueCheck } from "../../core/manifest.ts";

export interface Param {
  name: string;
  type: "string" | "number" | "integer" | "boolean" | "path";
  mayBeAbsent: boolean;
}

/**
 * How a parameter's value is present in some text:
 * - `start`: unchanged, and possibly at the very start. A check of the value is then a check of that start.
 * - `inside`: unchanged, after fixed text that is no option.
 * - `derived`: changed by a program or an expansion, so that no check of the value says what the text is.
 * - `selected`: the text is not the value, but the value chose it, as a path chooses the content of a file.
 */
export interface Flow {
  param: Param;
  how: "start" | "inside" | "derived" | "selected";
}

/** A stretch of a word: fixed text, or an expansion whose text is not known. */
export type Piece = string | { flows: Flow[]; splits?: boolean };

export interface Argument {
  /** The whole word, if all of it is fixed. */
  text?: string;
  /** The fixed text before the first expansion. */
  prefix: string;
  pieces: Piece[];
  flows: Flow[];
  /** It is an optional placeholder on its own, so the words after it may move up. */
  mayVanish?: boolean;
}

/** Records that each call's value must pass `rule`. */
export type Require = (flows: Flow[], rule: ValueCheck["rule"], program: string) => void;

/** The shell around a command. */
export interface Shell {
  /** What the command may read on its descriptors, and its text if that is fixed. */
  input: Flow[];
  inputText?: string;
  /** What any of the script's own variables may hold. */
  environment: Flow[];
  everyParam: Flow[];
  assign(name: string, flows: Flow[]): void;
  mayBeArray(name: string): boolean;
  setArguments(words: Argument[]): void;
  /** What the script may have written to this file. */
  contentOf(file: Argument): Flow[];
  write(file: Argument, flows: Flow[]): void;
  /** Checks a nested script, and gives what may flow into its output. */
  runScript(text: string): Flow[];
  require: Require;
}

export function argumentOf(pieces: Piece[]): Argument {
  const firstExpansion = pieces.findIndex((piece) => typeof piece !== "string");
  const prefix = (firstExpansion < 0 ? pieces : pieces.slice(0, firstExpansion)).join("");
  return { text: firstExpansion < 0 ? prefix : undefined, prefix, pieces, flows: flowsIn(pieces) };
}

export function flowsIn(pieces: Piece[]): Flow[] {
  return distinct(pieces.flatMap((piece) => typeof piece === "string" ? [] : piece.flows));
}

export function flowsOf(words: Argument[]): Flow[] {
  return distinct(words.flatMap(({ flows }) => flows));
}

export function distinct(flows: Flow[]): Flow[] {
  return [...new Map(flows.map((flow) => [`${flow.how} ${flow.param.name}`, flow])).values()];
}

/** The flows after the text has been changed in an unknown way. */
export function derived(flows: Flow[]): Flow[] {
  return flows.map(({ param, how }) => ({ param, how: how === "selected" ? how : "derived" }));
}

export function selected(flows: Flow[]): Flow[] {
  return flows.map(({ param }) => ({ param, how: "selected" }));
}

/** The flows of a variable that is given this word. */
export function stored({ pieces, flows }: Argument): Flow[] {
  const at = pieces.findIndex((piece) => typeof piece === "string" && piece !== "");
  if (at < 0) return flows;
  if (String(pieces[at]).startsWith("-")) return derived(flows);
  const later = flowsIn(pieces.slice(at));
  return [
    ...flowsIn(pieces.slice(0, at)),
    ...later.map(({ param, how }): Flow => ({ param, how: how === "selected" ? how : "inside" })),
  ];
}

/** The word's fixed text, with `standIn` for each expansion. */
export function outlineOf({ pieces }: Argument, standIn: string): string {
  return pieces.map((piece) => typeof piece === "string" ? piece : standIn).join("");
}

/** Whether the text can be anything. A number or a boolean has no room for syntax. */
export function isFreeText({ param, how }: Flow): boolean {
  return how === "selected" || param.type === "string" || param.type === "path";
}

/** Throws if there is any flow. `where` completes "{name} cannot stand ...". */
export function forbid(flows: Flow[], where: string): void {
  if (flows.length === 0) return;
  const [{ param, how }] = flows;
  const subject = how === "derived" || how === "selected" ? `Text that comes from {${param.name}}` : `{${param.name}}`;
  throw new Error(`${subject} cannot stand ${where}.`);
}
