import { isObject, isStringList, type JsonSchema, own } from "../../shared/json.ts";

/** The JSON types that a schema allows. Empty when it does not say. */
export function typesOf(schema: JsonSchema): Set<string> {
  return new Set(
    branchesOf(schema).flatMap((branch) => {
      if (typeof branch.type === "string") return [branch.type];
      return isStringList(branch.type) ? branch.type : listedIn(branch).map(typeOfValue);
    }),
  );
}

export function typeOfValue(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** The values that a schema lists with `enum` or `const`. */
export function listedValues(schema: JsonSchema): unknown[] {
  return branchesOf(schema).flatMap(listedIn);
}

export function itemsOf(schema: JsonSchema): JsonSchema {
  return branchesOf(schema).map((branch) => branch.items).find(isObject) ?? {};
}

export function propertiesOf(schema: JsonSchema): Record<string, JsonSchema> {
  const entries = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return Object.fromEntries(entries.map(([name, property]) => [name, isObject(property) ? property : {}]));
}

export function propertyOf(schema: JsonSchema, name: string): JsonSchema {
  return own(propertiesOf(schema), name) ?? (isObject(schema.additionalProperties) ? schema.additionalProperties : {});
}

function branchesOf(schema: JsonSchema): JsonSchema[] {
  return [schema, ...[schema.anyOf, schema.oneOf, schema.allOf].flat().filter(isObject).flatMap(branchesOf)];
}

function listedIn(schema: JsonSchema): unknown[] {
  return Array.isArray(schema.enum) ? schema.enum : "const" in schema ? [schema.const] : [];
}
