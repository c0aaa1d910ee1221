import { isObject, type JsonSchema } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import { ERROR_CODES } from "../../core/result.ts";
import { alternativesOf, propertiesOf, requiredOf, schemasIn, valuesOf } from "../../core/schema/branches.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";

/** A declaration file for the globals that a script sees. */
export function declarationsOf(tools: readonly ToolInfo[]): string {
  const members = tools.map(({ name, description, inputSchema, outputSchema }) => {
    const args = `args${requiredOf(inputSchema).length > 0 ? "" : "?"}: ${typeText(inputSchema, "  ")}`;
    // Written as a property, since a method named `new` would declare a constructor.
    return `${docComment(description, "  ")}  ${keyOf(name)}: (${args}) => Promise<${typeText(outputSchema, "  ")}>;\n`;
  });
  return `// Written by "toolcrib types". Run that again when the tools change.

/** What a failed call throws. */
interface ToolFailure extends Error {
  code:
${ERROR_CODES.map((code) => `    | "${code}"`).join("\n")};
}

/** The words after the script's name. */
declare const args: string[];

/** Each call goes through the policy. It gives the tool's data, or throws a {@link ToolFailure}. */
declare const tools: {
${members.join("")}};`;
}

const SIMPLE = ["string", "number", "boolean", "null"];
const LINE_END = /\r\n|[\n\r\u2028\u2029]/;

/** A schema without references, as a TypeScript type. It may come from another server, so all its text is escaped. */
function typeText(schema: unknown, indent: string): string {
  if (!isObject(schema)) return schema === false ? "never" : "unknown";
  const values = valuesOf(schema);
  if (values) return union(values.map(literal));
  const types = [schema.type ?? ("properties" in schema ? "object" : [])].flat();
  const parts = [
    ...types.length > 0 ? [union(types.map((type) => ofType(type, schema, indent)))] : [],
    ...alternativesOf(schema).length > 0 ? [union(alternativesOf(schema).map((one) => typeText(one, indent)))] : [],
    ...schemasIn(schema.allOf).map((one) => typeText(one, indent)),
  ];
  return parts.length > 1 ? parts.map((part) => `(${part})`).join(" & ") : parts[0] ?? "unknown";
}

function keyOf(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? name : literal(name);
}

function docComment(text: unknown, indent: string): string {
  if (typeof text !== "string" || text.trim() === "") return "";
  // An `@` could start a directive to the compiler.
  const lines = text.trim().split(LINE_END).map((line) =>
    printableLine(line).replaceAll("*/", "*\\/").replace(/(?<!\w)@/g, "\\@")
  );
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${indent} * ${line}`.trimEnd()).join("\n")}\n${indent} */\n`;
}

function ofType(type: unknown, schema: JsonSchema, indent: string): string {
  if (type === "object") return objectText(schema, indent);
  if (type === "array") return arrayText(schema, indent);
  return type === "integer" ? "number" : SIMPLE.find((simple) => simple === type) ?? "unknown";
}

function arrayText({ prefixItems, items, minItems, maxItems }: JsonSchema, indent: string): string {
  const rest = `Array<${typeText(items, indent)}>`;
  if (!Array.isArray(prefixItems)) return rest;
  const least = typeof minItems === "number" ? minItems : 0;
  const fixed = prefixItems.map((item, at) => at < least ? typeText(item, indent) : `(${typeText(item, indent)})?`);
  const isClosed = items === false || maxItems === fixed.length;
  return `[${[...fixed, ...isClosed ? [] : [`...${rest}`]].join(", ")}]`;
}

function objectText(schema: JsonSchema, indent: string): string {
  const inner = `${indent}  `;
  const fields = Object.entries(propertiesOf(schema)).map(([name, field]) => {
    const optional = requiredOf(schema).includes(name) ? "" : "?";
    return `${docComment(field?.description, inner)}${inner}${keyOf(name)}${optional}: ${typeText(field, inner)};\n`;
  });
  if (fields.length === 0) return `Record<string, ${typeText(schema.additionalProperties, indent)}>`;
  const others = schema.additionalProperties ? `${inner}[key: string]: unknown;\n` : "";
  return `{\n${fields.join("")}${others}${indent}}`;
}

function union(members: string[]): string {
  return [...new Set(members)].join(" | ") || "never";
}

function literal(value: unknown): string {
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[^ -~]/g, escaped);
}
