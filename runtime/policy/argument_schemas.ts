import { isObject, type JsonObject, type JsonSchema } from "../core/json.ts";
import { alternativesOf, propertiesOf, referent, requiredOf, schemasIn, valuesOf } from "../core/schema/branches.ts";

/** What a schema has at a dotted name. */
export interface ArgumentShape {
  /** Every schema that may apply to it, or to its items. Empty if the tool takes no such argument. */
  schemas: JsonSchema[];
  /** The names that exist where the search ended, for a suggestion. */
  nearby: string[];
}

const DEEPEST_PLACEHOLDER = 8;

export function argumentShape(root: JsonSchema, name: string, anyCase: boolean): ArgumentShape {
  const normal = (text: string) => anyCase ? text.toLowerCase() : text;
  const nearby: string[] = [];
  function search(schema: JsonSchema, wanted: string, prefix: string): JsonSchema[] {
    const parts = reach(root, schema);
    const named = parts.flatMap((part) => Object.entries(propertiesOf(part)));
    nearby.push(...named.map(([key]) => prefix + key));
    const found = named.flatMap(([key, inner]) => {
      if (normal(key) === wanted) return isObject(inner) ? reach(root, inner) : [{}];
      const deeper = wanted.startsWith(`${normal(key)}.`) && isObject(inner);
      return deeper ? search(inner, wanted.slice(key.length + 1), `${prefix}${key}.`) : [];
    });
    // An object that lists no properties, such as a request's headers, takes any.
    const open = named.length === 0 &&
      parts.some((part) => part.type === "object" && part.additionalProperties !== false);
    return open ? [{}] : found;
  }
  return { schemas: search(root, normal(name), ""), nearby };
}

/** `schema` with all its branches and items. */
function reach(root: JsonSchema, schema: JsonSchema): JsonSchema[] {
  const found = new Set([schema]);
  for (const part of found) {
    const target = typeof part.$ref === "string" ? referent(root, part.$ref) : undefined;
    const others = schemasIn([target, part.items, part.prefixItems, part.allOf].flat());
    for (const next of [...others, ...alternativesOf(part)]) found.add(next);
  }
  return [...found];
}

/** Stand-ins for the required arguments that `args` leaves out, so that a question about a path needs no content. */
export function placeholders(root: JsonSchema, args: JsonObject): JsonObject {
  function missing(schema: JsonSchema, given: JsonObject, depth: number): JsonObject {
    const names = requiredOf(schema).filter((name) => !Object.hasOwn(given, name));
    return Object.fromEntries(names.map((name) => [name, sample(propertiesOf(schema)[name], depth + 1)]));
  }
  function sample(schema: unknown, depth: number): unknown {
    if (!isObject(schema) || depth > DEEPEST_PLACEHOLDER) return null;
    const other = typeof schema.$ref === "string" ? referent(root, schema.$ref) : alternativesOf(schema)[0];
    const [listed] = valuesOf(schema) ?? [];
    if (listed !== undefined) return listed;
    if (other) return sample(other, depth + 1);
    const least = (key: string) => Math.min(Number(schema[key] ?? 0), 100);
    switch ([schema.type].flat()[0]) {
      case "object":
        return missing(schema, {}, depth);
      case "array":
        return least("minItems") > 0 ? [sample(schema.items, depth + 1)] : [];
      case "integer":
      case "number":
        return Math.max(1, Number(schema.minimum ?? 1));
      case "boolean":
        return false;
      default:
        return "placeholder".padEnd(least("minLength"), "_");
    }
  }
  return missing(root, args, 0);
}
