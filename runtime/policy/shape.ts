// Building blocks for the formats of policies, templates and plugins. Unlike a schema library, they report the line of
// each mistake and accept the spellings that people type.
import type { JsonObject, JsonSchema } from "../core/json.ts";
import { didYouMean } from "../core/wording.ts";
import {
  type Entry,
  nameOf,
  objectSource,
  type Place,
  quote,
  refuse,
  type Source,
  spelled,
  spelling,
} from "./source.ts";

/** Validates one value of a file and returns it typed. Throws a `ConfigError` with the file and line otherwise. */
export interface Shape<T> {
  (source: Source): T;
  /** What it accepts, for editors. The schema has only the usual spellings, and leaves out the finer checks. */
  schema: JsonSchema;
}

/** A shape whose key `section` fills in when the file leaves it out. */
interface ShapeWithDefault<T> extends Shape<T> {
  readDefault(): T;
}

type Fields = Record<string, Shape<unknown>>;
type KeysWithDefault<F> = { [Key in keyof F]: F[Key] extends ShapeWithDefault<unknown> ? Key : never }[keyof F];

/** What `section(fields)` returns. A key is optional unless it has a default. */
export type SectionOf<F extends Fields> =
  & { [Key in keyof F]?: ReturnType<F[Key]> }
  & { [Key in KeysWithDefault<F>]: ReturnType<F[Key]> };

export interface Located<T> {
  value: T;
  at: Place;
}

/** An entry whose key the author chose: a tool, a feature. `at` is the place of the key. */
export interface Named<T> extends Located<T> {
  name: string;
}

/** What the keys of a `table` may be. */
export interface KeyRules {
  /** Two keys with the same identity count as the same key. */
  identity(name: string): string;
  /** What is wrong with a key, as a sentence. */
  problem?(name: string): string | undefined;
  /** For the schema: what a key with no problem looks like. */
  pattern?: RegExp;
}

export const SCALAR_SCHEMA: JsonSchema = { type: ["string", "number", "boolean"] };

export function defineShape<T>(schema: JsonSchema, read: (source: Source) => T): Shape<T> {
  // `read` may be another shape, which must keep its own schema.
  return Object.assign((source: Source) => read(source), { schema });
}

/** Adds the text that an editor shows for a key. */
export function described<T>(description: string, shape: Shape<T>): Shape<T> {
  return defineShape({ description, ...shape.schema }, shape);
}

/** `value` is written as it would be in a file. Apply this last, around `described`. */
export function withDefault<T>(value: unknown, shape: Shape<T>): ShapeWithDefault<T> {
  return Object.assign(defineShape(shape.schema, shape), { readDefault: () => shape(objectSource(value)) });
}

/** Throws the error for a value of the wrong kind. */
export function mismatch(source: Source, wanted: string, advice = ""): never {
  const found = source.kind === "scalar"
    ? quote(source.text)
    : { map: "a mapping", list: "a list", empty: "empty" }[source.kind];
  refuse(source.at, `${nameOf(source.at)} must be ${wanted}, but is ${found}.${advice}`);
}

/** Keeps the value's place too, for messages that cite it later. */
export function located<T>(shape: Shape<T>): Shape<Located<T>> {
  return defineShape(shape.schema, (source) => ({ value: shape(source), at: source.at }));
}

/** A mapping with known keys, each of which may be left out. */
export function section<F extends Fields>(fields: F): Shape<SectionOf<F>> {
  const keys = Object.keys(fields);
  const properties = Object.fromEntries(keys.map((key) => [key, fields[key].schema]));
  return defineShape({ type: "object", properties, additionalProperties: false }, (source) => {
    const result: JsonObject = {};
    for (const [key, shape] of Object.entries(fields)) {
      if (hasDefault(shape)) result[key] = shape.readDefault();
    }
    for (const entry of entriesOf(source, spelling)) {
      const key = spelled(entry.key, keys) ?? refuseUnknownKey(entry, source.at, keys);
      result[key] = fields[key](entry.value);
    }
    return result as SectionOf<F>;
  });
}

function hasDefault<T>(shape: Shape<T>): shape is ShapeWithDefault<T> {
  return "readDefault" in shape;
}

function refuseUnknownKey({ key, at }: Entry, parent: Place, keys: string[]): never {
  const where = parent.path && ` in ${parent.path}`;
  refuse(at, `Unknown key ${quote(key)}${where}.${didYouMean(key, keys)} The keys here are ${keys.join(", ")}.`);
}

/** A mapping whose keys the author chooses. */
export function table<T>({ identity, problem, pattern }: KeyRules, shape: Shape<T>): Shape<Named<T>[]> {
  const propertyNames = pattern && { pattern: pattern.source };
  const schema = { type: "object", propertyNames, additionalProperties: shape.schema };
  return defineShape(schema, (source) =>
    entriesOf(source, identity).map(({ key, at, value }) => {
      const advice = problem?.(key);
      if (advice) refuse(at, `${nameOf(source.at)} has the key ${quote(key)}. ${advice}`);
      return { name: key, at, value: shape(value) };
    }));
}

