import { isObject } from "../core/json.ts";

export const REDACTED = "[redacted]";

/** Anything shorter turns up by chance, and replacing it would ruin ordinary results. */
export const SHORTEST_SECRET = 4;
const SHORTEST_IN_BASE64 = 8;
const MOST_REMEMBERED = 64;

const remembered = new Map<string, string[]>();

/** A copy of JSON data with each secret replaced, also where it is base64, hex, URL-encoded or JSON-escaped. */
export function withoutSecrets<T>(value: T, secrets: readonly string[]): T {
  if (secrets.length === 0) return value;
  const forms = formsOfSecrets(secrets);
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

export function formsOfSecrets(secrets: readonly string[]): string[] {
  return secrets.filter((secret) => secret.length >= SHORTEST_SECRET).flatMap((secret) => {
    if (remembered.size > MOST_REMEMBERED) remembered.clear();
    if (!remembered.has(secret)) remembered.set(secret, formsOf(secret));
    return remembered.get(secret)!;
  });
}

/** The ways in which programs commonly write `secret`. */
export function formsOf(secret: string): string[] {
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

/** Inside longer data, as in `user:secret`, a secret starts at one of three offsets, each with its own letters. */
function base64FormsOf(bytes: Uint8Array): string[] {
  const inside = [0, 1, 2].map((offset) => {
    const shifted = new Uint8Array(offset + bytes.length);
    shifted.set(bytes, offset);
    return shifted.toBase64().slice(Math.ceil(offset * 4 / 3), Math.floor(shifted.length * 4 / 3));
  });
  return [bytes.toBase64(), bytes.toBase64({ omitPadding: true }), ...inside].filter((form) => form.length >= 6);
}

/** Replaces every occurrence of the `forms`. All are found first, so that none that overlaps another is left in part. */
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
