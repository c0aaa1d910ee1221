import { charsetOfJson, decodeText } from "../../core/files/encoding.ts";
import { type JsonObject, jsonOrNothing, type JsonSchema } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { typeOf } from "../../core/schema/branches.ts";
import { itemsOf, propertiesOf, propertyOf, typesOf } from "./schema_shape.ts";
import { userPath } from "./user_path.ts";

/** Parses a call's arguments from `words`: one JSON text, one `@file` (`@-` is stdin), or `key=value` pairs. */
export async function callArguments(words: readonly (string | TypedPair)[], schema: JsonSchema): Promise<unknown> {
  const whole = words.filter((word) => typeof word === "string").find((word) => /^(@|\s*[{[])/.test(word));
  if (whole === undefined) return pairArguments(words, schema);
  if (words.length > 1) {
    throw invalid(
      "Give the arguments in one way: one JSON object (in quotes, for a shell), one @file.json, or key=value pairs.",
    );
  }
  if (!whole.startsWith("@")) return parse(whole, "The arguments are");
  const file = whole.slice(1);
  const name = file === "-" ? "stdin" : JSON.stringify(file);
  try {
    const stream = file === "-" ? Deno.stdin.readable : (await Deno.open(userPath(file))).readable;
    return parse(decode(await readBounded(stream)), `The arguments in ${name} are`);
  } catch (error) {
    if (error instanceof ToolError) throw error;
    const why = error instanceof Deno.errors.NotFound ? "there is no such file" : messageOf(error);
    throw invalid(`Cannot read arguments from ${name}: ${why}.`);
  }
}

function parse(text: string, subject: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`${subject} not valid JSON: ${messageOf(error)}. Write them like {"name": "value"}.`);
  }
}

async function readBounded(stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<Uint8Array> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    // Twice the gate's limit, since UTF-16 takes twice the room.
    if (size > 2 * LIMITS.argumentBytes) throw new Error(`arguments may take at most ${LIMITS.argumentBytes} bytes`);
    chunks.push(chunk);
  }
  return await new Blob(chunks).bytes();
}

/** Windows PowerShell redirects to UTF-16. */
function decode(bytes: Uint8Array): string {
  return decodeText(bytes, { charset: charsetOfJson(bytes), fatal: true });
}

function invalid(message: string): ToolError {
  return new ToolError(message, "INVALID_INPUT");
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const BOOLEANS = new Map([["true", true], ["yes", true], ["false", false], ["no", false]]);

/** An argument whose value is already typed, such as a part of the REPL's previous result. */
export interface TypedPair {
  key: string;
  value: unknown;
}

/**
 * Turns `key=value` words into arguments, typed by the tool's input schema.
 * A value that fits no allowed type stays a string, so that the gate can say what is wrong with it.
 */
export function pairArguments(words: readonly (string | TypedPair)[], schema: JsonSchema): JsonObject {
  const given = new Map<string, (string | TypedPair)[]>();
  for (const word of words) {
    if (typeof word !== "string") {
      given.set(word.key, [...given.get(word.key) ?? [], word]);
      continue;
    }
    const at = word.indexOf("=");
    if (at < 1) throw notAPair(word, schema);
    const key = word.slice(0, at);
    given.set(key, [...given.get(key) ?? [], word.slice(at + 1)]);
  }
  return Object.fromEntries([...given].map(([key, texts]) => [key, valueOf(key, texts, propertyOf(schema, key))]));
}

function valueOf(key: string, texts: (string | TypedPair)[], schema: JsonSchema): unknown {
  const types = typesOf(schema);
  if (texts.length === 1) {
    const [only] = texts;
    if (typeof only === "string") return typed(key, only, schema);
    return types.has("array") && !types.has(typeOf(only.value)) ? [only.value] : only.value;
  }
  if (types.size === 0 || types.has("array")) {
    return texts.flatMap((text) => typeof text === "string" ? listOf(key, text, itemsOf(schema)) : text.value);
  }
  throw new ToolError(`"${key}" is given ${texts.length} times, but takes one value.`, "INVALID_INPUT");
}

function typed(key: string, text: string, schema: JsonSchema): unknown {
  const types = typesOf(schema);
  if (types.has("integer")) types.add("number");
  if (types.size === 0 || types.has("string")) return stringOrOther(text, types);
  if (types.has("null") && text === "null") return null;
  if (types.has("boolean") && BOOLEANS.has(text.toLowerCase())) return BOOLEANS.get(text.toLowerCase());
  if (types.has("number") && isExactNumber(text)) return Number(text);
  if (types.has("object") && text.trimStart().startsWith("{")) return json(key, text);
  if (types.has("array")) return text === "" ? [] : listOf(key, text, itemsOf(schema));
  return text;
}

/**
 * If the schema also allows a string, text is converted only when nothing is lost: `5` is, `007` and `1.10` are not.
 */
function stringOrOther(text: string, types: Set<string>): unknown {
  const value = jsonOrNothing(text);
  if (value === undefined || value === null || typeof value === "string") return text;
  if (types.size > 0 && !types.has(typeOf(value))) return text;
  return typeof value === "object" || String(value) === text ? value : text;
}

function listOf(key: string, text: string, items: JsonSchema): unknown[] {
  if (text.trimStart().startsWith("[")) {
    const types = typesOf(items);
    // `[[Note]]` is not JSON, but is a fine string.
    const list = types.size === 0 || types.has("string") ? jsonOrNothing(text) : json(key, text);
    if (Array.isArray(list)) return list;
  }
  return [typed(key, text, items)];
}

function isExactNumber(text: string): boolean {
  if (!DECIMAL.test(text)) return false;
  const number = Number(text);
  return /[.e]/i.test(text) ? Number.isFinite(number) : Number.isSafeInteger(number);
}

function json(key: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new ToolError(`The value of "${key}" is not valid JSON: ${messageOf(error)}.`, "INVALID_INPUT");
  }
}

function notAPair(word: string, schema: JsonSchema): ToolError {
  const names = Object.keys(propertiesOf(schema));
  return new ToolError(
    `${JSON.stringify(word)} is not of the form key=value; a value with spaces needs quotes. ` +
      (names.length > 0 ? `The arguments are: ${names.join(", ")}.` : "This tool lists no arguments."),
    "INVALID_INPUT",
  );
}