/** A lone value is not taken for a list of one, since `a, b` would then be one pattern that matches nothing. */
export function list<T>(shape: Shape<T>): Shape<T[]> {
  return defineShape({ type: "array", items: shape.schema }, (source) => {
    if (source.kind === "empty") return [];
    if (source.kind === "list") return source.items.map((item) => shape(item));
    mismatch(source, "a list", ` Write ["one", "another"], or each item on its own line after "- ".`);
  });
}

/** One of `words`, or a synonym for one. */
export function oneOf<const Word extends string>(
  words: readonly Word[],
  synonyms: Record<string, NoInfer<Word>> = {},
): Shape<Word> {
  const accepted = [...words, ...Object.keys(synonyms)];
  return defineShape({ enum: words }, (source) => {
    const typed = source.kind === "scalar" ? source.text : "";
    const word = spelled(typed, accepted);
    if (word !== undefined) return synonyms[word] ?? word;
    mismatch(source, `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`, didYouMean(typed, accepted));
  });
}

/** One line of text. `wanted` completes "must be ...", and `problem` gives advice for a text that it rejects. */
export function text(wanted: string, problem?: (text: string) => string | undefined): Shape<string> {
  return defineShape({ type: "string", minLength: 1 }, (source) => {
    if (source.kind !== "scalar" || source.text.trim() === "") mismatch(source, wanted);
    const advice = /\p{Cc}/u.test(source.text) ? "Remove the line break or control character." : problem?.(source.text);
    return advice ? mismatch(source, wanted, ` ${advice}`) : source.text;
  });
}

/** Text that may be empty or have several lines. */
export const prose: Shape<string> = defineShape({ type: "string" }, (source) => {
  if (source.kind === "empty") return "";
  return source.kind === "scalar" ? source.text : mismatch(source, "text");
});

export const flag: Shape<boolean> = defineShape({ type: "boolean" }, (source) => {
  const typed = source.kind === "scalar" ? source.text : "";
  if (/^(true|yes|on)$/i.test(typed)) return true;
  return /^(false|no|off)$/i.test(typed) ? false : mismatch(source, "true or false");
});

/** A number from 1 to `most`. */
export function wholeNumber(unit: string, most?: number): Shape<number> {
  const limit = most ?? Number.MAX_SAFE_INTEGER;
  return defineShape({ type: "integer", minimum: 1, maximum: most }, (source) => {
    const typed = source.kind === "scalar" ? source.text : "";
    // `30.000` is refused as ambiguous: YAML reads thirty, and in many countries it means thirty thousand.
    const isWellFormed = /^[1-9]\d*(_\d{3})*(\.0|(\.\d+)?e\+?\d+)?$/i.test(typed);
    const number = isWellFormed ? Number(typed.replaceAll("_", "")) : NaN;
    if (Number.isInteger(number) && number <= limit) return number;
    const range = number > limit ? `at most ${limit}` : "1 or more, in digits alone";
    mismatch(source, `a whole number of ${unit}, ${range}`);
  });
}

/** For a key that is allowed and means nothing to toolcrib. */
export const ignored: Shape<undefined> = defineShape({}, () => undefined);

/** A mapping of any JSON data, with its keys as they were typed. */
export const jsonObject: Shape<JsonObject> = defineShape({ type: "object" }, (source) => {
  const entries = entriesOf(source, (key) => key);
  return Object.fromEntries(entries.map(({ key, value }) => [key, jsonValue(value)]));
});

export const jsonValue: Shape<unknown> = defineShape({}, (source) => {
  if (source.kind === "empty") return null;
  if (source.kind === "map") return jsonObject(source);
  if (source.kind === "list") return source.items.map((item) => jsonValue(item));
  const { value, text } = source;
  if (typeof value !== "number") return value;
  const losesDigits = /^[-+]?0\d/.test(text) || (/^[-+]?\d+$/.test(text) && !Number.isSafeInteger(value));
  if (Number.isFinite(value) && !losesDigits) return value;
  refuse(source.at, `${nameOf(source.at)} would not stay ${quote(text)} as a JSON number. Put it in quotes.`);
});

function entriesOf(source: Source, identity: (key: string) => string): Entry[] {
  if (source.kind === "empty" || (source.kind === "list" && source.items.length === 0)) return [];
  if (source.kind !== "map") mismatch(source, "a mapping", ` Write "key: value", with a space after the colon.`);
  const seen = new Map<string, Entry>();
  for (const entry of source.entries) {
    // Code that later copies this key by assignment would replace an object's prototype.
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
