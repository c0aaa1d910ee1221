// Walks a value together with its JSON Schema, through references and unions, without validating it.
import { isObject, type JsonObject, jsonOrNothing, type JsonSchema, own } from "../json.ts";

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** The schema that a local `$ref` names. */
export function referent(root: JsonSchema, reference: string): JsonSchema | undefined {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  let node: unknown = root;
  for (const step of reference.split("/").slice(1)) {
    const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node = typeof node === "object" && node !== null ? own(node as JsonSchema, key) : undefined;
  }
  return isObject(node) ? node : undefined;
}

export function schemasIn(value: unknown): JsonSchema[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function alternativesOf(schema: JsonSchema): JsonSchema[] {
  return [...schemasIn(schema.anyOf), ...schemasIn(schema.oneOf)];
}

export function propertiesOf(schema: JsonSchema): Record<string, JsonSchema> {
  return isObject(schema.properties) ? schema.properties as Record<string, JsonSchema> : {};
}

export function requiredOf(schema: JsonSchema): string[] {
  return Array.isArray(schema.required) ? schema.required : [];
}

/** The values that a schema allows, if it lists them. */
export function valuesOf(schema: JsonSchema): unknown[] | undefined {
  if ("const" in schema) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

/** `schema` and all that it pulls in for `value`: references, `allOf`, and the alternatives that look like a fit. */
export function applying(root: JsonSchema, schema: JsonSchema, value: unknown): JsonSchema[] {
  if (!(schema.$ref || schema.allOf || schema.anyOf || schema.oneOf)) return [schema];
  const fitting = alternativesOf(schema).filter((alternative) => looksLike(root, alternative, value));
  return [schema, ...[...partsOf(root, schema), ...fitting].flatMap((part) => applying(root, part, value))];
}

/** The schemas for one property or item of a value that `schemas` apply to. */
export function inner(schemas: JsonSchema[], key: string | number): JsonSchema[] {
  return schemas.map((schema) =>
    typeof key === "string"
      ? own(propertiesOf(schema), key) ?? schema.additionalProperties
      : schemasIn(schema.prefixItems ?? schema.items)[key] ?? schema.items
  ).filter(isObject);
}

/** Whether a value has the right type and, in a discriminated union, the right tag. It may still be invalid. */
export function looksLike(root: JsonSchema, schema: JsonSchema, value: unknown): boolean {
  const types = [schema.type ?? []].flat();
  if (types.length > 0 && !types.includes(typeOf(value)) && !(types.includes("integer") && Number.isInteger(value))) {
    return false;
  }
  if (isObject(value) && tagsOf(schema).some(([key, tags]) => key in value && !tags.includes(value[key]))) return false;
  const alternatives = alternativesOf(schema);
  return partsOf(root, schema).every((part) => looksLike(root, part, value)) &&
    (alternatives.length === 0 || alternatives.some((alternative) => looksLike(root, alternative, value)));
}

/** The required properties that must have one of some listed values. */
export function tagsOf(schema: JsonSchema): [key: string, values: unknown[]][] {
  return requiredOf(schema).flatMap((key) => {
    const property = own(propertiesOf(schema), key);
    const values = isObject(property) && valuesOf(property);
    return values ? [[key, values]] : [];
  });
}

function partsOf(root: JsonSchema, schema: JsonSchema): JsonSchema[] {
  const target = typeof schema.$ref === "string" ? referent(root, schema.$ref) : undefined;
  return [...target ? [target] : [], ...schemasIn(schema.allOf)];
}

/** A copy of `value` with `change` applied to each part, outermost first. `change` also gets that part's schemas. */
export function mapValue(
  root: JsonSchema,
  value: unknown,
  change: (value: unknown, given: JsonSchema[]) => unknown,
  given = [root],
): unknown {
  if (given.length === 0) return value;
  const changed = change(value, given);
  if (typeof changed !== "object" || changed === null || changed instanceof Date) return changed;
  const schemas = allApplying(root, given, changed);
  const part = (item: unknown, key: string | number) => mapValue(root, item, change, inner(schemas, key));
  if (Array.isArray(changed)) return changed.map(part);
  // Spreading makes `__proto__` a field of the copy, so assigning to that below sets no prototype.
  const copy: JsonObject = { ...changed };
  for (const key of Object.keys(copy)) copy[key] = part(copy[key], key);
  return copy;
}

export function allApplying(root: JsonSchema, given: JsonSchema[], value: unknown): JsonSchema[] {
  // There is nearly always just one schema, and `flatMap` is slow.
  if (given.length === 1) return applying(root, given[0], value);
  // Alternatives that refer to the same schema would otherwise double the list at each level.
  return [...new Set(given.flatMap((one) => applying(root, one, value)))];
}

const SCALAR = /^(true|false|-?(0|[1-9]\d{0,15})(\.\d{1,20})?)$/;

/**
 * Undoes two habits of models: a value that is no string sent as JSON text, and `null` for a field that is left out.
 * `vet` gets each value that was parsed from such a text, before that value is walked, and may throw.
 */
export function repaired(root: JsonSchema, value: unknown, vet?: (unpacked: unknown) => void): unknown {
  const takes = (schemas: JsonSchema[], part: unknown) => schemas.some((schema) => looksLike(root, schema, part));
  return mapValue(root, value, (part, given) => {
    if (typeof part === "string" && /^\s*[[{]/.test(part) && !takes(given, part)) {
      part = jsonOrNothing(part) ?? part;
      vet?.(part);
    }
    if (typeof part === "string" && SCALAR.test(part) && !takes(given, part)) {
      const scalar = JSON.parse(part);
      // A number with more digits than a double holds would silently become another.
      const isExact = typeof scalar === "boolean" || Math.abs(scalar) <= Number.MAX_SAFE_INTEGER;
      return isExact && takes(given, scalar) ? scalar : part;
    }
    if (!isObject(part) || !Object.values(part).includes(null)) return part;
    const schemas = allApplying(root, given, part);
    const isOmitted = (key: string) => {
      if (schemas.some((schema) => requiredOf(schema).includes(key))) return false;
      const forKey = inner(schemas, key);
      if (forKey.length > 0) return !takes(forKey, null);
      return schemas.some((schema) => schema.additionalProperties === false);
    };
    return Object.fromEntries(Object.entries(part).filter(([key, item]) => item !== null || !isOmitted(key)));
  });
}

/** `value` with the schema's `default` for each field that it leaves out. */
export function withDefaults(root: JsonSchema, value: unknown): unknown {
  const open = new Set<JsonSchema>();
  return mapValue(root, value, (part, given) => {
    if (!isObject(part)) return part;
    const missing: JsonObject = {};
    for (const [key, field] of allApplying(root, given, part).flatMap(fieldsWithDefaults)) {
      if (Object.hasOwn(part, key) || open.has(field)) continue;
      // In a schema that refers to itself, an object as a default would be filled in without end.
      if (typeof field.default === "object" && "$ref" in field) open.add(field);
      missing[key] = typeof field.default === "object" ? structuredClone(field.default) : field.default;
    }
    return { ...part, ...missing };
  });
}

const defaulted = new WeakMap<JsonSchema, [string, JsonSchema][]>();

function fieldsWithDefaults(schema: JsonSchema): [string, JsonSchema][] {
  if (!defaulted.has(schema)) {
    defaulted.set(schema, Object.entries(propertiesOf(schema)).filter(([, one]) => isObject(one) && "default" in one));
  }
  return defaulted.get(schema)!;
}
