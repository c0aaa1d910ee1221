import type { JsonObject } from "../core/json.ts";
import { didYouMean } from "../core/wording.ts";
import { type Entry, nameOf, type Place, quote, refuse, type Source, spelled, spelling } from "./source.ts";

/** Gives a piece of source its meaning, or refuses it with its place. */
export type Shape<T> = (source: Source) => T;

export interface Located<T> {
  value: T;
  at: Place;
}

/** An entry whose key the author chose: a tool, a feature. `at` is the place of the key. */
export interface Named<T> extends Located<T> {
  name: string;
}

export interface Names {
  /** Two names with the same identity are a repeat. */
  identity(name: string): string;
  /** What is wrong with a name, as a sentence. */
  problem?(name: string): string | undefined;
}

export function mismatch(source: Source, wanted: string, advice = ""): never {
  const found = source.kind === "scalar"
    ? quote(source.text)
    : { map: "a mapping", list: "a list", empty: "empty" }[source.kind];
  refuse(source.at, `${nameOf(source.at)} must be ${wanted}, but is ${found}.${advice}`);
}

export function located<T>(shape: Shape<T>): Shape<Located<T>> {
  return (source) => ({ value: shape(source), at: source.at });
}

/** A mapping with known keys, all optional. */
export function section<T>(fields: { [Key in keyof T]: Shape<T[Key]> }): Shape<Partial<T>> {
  const keys = Object.keys(fields) as (keyof T & string)[];
  return (source) => {
    const result: Partial<T> = {};
    for (const entry of entriesOf(source, spelling)) {
      const key = spelled(entry.key, keys) ?? refuse(
        entry.at,
        `Unknown key ${quote(entry.key)}${source.at.path && ` in ${source.at.path}`}.` +
          `${didYouMean(entry.key, keys)} The keys here are ${keys.join(", ")}.`,
      );
      result[key] = fields[key](entry.value);
    }
    return result;
  };
}

/** A mapping whose keys the author chooses. */
export function table<T>(names: Names, shape: Shape<T>): Shape<Named<T>[]> {
  return (source) =>
    entriesOf(source, names.identity).map(({ key, at, value }) => {
      const problem = names.problem?.(key);
      if (problem) refuse(at, `${nameOf(source.at)} has the key ${quote(key)}. ${problem}`);
      return { name: key, at, value: shape(value) };
    });
}

/** A lone value is not taken for a list of one, since `a, b` would then be one pattern that matches nothing. */
export function list<T>(shape: Shape<T>): Shape<T[]> {
  return (source) => {
    if (source.kind === "empty") return [];
    if (source.kind === "list") return source.items.map((item) => shape(item));
    mismatch(source, "a list", ` Write ["one", "another"], or each item on its own line after "- ".`);
  };
}

/** One of `words`, or another name for one. */
export function oneOf<const Word extends string>(
  words: readonly Word[],
  synonyms: Record<string, NoInfer<Word>> = {},
): Shape<Word> {
  const accepted = [...words, ...Object.keys(synonyms)];
  return (source) => {
    const typed = source.kind === "scalar" ? source.text : "";
    const word = spelled(typed, accepted);
    if (word !== undefined) return synonyms[word] ?? word;
    mismatch(source, `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`, didYouMean(typed, accepted));
  };
}

/** Text that `problem` finds nothing wrong with. */
export function text(wanted: string, problem?: (text: string) => string | undefined): Shape<string> {
  return (source) => {
    if (source.kind !== "scalar" || source.text.trim() === "") mismatch(source, wanted);
    const advice = /\p{Cc}/u.test(source.text) ? "Remove the line break or control character." : problem?.(source.text);
    return advice ? mismatch(source, wanted, ` ${advice}`) : source.text;
  };
}

export const flag: Shape<boolean> = (source) => {
  const typed = source.kind === "scalar" ? source.text : "";
  if (/^(true|yes|on)$/i.test(typed)) return true;
  return /^(false|no|off)$/i.test(typed) ? false : mismatch(source, "true or false");
};

export function wholeNumber(unit: string, most = Number.MAX_SAFE_INTEGER): Shape<number> {
  return (source) => {
    const typed = source.kind === "scalar" ? source.text : "";
    // `30.000` is thirty to YAML and thirty thousand to much of the world, so it is neither.
    const number = /^[1-9]\d*(_\d{3})*(\.0|(\.\d+)?e\+?\d+)?$/i.test(typed) ? Number(typed.replaceAll("_", "")) : NaN;
    if (Number.isInteger(number) && number <= most) return number;
    mismatch(source, `a whole number of ${unit}, ${number > most ? `at most ${most}` : "1 or more, in digits alone"}`);
  };
}

/** A mapping of any JSON data, with its keys as they were typed. */
export const jsonObject: Shape<JsonObject> = (source) =>
  Object.fromEntries(entriesOf(source, (key) => key).map(({ key, value }) => [key, jsonValue(value)]));

export function jsonValue(source: Source): unknown {
  if (source.kind === "empty") return null;
  if (source.kind === "map") return jsonObject(source);
  if (source.kind === "list") return source.items.map(jsonValue);
  const { value, text } = source;
  if (typeof value !== "number") return value;
  const losesDigits = /^[-+]?0\d/.test(text) || (/^[-+]?\d+$/.test(text) && !Number.isSafeInteger(value));
  if (Number.isFinite(value) && !losesDigits) return value;
  refuse(source.at, `${nameOf(source.at)} would not stay ${quote(text)} as a JSON number. Put it in quotes.`);
}

function entriesOf(source: Source, identity: (key: string) => string): Entry[] {
  if (source.kind === "empty" || (source.kind === "list" && source.items.length === 0)) return [];
  if (source.kind !== "map") mismatch(source, "a mapping", ` Write "key: value", with a space after the colon.`);
  const seen = new Map<string, Entry>();
  for (const entry of source.entries) {
    // Harmless here, but whoever copies the data by assignment would replace a prototype.
    if (entry.key.toLowerCase() === "__proto__") refuse(entry.at, `"__proto__" cannot be a key. Use another name.`);
    const first = seen.get(identity(entry.key));
    if (first) {
      const where = first.at.line === undefined ? `as ${quote(first.key)}` : `on line ${first.at.line}`;
      refuse(entry.at, `${entry.at.path} is given twice, first ${where}. Merge the two, or remove one.`);
    }
    seen.set(identity(entry.key), entry);
  }
  return source.entries;
}

/** Text that may have several lines. */
export const prose: Shape<string> = (source) =>
  source.kind === "scalar" ? source.text : source.kind === "empty" ? "" : mismatch(source, "text");
