import { formsOf, REDACTED, withoutAny, withoutCovered } from "./secrets.ts";

const MOST_NODES = 50_000;
const MOST_VALUES = 256;
const MOST_CHARACTERS = 65_536;
const DEEPEST = 64;
/** Messages often quote only a part of a value. A part this long counts as the value. */
const FRAGMENT = 8;
/** Paths are compared by their ends. Keeping all of a huge key would copy it for each field below it. */
const LONGEST_PATH = 1024;

/** The path of a field. Case, `_`, `-` and list indexes are left out, so that a misspelt call is covered too. */
export function pathTo(parent: string, key: string): string {
  const name = key.toLowerCase().replace(/\[[\d*]*\]|[-_ ]/g, "");
  const whole = name.split(".").reduce(
    (path, part) => /^[\d*]*$/.test(part) && path ? path : `${path}.${part}`,
    parent,
  );
  return whole.slice(-LONGEST_PATH);
}

export function isSensitive(path: string, sensitivePaths: readonly string[]): boolean {
  return sensitivePaths.some((sensitive) => path.endsWith(sensitive));
}

/** Every value in the sensitive fields of `args`, or `undefined` if there are too many or they cannot be told. */
export function sensitiveValues(args: unknown, sensitivePaths: readonly string[]): string[] | undefined {
  if (sensitivePaths.length === 0) return [];
  const values = new Set<string>();
  let nodes = 0;
  let characters = 0;
  const visit = (value: unknown, path: string, inside: boolean, depth: number): boolean => {
    if (++nodes > MOST_NODES || depth > DEEPEST) return false;
    if (typeof value === "object" && value !== null) {
      if (ArrayBuffer.isView(value)) return !inside;
      return Object.entries(value).every(([key, item]) => {
        const next = inside || Array.isArray(value) ? path : pathTo(path, key);
        return visit(item, next, inside || isSensitive(next, sensitivePaths), depth + 1);
      });
    }
    if (!inside || value === "" || !["string", "number", "bigint"].includes(typeof value)) return true;
    characters += String(value).length;
    return values.add(String(value)).size <= MOST_VALUES && characters <= MOST_CHARACTERS;
  };
  try {
    return visit(args, "", hasNoFields(args), 0) ? [...values] : undefined;
  } catch {
    return undefined;
  }
}

/** Arguments sent as text or as a list may hold a sensitive value anywhere. */
export function hasNoFields(args: unknown): boolean {
  return typeof args === "string" || Array.isArray(args);
}

/** A message without the `values`, however short, and without any fragment of one. */
export function withoutQuotes(message: string, values: readonly string[] | undefined): string {
  if (values === undefined) return REDACTED;
  if (values.length === 0) return message;
  const forms = values.flatMap(formsOf);
  const starts = Math.max(0, message.length - FRAGMENT + 1);
  const fragments = Array.from({ length: starts }, (_, at) => message.slice(at, at + FRAGMENT));
  const innocent = new Set(fragments);
  for (const form of forms) {
    for (let at = 0; at + FRAGMENT <= form.length; at++) innocent.delete(form.slice(at, at + FRAGMENT));
  }
  const covered = new Uint8Array(message.length);
  fragments.forEach((fragment, at) => innocent.has(fragment) || covered.fill(1, at, at + FRAGMENT));
  return withoutAny(withoutCovered(message, covered), forms.filter((form) => form.length < FRAGMENT));
}
