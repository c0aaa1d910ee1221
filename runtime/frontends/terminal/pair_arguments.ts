import { type JsonObject, jsonOrNothing, type JsonSchema } from "../../core/json.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { typeOf } from "../../core/schema/branches.ts";
import { itemsOf, propertiesOf, propertyOf, typesOf } from "./schema_shape.ts";

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const BOOLEANS = new Map([["true", true], ["yes", true], ["false", false], ["no", false]]);

/** An argument whose value is no text to be read, and keeps its type. */
export interface ReadyPair {
  key: string;
  value: unknown;
}

/**
 * Turns `key=value` words into arguments, typed by the tool's input schema.
 * A value that fits no allowed type stays a string, so that the gate can say what is wrong with it.
 */
export function pairArguments(words: readonly (string | ReadyPair)[], schema: JsonSchema): JsonObject {
  const given = new Map<string, (string | ReadyPair)[]>();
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

function valueOf(key: string, texts: (string | ReadyPair)[], schema: JsonSchema): unknown {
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

/** Where a string would do, text becomes something else only if nothing is lost: `5` may, `007` and `1.10` may not. */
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
  return DECIMAL.test(text) && (/[.e]/i.test(text) ? Number.isFinite : Number.isSafeInteger)(Number(text));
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
