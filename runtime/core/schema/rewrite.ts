// Derives one JSON Schema from another.
import { isObject, type JsonSchema } from "../json.ts";
import { PATH_FORMAT } from "../manifest.ts";

// The keywords that hold one subschema, a list of them, and a mapping of them.
const ONE = [
  "items",
  "additionalProperties",
  "additionalItems",
  "contains",
  "propertyNames",
  "not",
  "if",
  "then",
  "else",
];
const LIST = ["anyOf", "oneOf", "allOf", "prefixItems", "items"];
const NAMED = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
const UNEVALUATED = ["unevaluatedItems", "unevaluatedProperties"];

/** A copy of `schema` with `change` applied to each schema directly in it. A property named "pattern" is no keyword. */
export function mapSubschemas(
  schema: JsonSchema,
  change: (inner: JsonSchema, keyword: string) => JsonSchema,
): JsonSchema {
  return Object.fromEntries(
    Object.entries(schema).map(([keyword, value]) => {
      const one = (item: unknown) => isObject(item) ? change(item, keyword) : item;
      if (Array.isArray(value)) return [keyword, LIST.includes(keyword) ? value.map(one) : value];
      if (!NAMED.includes(keyword) || !isObject(value)) {
        return [keyword, ONE.includes(keyword) || UNEVALUATED.includes(keyword) ? one(value) : value];
      }
      return [keyword, Object.fromEntries(Object.entries(value).map(([name, item]) => [name, one(item)]))];
    }),
  );
}

/** `schema` with OpenAPI's `nullable: true` said as JSON Schema says it. */
export function withNullAsType(schema: JsonSchema): JsonSchema {
  const mapped = mapSubschemas(schema, withNullAsType);
  if (mapped.nullable !== true) return mapped;
  const { nullable: _nullable, ...rest } = mapped;
  if (rest.type !== undefined) rest.type = [...new Set([rest.type, "null"].flat())];
  if (Array.isArray(rest.enum)) rest.enum = [...new Set([...rest.enum, null])];
  if (Array.isArray(rest.anyOf)) rest.anyOf = [...rest.anyOf, { type: "null" }];
  return rest;
}

/** Checks whose time a tool's author or caller could make unbounded. Only the tool's own process runs them. */
const SLOW = ["pattern", "patternProperties", "format", "uniqueItems"];

/** Keywords under which a looser part could make the whole stricter. */
const INVERTING = ["not", "if", "then", "else", "maxContains", "unevaluatedProperties"];

/** A schema that the host can check in bounded time. It accepts all that `root` does, and perhaps more. */
export function structureOf(root: JsonSchema, alsoWithout: string[] = []): JsonSchema {
  let loosened = false;
  const strip = (schema: JsonSchema): JsonSchema => {
    const kept = mapSubschemas(schema, strip);
    if ("patternProperties" in kept) delete kept.additionalProperties;
    for (const keyword of [...SLOW, ...alsoWithout].filter((keyword) => keyword in kept)) {
      loosened ||= kept[keyword] !== PATH_FORMAT;
      delete kept[keyword];
    }
    return kept;
  };
  const stripped = strip(root);
  return loosened ? monotonic(stripped) : stripped;
}

/** Drops the keywords that could reject a value because one of their parts has been loosened. */
export function monotonic(schema: JsonSchema): JsonSchema {
  const { oneOf, ...kept } = mapSubschemas(schema, monotonic);
  for (const keyword of INVERTING) delete kept[keyword];
  return oneOf && !kept.anyOf ? { ...kept, anyOf: oneOf } : kept;
}
