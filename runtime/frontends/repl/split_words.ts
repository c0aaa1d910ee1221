import type { JsonSchema } from "../../core/json.ts";
import { ToolError } from "../../core/result.ts";
import { requiredOf } from "../../core/schema/branches.ts";
import { propertiesOf } from "../terminal/schema_shape.ts";

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

/**
 * Splits a line as a shell would, with three changes that suit tool arguments: JSON needs no quotes around it, `\n` in
 * double quotes is a line end, and a backslash that escapes nothing stays, as in `\d+` or `notes\a.md`.
 */
export function splitWords(line: string): string[] {
  return readWords(line).map(({ text }) => text);
}

export interface Word {
  text: string;
  /** The word as it was typed, with its quotes and escapes. */
  typed: string;
}

export function readWords(line: string): Word[] {
  const words: Word[] = [];
  for (let at = skipSpace(line, 0); at < line.length; at = skipSpace(line, at)) {
    const [word, end] = jsonWord(line, at) ?? shellWord(line, at);
    words.push({ text: word, typed: line.slice(at, end) });
    at = end;
  }
  return words;
}

/**
 * The argument that the first of a call's words is for, if it has no key: the tool's first required one, or else its
 * first. A value that starts like a pair needs quotes, as in `"CI=1 make"`.
 */
export function positionalKey([first, ...others]: Word[], schema: JsonSchema): string | undefined {
  const names = Object.keys(propertiesOf(schema));
  if (!first || /^(@|\s*\{)/.test(first.text) || /^[\w.-]+=/.test(first.typed)) return undefined;
  if (names.some((name) => first.text.startsWith(`${name}=`))) return undefined;
  // With several workspaces, each tool gains that argument.
  const own = names.filter((name) => name !== "workspace");
  const key = own.find((name) => requiredOf(schema).includes(name)) ?? own.at(0);
  const isNamedLater = others.some(({ text }) => text.startsWith(`${key}=`));
  return isNamedLater && first.text.includes("=") ? undefined : key;
}

function isSpace(char: string): boolean {
  return char === " " || char === "\t";
}

function skipSpace(line: string, at: number): number {
  while (isSpace(line[at])) at++;
  return at;
}

/** Reads `{...}`, or `key=` followed by a JSON array or object, verbatim. Returns the word and where it ends. */
function jsonWord(line: string, start: number): [string, number] | undefined {
  // Invalid JSON is kept as one word too, so that the user gets a JSON error.
  if (line[start] === "{") return wordTo(closingBracket(line, start) ?? line.length);
  const key = /[^\s"'\\=]+=(?=[{[])/y;
  key.lastIndex = start;
  if (!key.test(line)) return;
  const end = closingBracket(line, key.lastIndex);
  if (end === undefined || (end < line.length && !isSpace(line[end]))) return;
  try {
    JSON.parse(line.slice(key.lastIndex, end));
    return wordTo(end);
  } catch {
    return; // A glob or a wiki link.
  }

  function wordTo(end: number): [string, number] {
    return [line.slice(start, end), end];
  }
}

/** The position after the bracket that closes the one at `start`. */
function closingBracket(line: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < line.length; at++) {
    const char = line[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1;
  }
}

function shellWord(line: string, start: number): [string, number] {
  let word = "";
  let quote: string | undefined;
  let at = start;
  for (; at < line.length && (quote || !isSpace(line[at])); at++) {
    const char = line[at];
    const escaped = char === "\\" ? unescaped(line.charAt(at + 1), quote) : undefined;
    if (escaped !== undefined) {
      word += escaped;
      at++;
    } else if (char === quote) quote = undefined;
    else if (!quote && (char === '"' || char === "'")) quote = char;
    else word += char;
  }
  if (quote) {
    throw new ToolError(
      `A ${quote} is never closed. Close it, or write \\${quote} for the character.`,
      "INVALID_INPUT",
    );
  }
  return [word, at];
}

function unescaped(char: string, quote: string | undefined): string | undefined {
  if (quote) return quote === '"' ? ESCAPES[char] : undefined;
  return /[ \t"'\\]/.test(char) ? char : undefined;
}
