import { isObject, type JsonObject, jsonOrNothing, type JsonSchema, nestsDeeperThan } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { looksLike, mapValue } from "../../core/schema/branches.ts";
import type { Offer } from "../formats/definitions.ts";
import { argumentsOf, type ModelCall, newCallId, objectsIn } from "./wire.ts";

/** Text that opens objects and never closes them would otherwise take quadratic time. */
const MOST_FALSE_STARTS = 64;

/** The calls of offered functions that a model wrote as JSON in its text. Fences, tags and lists around them don't matter. */
export function recoverCalls(text: string, offers: readonly Offer[]): ModelCall[] {
  // A call that the model only thinks about is not one that it makes.
  const said = text.replace(/^\s*<think>.*?(<\/think>|$)/s, "");
  return [...objectsInText(said)]
    .flatMap((found) => "tool_calls" in found ? objectsIn(found.tool_calls) : [found])
    .flatMap((found) => callIn(isObject(found.function) ? found.function : found, offers) ?? []);
}

function callIn(found: JsonObject, offers: readonly Offer[]): ModelCall | undefined {
  const offer = offers.find(({ name }) => name === found.name);
  const key = ["arguments", "parameters"].find((key) => key in found);
  const args = key === undefined ? undefined : argumentsOf(found[key]);
  // With a description and a schema, it is a definition that the model repeats.
  if (!offer || !args || ("description" in found && args.type === "object")) return undefined;
  return { id: newCallId(), name: offer.name, args: withTypes(offer.inputSchema, args) };
}

/** Small models quote everything. Text becomes what it spells only where the schema takes that and does not take text. */
function withTypes(root: JsonSchema, args: JsonObject): JsonObject {
  return mapValue(root, args, (part, given) => {
    const takes = (value: unknown) => given.some((schema) => looksLike(root, schema, value));
    if (takes(part)) return part;
    if (typeof part === "number" || typeof part === "boolean") return takes(String(part)) ? String(part) : part;
    if (typeof part !== "string") return part;
    const value = jsonOrNothing(/^(true|false)$/i.test(part) ? part.toLowerCase() : part);
    const isLossy = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return value === undefined || isLossy || nestsDeeperThan(value, LIMITS.argumentDepth) || !takes(value)
      ? part
      : value;
  }) as JsonObject;
}

/** The outermost JSON objects only, so that a call inside another's arguments stays data. */
function* objectsInText(text: string): Generator<JsonObject> {
  const opening = /\{\s*"/g;
  for (let falseStarts = 0, match; falseStarts < MOST_FALSE_STARTS && (match = opening.exec(text));) {
    const end = endOfObject(text, match.index);
    const found = end === undefined ? undefined : jsonOrNothing(text.slice(match.index, end));
    if (isObject(found)) {
      opening.lastIndex = end!;
      yield found;
    } else falseStarts++;
  }
}

function endOfObject(text: string, start: number): number | undefined {
  for (let at = start, depth = 0, inString = false; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{") depth++;
    else if (char === "}" && --depth === 0) return at + 1;
  }
  return undefined;
}
