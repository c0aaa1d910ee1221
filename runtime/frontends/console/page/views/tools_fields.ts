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
}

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

function kindOf(schema: JsonSchema): Pick<Field, "kind" | "choices"> {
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
  return { kind: only("array", "object") ? "json" : "any" };
}

/** `typed` has each field's text by its name, and a choice as JSON. An optional field that is empty is left out. */
export function argumentsOf(fields: Field[], typed: ReadonlyMap<string, string>): JsonObject {
  return Object.fromEntries(fields.flatMap((field) => {
    const text = typed.get(field.name) ?? "";
    const canBeEmpty = field.required && (field.kind === "text" || field.kind === "lines");
    return text === "" && !canBeEmpty ? [] : [[field.name, valueOf(field, text)]];
  }));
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
