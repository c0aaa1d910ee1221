import { isObject, type JsonObject, jsonOrNothing, type JsonSchema, nestsDeeperThan } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { looksLike, mapValue } from "../../core/schema/branches.ts";
import type { FunctionSpec } from "../formats/definitions.ts";
import { argumentsOf, type ModelCall, newCallId, objectsIn } from "./wire.ts";

/** Text that opens objects and never closes them would otherwise take quadratic time. */
const MOST_FALSE_STARTS = 64;

/**
 * Finds tool calls that a model wrote in its text: as JSON, or in the tags that Qwen's coding models use. Code fences,
 * other tags and lists around them are ignored.
 */
export function recoverCalls(text: string, tools: readonly FunctionSpec[]): ModelCall[] {
  // Calls inside the model's reasoning do not count.
  const said = text.replace(/^\s*<think>.*?(<\/think>|$)/s, "");
  return [...objectsInText(said)]
    .flatMap((found) => "tool_calls" in found ? objectsIn(found.tool_calls) : [found])
    .flatMap((found) => callIn(isObject(found.function) ? found.function : found, tools) ?? []);
}

function callIn(found: JsonObject, tools: readonly FunctionSpec[]): ModelCall | undefined {
  const tool = tools.find(({ name }) => name === found.name);
  const key = ["arguments", "parameters"].find((key) => key in found);
  const args = key === undefined ? undefined : argumentsOf(found[key]);
  // An object with a description and a schema is the model quoting a tool's definition, not calling it.
  if (!tool || !args || ("description" in found && args.type === "object")) return undefined;
  return { id: newCallId(), name: tool.name, args: withTypes(tool.inputSchema, args) };
}

/**
 * Corrects argument types, since small models quote everything. A value is converted only if the schema rejects it as
 * sent and accepts the result.
 */
function withTypes(root: JsonSchema, args: JsonObject): JsonObject {
  return mapValue(root, args, (part, given) => {
    const takes = (value: unknown) => given.some((schema) => looksLike(root, schema, value));
    if (takes(part)) return part;
    if (typeof part === "number" || typeof part === "boolean") return takes(String(part)) ? String(part) : part;
    if (typeof part !== "string") return part;
    const value = jsonOrNothing(/^(true|false)$/i.test(part) ? part.toLowerCase() : part);
    const isLossy = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    if (value === undefined || isLossy || nestsDeeperThan(value, LIMITS.argumentDepth)) return part;
    return takes(value) ? value : part;
  }) as JsonObject;
}

/** The outermost calls and objects only, so that a call inside another's arguments stays data. */
function* objectsInText(text: string): Generator<JsonObject> {
  const opening = /\{\s*"|<function=([^<>\s]+)>/g;
  let falseStarts = 0;
  while (falseStarts < MOST_FALSE_STARTS) {
    const match = opening.exec(text);
    if (!match) return;
    const found = match[1] ? taggedCallAt(text, opening.lastIndex, match[1]) : objectAt(text, match.index);
    if (found) {
      opening.lastIndex = found.end;
      yield found.value;
    } else falseStarts++;
  }
}

interface Found {
  value: JsonObject;
  end: number;
}

/** Reads `<parameter=NAME>` elements up to `</function>`. A line break just inside a tag is not part of the value. */
function taggedCallAt(text: string, start: number, name: string): Found | undefined {
  const next = /\s*(?:<\/function>|<parameter=([^<>\s]+)>(?:\r?\n)?)/y;
  const closing = /(?:\r?\n)?<\/parameter>(?=\s*(?:<parameter=|<\/function>))/g;
  const args: [string, string][] = [];
  for (next.lastIndex = start;; next.lastIndex = closing.lastIndex) {
    const tag = next.exec(text);
    if (!tag) return undefined;
    if (!tag[1]) return { value: { name, arguments: Object.fromEntries(args) }, end: next.lastIndex };
    closing.lastIndex = next.lastIndex;
    const close = closing.exec(text);
    if (!close) return undefined;
    args.push([tag[1], text.slice(next.lastIndex, close.index)]);
  }
}

function objectAt(text: string, start: number): Found | undefined {
  const end = endOfObject(text, start);
  if (end === undefined) return undefined;
  const value = jsonOrNothing(text.slice(start, end));
  return isObject(value) ? { value, end } : undefined;
}

function endOfObject(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{") depth++;
    else if (char === "}" && --depth === 0) return at + 1;
  }
  return undefined;
}
