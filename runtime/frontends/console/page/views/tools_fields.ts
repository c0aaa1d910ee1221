// The form for a tool's JSON Schema, and the arguments that a filled form stands for. The gate validates them.
import { isObject, type JsonObject, type JsonSchema } from "../../../../core/json.ts";

export interface Field {
  name: string;
  /** "lines" is a list of strings, and "any" is JSON where it parses as such, and text otherwise. */
  kind: "text" | "number" | "choice" | "lines" | "json" | "any";
  required: boolean;
  description?: string;
  /** The schema's default. */
  fallback?: unknown;
  choices?: unknown[];
  /** For "json": a value to start from, with what the schema requires. */
  example?: unknown;
}

const BLANKS = new Map<unknown, unknown>([["string", ""], ["number", 0], ["integer", 0], ["boolean", false]]);

export function fieldsOf({ properties, required }: JsonSchema): Field[] {
  return Object.entries(isObject(properties) ? properties : {}).map(([name, property]) => {
    const schema = isObject(property) ? property : {};
    return {
      name,
      ...kindOf(schema),
      required: Array.isArray(required) && required.includes(name) && !("default" in schema),
      description: typeof schema.description === "string" ? schema.description : undefined,
      fallback: schema.default,
    };
  });
}

function kindOf(schema: JsonSchema): Pick<Field, "kind" | "choices" | "example"> {
  const union = schema.anyOf ?? schema.oneOf;
  const branches = (Array.isArray(union) ? union.filter(isObject) : [schema]).filter(({ type }) => type !== "null");
  const choices = branches.map((branch) => {
    if ("const" in branch) return [branch.const];
    return branch.type === "boolean" ? [true, false] : branch.enum;
  });
  if (choices.length > 0 && choices.every(Array.isArray)) return { kind: "choice", choices: choices.flat() };
  const types = branches.flatMap(({ type }) => type).filter((type) => type !== "null");
  const only = (...names: unknown[]) => types.length > 0 && types.every((type) => names.includes(type));
  if (only("string")) return { kind: "text" };
  if (only("number", "integer")) return { kind: "number" };
  const holdsText = ({ items }: JsonSchema) => isObject(items) && items.type === "string";
  if (only("array") && branches.every(holdsText)) return { kind: "lines" };
  return only("array", "object") ? { kind: "json", example: exampleOf(branches[0]) } : { kind: "any" };
}

function exampleOf(schema: unknown): unknown {
  if (!isObject(schema)) return null;
  if ("const" in schema) return schema.const;
  if (Array.isArray(schema.enum)) return schema.enum[0];
  const union = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(union)) return exampleOf(union[0]);
  const [type] = [schema.type].flat();
  if (type === "array") return isObject(schema.items) ? [exampleOf(schema.items)] : [];
  if (type !== "object") return BLANKS.get(type) ?? null;
  const required = Array.isArray(schema.required) ? schema.required : [];
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  const shown = properties.filter(([name]) => required.length === 0 || required.includes(name));
  return Object.fromEntries(shown.map(([name, property]) => [name, exampleOf(property)]));
}

/** `typed` has each field's text by its name, and a choice as JSON. An optional field that is empty is left out. */
export function argumentsOf(fields: Field[], typed: ReadonlyMap<string, string>): JsonObject {
  return Object.fromEntries(fields.flatMap((field) => {
    const text = typed.get(field.name) ?? "";
    const canBeEmpty = field.required && (field.kind === "text" || field.kind === "lines");
    return text === "" && !canBeEmpty ? [] : [[field.name, valueOf(field, text)]];
  }));
}

/** The reverse of `argumentsOf`. It throws for an argument that its field would not give back as it is. */
export function typedOf(fields: Field[], args: JsonObject): Map<string, string> {
  const typed = new Map<string, string>();
  for (const [name, value] of Object.entries(args)) {
    const field = fields.find((field) => field.name === name);
    const text = field && textOf(field, value);
    if (text === undefined) throw new Error(`No field can hold this ${name}, so the arguments stay as JSON.`);
    typed.set(name, text);
  }
  return typed;
}

function textOf(field: Field, value: unknown): string | undefined {
  const json = JSON.stringify(value);
  if (field.choices) return field.choices.some((choice) => JSON.stringify(choice) === json) ? json : undefined;
  if (field.kind === "number") return typeof value === "number" ? json : undefined;
  if (field.kind === "json" || field.kind === "any") return json;
  const text = Array.isArray(value) ? value.join("\n") : String(value);
  const comesBack = JSON.stringify(valueOf(field, text)) === json && (text !== "" || field.required);
  return comesBack ? text : undefined;
}

function valueOf({ name, kind }: Field, text: string): unknown {
  if (kind === "text") return text;
  if (kind === "lines") return text.split("\n").filter(Boolean);
  if (kind === "number") {
    if (text.trim() === "" || !Number.isFinite(Number(text))) throw new Error(`${name} must be a number, such as 2.5.`);
    return Number(text);
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    if (kind === "any") return text;
    throw new Error(`${name} must be JSON: ${(error as Error).message}`);
  }
}
