import { isObject, isStringList, type JsonSchema, own } from "../../core/json.ts";
import { PATH_FORMAT } from "../../core/manifest.ts";
import { typeOf, valuesOf } from "../../core/schema/branches.ts";

/** The JSON types that a schema allows. Empty when it does not say. */
export function typesOf(schema: JsonSchema): Set<string> {
  return new Set(
    branchesOf(schema).flatMap((branch) => {
      if (typeof branch.type === "string") return [branch.type];
      return isStringList(branch.type) ? branch.type : (valuesOf(branch) ?? []).map(typeOf);
    }),
  );
}

/** The values that a schema lists with `enum` or `const`. */
export function listedValues(schema: JsonSchema): unknown[] {
  return branchesOf(schema).flatMap((branch) => valuesOf(branch) ?? []);
}

/** The names of the arguments that take a path, or a list of them. */
export function pathArgumentsOf(schema: JsonSchema): string[] {
  const isPath = (field: JsonSchema) => branchesOf(field).some(({ format }) => format === PATH_FORMAT);
  const fields = branchesOf(schema).flatMap((branch) => Object.entries(propertiesOf(branch)));
  return fields.filter(([, field]) => isPath(field) || isPath(itemsOf(field))).map(([name]) => name);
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
