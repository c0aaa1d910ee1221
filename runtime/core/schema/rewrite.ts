import { isObject, type JsonSchema } from "../json.ts";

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
