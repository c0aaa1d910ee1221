// A policy as it was written, as a tree that remembers each value's file and line.
import { LIMITS } from "../core/limits.ts";
import { printableLine } from "../core/printable.ts";
import { ConfigError } from "../core/result.ts";

/** Where something was written. A policy given as an object has no file and no lines. */
export interface Place {
  file?: string;
  line?: number;
  /** The keys that lead to it: `features.research.preset`. Empty for the whole policy. */
  path: string;
}

export interface Entry {
  key: string;
  /** The place of the key. */
  at: Place;
  value: Source;
}

/** A parsed value that has not been validated. A map may still have repeated keys. */
export type Source =
  | { kind: "map"; at: Place; entries: Entry[] }
  | { kind: "list"; at: Place; items: Source[] }
  /** `text` is what was typed, so that the folder `007` does not become `7`. */
  | { kind: "scalar"; at: Place; value: string | number | boolean; text: string }
  | { kind: "empty"; at: Place };

export const OBJECT_LABEL = "the policy object";

const LONGEST_QUOTE = 80;

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

export function placeText({ file = OBJECT_LABEL, line }: Partial<Place>): string {
  return printableLine(line === undefined ? file : `${file}:${line}`);
}

/** Throws a `ConfigError` that starts with the file and line. */
export function refuse(at: Partial<Place>, message: string): never {
  throw new ConfigError(`${placeText(at)}: ${printableLine(message)}`);
}

/** How an error message names the value at a place. */
export function nameOf(at: Place): string {
  return at.path || "The policy";
}

export function quote(text: string): string {
  return JSON.stringify(shorten(text));
}

export function keyPath(parent: string, key: string): string {
  return parent ? `${parent}.${shorten(key)}` : shorten(key);
}

function shorten(text: string): string {
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text;
}

/**
 * Returns a function to call for every value that is read. Aliases and shared references let a small input stand for
 * a huge or endless one, so the size that counts is the size written out.
 */
export function sizeGuard(): (at: Place, depth: number, characters?: number) => void {
  let size = 0;
  return (at, depth, characters = 0) => {
    size += characters + 1;
    if (depth > LIMITS.argumentDepth) {
      refuse(at, `The policy nests more than ${LIMITS.argumentDepth} levels deep, or contains itself.`);
    }
    if (size > LIMITS.policyBytes) {
      refuse(at, `Written out in full, with every alias expanded, the policy is over ${LIMITS.policyBytes} bytes.`);
    }
  };
}

/** Reads a policy that a library user gives as an object. A property that is `undefined` counts as absent. */
export function objectSource(policy: unknown): Source {
  const count = sizeGuard();

  function convert(value: unknown, path: string, depth: number): Source {
    const at = { path };
    count(at, depth, typeof value === "string" ? value.length : 0);
    if (value === null) return { kind: "empty", at };
    if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") {
      return { kind: "scalar", at, value, text: String(value) };
    }
    if (Array.isArray(value)) {
      return { kind: "list", at, items: Array.from(value, (item, i) => convert(item, `${path}[${i}]`, depth + 1)) };
    }
    // A Map or a class instance would otherwise read as an empty section.
    if (typeof value !== "object" || ![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
      refuse(at, `${nameOf(at)} is not JSON data. Use plain objects, arrays, strings, numbers and booleans.`);
    }
    const entries = Object.entries(value).filter(([, item]) => item !== undefined).map(([key, item]) => {
      const keyAt = { path: keyPath(path, key) };
      count(keyAt, depth, key.length);
      return { key, at: keyAt, value: convert(item, keyAt.path, depth + 1) };
    });
    return { kind: "map", at, entries };
  }

  return convert(policy, "", 0);
}

/** `source` with each key that it leaves out taken from `defaults`, at any depth. Lists are not joined. */
export function withDefaults(source: Source, defaults: Source): Source {
  if (defaults.kind !== "map") return source;
  const saysNothing = source.kind === "empty" || (source.kind === "list" && source.items.length === 0);
  if (saysNothing) return defaults;
  if (source.kind !== "map") return source;
  const written = source.entries.map((entry) => {
    const fallback = valueAt(defaults, entry.key);
    return fallback ? { ...entry, value: withDefaults(entry.value, fallback) } : entry;
  });
  return { ...source, entries: [...written, ...defaults.entries.filter(({ key }) => !valueAt(source, key))] };
}

/** The value of one of the format's own keys, however it is spelled. */
export function valueAt(source: Source, key: string): Source | undefined {
  if (source.kind !== "map") return undefined;
  return source.entries.find((entry) => spelling(entry.key) === spelling(key))?.value;
}

/** The form in which the format's own words are compared: `read_only`, `Read-Only` and `readOnly` are one word. */
export function spelling(word: string): string {
  return word.toLowerCase().replace(/[ _-]/g, "");
}

/** The item of `words` that equals `text`, ignoring case, spaces, `_` and `-`. */
export function spelled<Word extends string>(text: string, words: readonly Word[]): Word | undefined {
  const wanted = spelling(text);
  return words.find((word) => spelling(word) === wanted);
}
