import { isObject, type JsonObject, jsonOrNothing, type JsonSchema } from "../json.ts";
import { applying, inner, looksLike, propertiesOf, requiredOf } from "./branches.ts";

/** A copy of `value` in which `change` has seen each part, outermost first, with the schemas that were given for it. */
export function mapValue(
  root: JsonSchema,
  value: unknown,
  change: (value: unknown, given: JsonSchema[]) => unknown,
  given = [root],
): unknown {
  if (given.length === 0) return value;
  const changed = change(value, given);
  if (typeof changed !== "object" || changed === null) return changed;
  const schemas = allApplying(root, given, changed);
  const part = (item: unknown, key: string | number) => mapValue(root, item, change, inner(schemas, key));
  if (Array.isArray(changed)) return changed.map(part);
  return Object.fromEntries(Object.entries(changed).map(([key, item]) => [key, part(item, key)]));
}

export function allApplying(root: JsonSchema, given: JsonSchema[], value: unknown): JsonSchema[] {
  // It is nearly always one, and `flatMap` is slow.
  if (given.length === 1) return applying(root, given[0], value);
  // Alternatives that refer to the same schema would otherwise double the list at each level.
  return [...new Set(given.flatMap((one) => applying(root, one, value)))];
}

/**
 * Undoes two habits of models: an object or a list sent as JSON text, and `null` for a field that is left out.
 * `vet` sees what each such text holds before any time is spent on it, and may throw.
 */
export function repaired(root: JsonSchema, value: unknown, vet?: (unpacked: unknown) => void): unknown {
  const takes = (schemas: JsonSchema[], part: unknown) => schemas.some((schema) => looksLike(root, schema, part));
  return mapValue(root, value, (part, given) => {
    if (typeof part === "string" && /^\s*[[{]/.test(part) && !takes(given, part)) {
      part = jsonOrNothing(part) ?? part;
      vet?.(part);
    }
    if (!isObject(part) || !Object.values(part).includes(null)) return part;
    const schemas = allApplying(root, given, part);
    const isOmitted = (key: string) =>
      !schemas.some((schema) => requiredOf(schema).includes(key)) &&
      (inner(schemas, key).length > 0
        ? !takes(inner(schemas, key), null)
        : schemas.some((schema) => schema.additionalProperties === false));
    return Object.fromEntries(Object.entries(part).filter(([key, item]) => item !== null || !isOmitted(key)));
  });
}

/** `value` with the schema's `default` for each field that it leaves out. */
export function withDefaults(root: JsonSchema, value: unknown): unknown {
  const open = new Set<JsonSchema>();
  return mapValue(root, value, (part, given) => {
    if (!isObject(part)) return part;
    const missing: JsonObject = {};
    for (const [key, field] of allApplying(root, given, part).flatMap((one) => Object.entries(propertiesOf(one)))) {
      if (Object.hasOwn(part, key) || !isObject(field) || !("default" in field) || open.has(field)) continue;
      // In a schema that refers to itself, an object as a default would be filled in without end.
      if (typeof field.default === "object" && "$ref" in field) open.add(field);
      missing[key] = structuredClone(field.default);
    }
    return { ...part, ...missing };
  });
}
