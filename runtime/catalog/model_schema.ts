import { isObject, type JsonSchema } from "../core/json.ts";
import { mapSubschemas, monotonic } from "../core/schema/rewrite.ts";

const COUNTS = ["minLength", "maxLength", "minItems", "maxItems"];
/** llama.cpp refuses to repeat anything 2,000 times, and is slow well before that. */
const MOST_REPEATS = 1_000;
/** zod spells out each of these formats as a long pattern, which would tell a model nothing more. */
const WELL_KNOWN = /^(email|date|date-time|time|duration|uuid|ipv[46]|cidrv[46]|hostname|base64(url)?|emoji)$/;

/**
 * An input schema as a model gets it. A server such as llama.cpp makes one grammar of all the tools' schemas, and one
 * keyword that it cannot compile spoils them all. So such a keyword moves to the description. The gate still checks it.
 */
export function modelSchema(root: JsonSchema): JsonSchema {
  let isLoosened = false;
  const rewrite = (original: JsonSchema): JsonSchema => {
    const schema = mapSubschemas(original, rewrite);
    if ([schema.type].flat().includes("array") && !isObject(schema.items)) Object.assign(schema, itemsOf(schema));
    const moved = COUNTS.filter((keyword) => Number(schema[keyword]) > MOST_REPEATS);
    if (typeof schema.pattern === "string" && !isPlainPattern(schema.pattern)) moved.push("pattern");
    const hints = moved.filter((keyword) => keyword !== "pattern" || !WELL_KNOWN.test(String(schema.format)))
      .map((keyword) => `${keyword}: ${schema[keyword]}`);
    if (hints.length > 0) schema.description = `${schema.description ?? ""} (${hints.join(", ")})`.trimStart();
    for (const keyword of moved) delete schema[keyword];
    isLoosened ||= moved.length > 0;
    return schema;
  };
  const rewritten = rewrite(root);
  return isLoosened ? monotonic(rewritten) : rewritten;
}

/** VS Code and OpenAI refuse a list whose `items` is not one schema, as a tuple's is not. */
function itemsOf({ items, prefixItems, additionalItems }: JsonSchema): JsonSchema {
  const tuple = [prefixItems, items].find(Array.isArray);
  if (!tuple?.length) return { items: {} };
  const isClosed = items === false || additionalItems === false;
  return { prefixItems: tuple, ...isClosed ? { items: { anyOf: tuple }, maxItems: tuple.length } : { items: {} } };
}

/** Anchored at both ends only, with no escape, look-around or long repetition. */
function isPlainPattern(pattern: string): boolean {
  return /^\^.*\$$/.test(pattern) && !/\\|\(\?|\d{4}|(?<!\[)\^|\$/.test(pattern.slice(1, -1));
}
