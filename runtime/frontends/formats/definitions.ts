import { isObject, isStringList, type JsonObject, type JsonSchema } from "../../core/json.ts";
import { alternativesOf, propertiesOf, requiredOf, valuesOf } from "../../core/schema/branches.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { mcpTool } from "../mcp/tool_format.ts";

/** What a model is told about a function that it can call. */
export type FunctionSpec = Pick<ToolInfo, "name" | "description" | "inputSchema">;

/** For each API, a function that returns the value of its `tools` field. */
export const FORMATS = {
  mcp: (tools) => tools.map(mcpTool),
  openai: (tools) => tools.map(functionTool),
  ollama: (tools) => tools.map(functionTool),
  anthropic: (tools) => tools.map(anthropicTool),
  gemini: (tools) => tools.length === 0 ? [] : [{ functionDeclarations: tools.map(geminiDeclaration) }],
} satisfies Record<string, (tools: ToolInfo[]) => unknown[]>;

/** The shape of OpenAI's Chat Completions, which Ollama shares. */
export function functionTool({ name, description, inputSchema }: FunctionSpec): JsonObject {
  return { type: "function", function: { name, description, parameters: objectSchema(inputSchema) } };
}

function anthropicTool({ name, description, inputSchema }: FunctionSpec): JsonObject {
  return { name, description, input_schema: objectSchema(inputSchema) };
}

/** Some servers refuse an object schema that has no `properties`. */
function objectSchema(schema: JsonSchema): JsonSchema {
  return { ...schema, type: "object", properties: schema.properties ?? {} };
}

const TYPES = ["string", "number", "integer", "boolean", "array", "object"];
const PARAMETER_NAME = /^[A-Za-z_]\w{0,63}$/;
/** Keywords that affect a value's structure, and that Gemini's schema subset cannot express. */
const STRUCTURAL = ["$ref", "allOf", "prefixItems", "patternProperties"];
/** Keywords that Gemini's subset lacks. They are added to the description, where they still help the model. */
const HINTS = [
  ...["default", "format", "pattern", "minLength", "maxLength"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
];

/** Gemini's `parameters` takes a subset of OpenAPI 3.0. A schema that does not fit goes in `parametersJsonSchema`. */
export function geminiDeclaration({ name, description, inputSchema }: FunctionSpec): JsonObject {
  const isOpen = Boolean(inputSchema.additionalProperties) || STRUCTURAL.some((keyword) => keyword in inputSchema);
  if (Object.keys(propertiesOf(inputSchema)).length === 0 && !isOpen) return { name, description };
  const parameters = inSubset(inputSchema);
  return parameters ? { name, description, parameters } : { name, description, parametersJsonSchema: inputSchema };
}

function inSubset(schema: unknown): JsonSchema | undefined {
  if (!isObject(schema) || STRUCTURAL.some((keyword) => keyword in schema)) return undefined;
  if (alternativesOf(schema).length > 0) return nullableInSubset(schema);
  const values = valuesOf(schema)?.filter((value) => value !== null);
  const types = [schema.type ?? (isStringList(values) ? "string" : [])].flat().map(String);
  const [type, ...others] = types.filter((one) => one !== "null");
  if (!TYPES.includes(type) || others.length > 0) return undefined;
  const inside = contentsInSubset(type, schema);
  if (!inside) return undefined;
  // Gemini allows `enum` only for strings.
  const isEnum = type === "string" && isStringList(values);
  const description = described(schema, isEnum ? undefined : values);
  return {
    type: type.toUpperCase(),
    ...description && { description },
    ...(types.includes("null") || valuesOf(schema)?.includes(null)) && { nullable: true },
    ...isEnum && { format: "enum", enum: values },
    ...inside,
  };
}

/** Converts "a value or null", the only union that every version of the API accepts. */
function nullableInSubset(schema: JsonSchema): JsonSchema | undefined {
  const { anyOf: _any, oneOf: _one, ...rest } = schema;
  const alternatives = alternativesOf(schema);
  const real = alternatives.filter(({ type }) => type !== "null");
  const only = real.length === 1 && !("properties" in rest) ? inSubset({ ...real[0], ...rest }) : undefined;
  return only && alternatives.length > 1 ? { ...only, nullable: true } : only;
}

function contentsInSubset(type: string, schema: JsonSchema): JsonSchema | undefined {
  if (type === "object") return fieldsInSubset(schema);
  return type === "array" ? itemsInSubset(schema) : {};
}

function fieldsInSubset(schema: JsonSchema): JsonSchema | undefined {
  const fields = Object.entries(propertiesOf(schema)).map(([name, field]) => [name, inSubset(field)] as const);
  if (fields.length === 0 || schema.additionalProperties) return undefined;
  if (fields.some(([name, field]) => !field || !PARAMETER_NAME.test(name))) return undefined;
  const required = requiredOf(schema).filter((name) => Object.hasOwn(propertiesOf(schema), name));
  return { properties: Object.fromEntries(fields), ...required.length > 0 && { required } };
}

function itemsInSubset({ items, minItems, maxItems }: JsonSchema): JsonSchema | undefined {
  const item = inSubset(items);
  return item && { items: item, ...minItems !== undefined && { minItems }, ...maxItems !== undefined && { maxItems } };
}

function described(schema: JsonSchema, values: unknown[] | undefined): string {
  // Zod gives every integer the bounds of a safe one, which tell a model nothing.
  const hints = HINTS.filter((key) => key in schema && Math.abs(Number(schema[key])) !== Number.MAX_SAFE_INTEGER)
    .map((key) => `${key}: ${JSON.stringify(schema[key])}`);
  if (values) hints.unshift(`one of: ${JSON.stringify(values)}`);
  return [schema.description, hints.length > 0 && `(${hints.join(", ")})`].filter(Boolean).join(" ");
}
