// Most schemas use a few plain keywords, and most values are valid. A test that is put together once for such a schema
// passes those values in a tenth of the validator's time. Whatever it does not pass goes to the validator.
import { isObject, type JsonSchema } from "../json.ts";

type Test = (value: unknown) => boolean;

const NEVER: Test = () => false;
const ANNOTATIONS = ["$schema", "title", "description", "default", "examples"];

const TYPES: Record<string, Test> = {
  string: (value) => typeof value === "string",
  boolean: (value) => typeof value === "boolean",
  number: Number.isFinite,
  integer: Number.isInteger,
  array: Array.isArray,
  object: isObject,
};

/** A test that passes only valid values. It passes none for a part of the schema that has another keyword. */
export function plainCheck(schema: unknown): Test {
  if (!isObject(schema) || typeof schema.type !== "string" || !Object.hasOwn(TYPES, schema.type)) return NEVER;
  const keywords = Object.keys(schema).filter((keyword) => !ANNOTATIONS.includes(keyword));
  const tests = [TYPES[schema.type], ...keywords.flatMap((keyword) => testOf(keyword, schema) ?? [])];
  return tests.length === 1 ? tests[0] : (value) => tests.every((test) => test(value));
}

/** The value has the schema's type already. Gives nothing for a keyword that another one's test covers. */
function testOf(keyword: string, schema: JsonSchema): Test | undefined {
  const { [keyword]: given, type } = schema;
  const bound = typeof given === "number" ? given : NaN;
  if (keyword === "type") return type === "object" ? fieldsTest(schema) : undefined;
  if (keyword === "enum" && Array.isArray(given)) return (value) => given.includes(value);
  if (type === "object" && ["properties", "required", "additionalProperties"].includes(keyword)) return undefined;
  if (type === "array" && keyword === "items") {
    const fits = plainCheck(given);
    return (value) => (value as unknown[]).every(fits);
  }
  // A character takes one or two units of a string.
  if (type === "string" && keyword === "minLength") return (value) => Math.ceil((value as string).length / 2) >= bound;
  if (type === "string" && keyword === "maxLength") return (value) => (value as string).length <= bound;
  const isNumber = type === "number" || type === "integer";
  if (isNumber && keyword === "minimum") return (value) => value as number >= bound;
  if (isNumber && keyword === "maximum") return (value) => value as number <= bound;
  return NEVER;
}

function fieldsTest({ properties = {}, required = [], additionalProperties: others = true }: JsonSchema): Test {
  if (!isObject(properties) || !Array.isArray(required)) return NEVER;
  // The validator would take what every object inherits for a field of the value.
  if (Object.keys(properties).some((key) => key in Object.prototype)) return NEVER;
  const fields = new Map(Object.entries(properties).map(([key, field]) => [key, plainCheck(field)]));
  const other = others === true ? () => true : plainCheck(others);
  return (value) => {
    const object = value as JsonSchema;
    return required.every((key) => Object.hasOwn(object, key)) &&
      Object.keys(object).every((key) => (fields.get(key) ?? other)(object[key]));
  };
}
