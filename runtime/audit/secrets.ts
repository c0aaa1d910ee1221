// Removes secrets whose values are known: those granted to a tool, and those in its `sensitive` arguments.
import { isObject } from "../core/json.ts";

export const REDACTED = "[redacted]";

/** Anything shorter turns up by chance, and replacing it would ruin ordinary results. */
export const SHORTEST_SECRET = 4;
const SHORTEST_IN_BASE64 = 8;
const MOST_CACHED = 64;

const encodingsCache = new Map<string, string[]>();

/** A copy of JSON data with each secret replaced, also where it is base64, hex, URL-encoded or JSON-escaped. */
export function withoutSecrets<T>(value: T, secrets: readonly string[]): T {
  if (secrets.length === 0) return value;
  const forms = encodingsOfSecrets(secrets);
  const longForms = forms.filter((form) => form.length >= SHORTEST_IN_BASE64);
  const clean = (item: unknown): unknown => {
    if (typeof item === "string") return withoutAny(item, forms);
    if (typeof item === "number") return forms.includes(String(item)) ? REDACTED : item;
    if (Array.isArray(item)) return item.map(clean);
    if (!isObject(item)) return item;
    return Object.fromEntries(
      Object.entries(item).map(([key, field]) => {
        // A short secret is likely to occur by chance in the base64 of an image.
        const isMedia = typeof field === "string" && (key === "data" || key === "blob") && "mimeType" in item;
        return [withoutAny(key, forms), isMedia ? withoutAny(field, longForms) : clean(field)];
      }),
    );
  };
  return clean(value) as T;
}

export function encodingsOfSecrets(secrets: readonly string[]): string[] {
  return secrets.filter((secret) => secret.length >= SHORTEST_SECRET).flatMap((secret) => {
    if (encodingsCache.size > MOST_CACHED) encodingsCache.clear();
    if (!encodingsCache.has(secret)) encodingsCache.set(secret, encodingsOf(secret));
    return encodingsCache.get(secret)!;
  });
}

/** The ways in which programs commonly write `secret`. */
export function encodingsOf(secret: string): string[] {
  const bytes = new TextEncoder().encode(secret);
  const json = JSON.stringify(secret).slice(1, -1);
  const url = encodeURIComponent(secret.toWellFormed());
  const trimmed = secret.trim();
  const base64 = base64FormsOf(bytes);
  const forms = [
    secret,
    trimmed.length >= SHORTEST_SECRET ? trimmed : secret,
    json,
    json.replaceAll("/", "\\/"),
    json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
    url,
    url.replace(/%../g, (escape) => escape.toLowerCase()),
    encodeURI(secret.toWellFormed()),
    new URLSearchParams({ s: secret }).toString().slice(2),
    ...base64,
    ...base64.map((form) => form.replaceAll("+", "-").replaceAll("/", "_")),
    ...bytes.length >= SHORTEST_SECRET ? [bytes.toHex()] : [],
  ];
  return [...new Set(forms)].filter((form) => form !== "");
}

/** Inside longer data, as in `user:secret`, a secret starts at one of three offsets, and each encodes differently. */
function base64FormsOf(bytes: Uint8Array): string[] {
  const inside = [0, 1, 2].map((offset) => {
    const shifted = new Uint8Array(offset + bytes.length);
    shifted.set(bytes, offset);
    return shifted.toBase64().slice(Math.ceil(offset * 4 / 3), Math.floor(shifted.length * 4 / 3));
  });
  return [bytes.toBase64(), bytes.toBase64({ omitPadding: true }), ...inside].filter((form) => form.length >= 6);
}

/**
 * Replaces every occurrence of the `forms`. All are found first, so that none that overlaps another is left in part.
 */
export function withoutAny(text: string, forms: readonly string[]): string {
  const covered = occurrencesOf(forms, text);
  return covered ? withoutCovered(text, covered) : text;
}

/** Marks the characters of each occurrence with a 1. Gives nothing if there is none. */
export function occurrencesOf(forms: readonly string[], text: string): Uint8Array | undefined {
  let covered: Uint8Array | undefined;
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
      (covered ??= new Uint8Array(text.length)).fill(1, at, at + form.length);
    }
  }
  return covered;
}

/** Replaces each run of characters that has a 1 in `covered`. */
export function withoutCovered(text: string, covered: Uint8Array): string {
  let result = "";
  for (let from = 0; from >= 0;) {
    const start = covered.indexOf(1, from);
    if (start < 0) return result + text.slice(from);
    result += text.slice(from, start) + REDACTED;
    from = covered.indexOf(0, start);
  }
  return result;
}

/** Removes secrets from text that arrives in pieces. It holds back an ending that could be the start of one. */
export class StreamRedactor {
  readonly #forms: string[];
  #held = "";
  /** Marks what of the held text belongs to a secret that has been found already. */
  #covered = new Uint8Array();

  constructor(secrets: readonly string[]) {
    this.#forms = encodingsOfSecrets(secrets);
  }

  /** Gives the text that is now safe to show. */
  push(piece: string): string {
    if (this.#forms.length === 0) return piece;
    const text = this.#held + piece;
    const covered = occurrencesOf(this.#forms, text) ?? new Uint8Array(text.length);
    this.#covered.forEach((mark, at) => covered[at] |= mark);
    const safe = Math.min(...this.#forms.map((form) => unfinishedStart(form, text)));
    this.#held = text.slice(safe);
    this.#covered = covered.slice(safe);
    return withoutCovered(text.slice(0, safe), covered.subarray(0, safe));
  }

  /** Gives what was held back. */
  end(): string {
    return withoutCovered(this.#held, this.#covered);
  }
}

/** Where `text` starts to spell `form` and ends before it is through. Without such a place, the length of `text`. */
function unfinishedStart(form: string, text: string): number {
  let at = text.indexOf(form[0], text.length - form.length + 1);
  while (at >= 0 && !form.startsWith(text.slice(at))) at = text.indexOf(form[0], at + 1);
  return at < 0 ? text.length : at;
}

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

/** Every value in the sensitive fields of `args`, or `undefined` if there are too many or one cannot be read. */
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
export function withoutSensitive(message: string, values: readonly string[] | undefined): string {
  if (values === undefined) return REDACTED;
  if (values.length === 0) return message;
  const forms = values.flatMap(encodingsOf);
  const starts = Math.max(0, message.length - FRAGMENT + 1);
  const fragments = Array.from({ length: starts }, (_, at) => message.slice(at, at + FRAGMENT));
  const unrelated = new Set(fragments);
  for (const form of forms) {
    for (let at = 0; at + FRAGMENT <= form.length; at++) unrelated.delete(form.slice(at, at + FRAGMENT));
  }
  const covered = new Uint8Array(message.length);
  fragments.forEach((fragment, at) => unrelated.has(fragment) || covered.fill(1, at, at + FRAGMENT));
  return withoutAny(withoutCovered(message, covered), forms.filter((form) => form.length < FRAGMENT));
}
