import { dereference, validate, type ValidationResult } from "npm:@cfworker/json-schema@4.1.8";
import { isObject, type JsonObject, type JsonSchema } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { ToolError } from "../result.ts";
import { didYouMean } from "../wording.ts";
import {
  alternativesOf,
  applying,
  inner,
  looksLike,
  propertiesOf,
  requiredOf,
  tagsOf,
  typeOf,
  valuesOf,
} from "./branches.ts";
import { plainCheck } from "./plain_check.ts";

/** Gives what is wrong with a value, as sentences that name the field and what would work; none if it is valid. */
export type Checker = (value: unknown) => string[];

/** In a union, the alternative with the fewest problems is reported. More than these are not counted. */
const MOST_COMPARED = 100;

/** How many steps a check may take: these, and some more for each character of the value's JSON. */
const FREE_STEPS = 50_000;
const STEPS_PER_CHARACTER = 5;

export function checker(root: JsonSchema): Checker {
  const schema = structuredClone(root);
  const references = dereference(schema);
  const isPlainlyValid = plainCheck(root);
  return (value) => {
    if (isPlainlyValid(value)) return [];
    const step = stepCounter(value);
    // The validator can only recurse through a reference, so each lookup of one counts as a step.
    const counted = new Proxy(references, {
      get(target, uri: string) {
        step();
        return target[uri];
      },
    });
    const fault = faultOf(() => validate(value, schema, "2020-12", counted));
    if (fault === undefined) return [];
    const problems = new Set<string>();
    for (const problem of problemsIn(root, [root], value, "", stepCounter(value))) {
      if (problems.add(problem).size === LIMITS.reportedProblems) break;
    }
    return problems.size > 0 ? [...problems] : [fault];
  };
}

/**
 * A union that refers to itself can double the work at each level of a value. The result throws past the step limit.
 */
function stepCounter(value: unknown): () => void {
  let steps = 0;
  let most: number | undefined;
  return () => {
    if (++steps <= FREE_STEPS) return;
    most ??= FREE_STEPS + STEPS_PER_CHARACTER * JSON.stringify(value).length;
    if (steps <= most) return;
    throw new ToolError(`Checking the value takes more than ${most} steps. Nest it less deeply.`, "LIMIT");
  };
}

/** What the validator finds wrong, in its own words. */
function faultOf(run: () => ValidationResult): string | undefined {
  try {
    const { valid, errors } = run();
    if (valid) return undefined;
    const last = errors.at(-1)!;
    return `${last.instanceLocation.slice(2) || "The value"}: ${last.error}`;
  } catch (error) {
    // The validator lists every wrong field of an object, and a great many of them overflow the stack.
    if (error instanceof RangeError) return "The value has too many wrong fields to list.";
    throw error;
  }
}

/**
 * Describes problems by their place in the value. The validator's own messages go by the schema, which is less clear.
 */
function* problemsIn(
  root: JsonSchema,
  given: JsonSchema[],
  value: unknown,
  path: string,
  step: () => void,
): Generator<string> {
  step();
  const name = path ? JSON.stringify(path) : "The value";
  const schemas = given.flatMap((schema) => applying(root, schema, value));
  const unmet = schemas.find((schema) => {
    const alternatives = alternativesOf(schema);
    return alternatives.length > 0 && !alternatives.some((alternative) => looksLike(root, alternative, value));
  });
  if (unmet) {
    const { tag, tags } = discriminatorOf(unmet);
    yield isObject(value) && tag
      ? `${JSON.stringify(at(path, tag))} must be ${expected({ enum: tags })}, not ${shown(value[tag])}.`
      : `${name} must be ${expected(unmet)}, not ${shown(value)}.`;
    return;
  }
  const candidatesIn = (union: JsonSchema) => alternativesOf(union).filter((one) => looksLike(root, one, value));
  const ambiguous = schemas.find((schema) => candidatesIn(schema).length > 1);
  if (ambiguous) {
    const each = candidatesIn(ambiguous)
      .map((one) => problemsIn(root, [one], value, path, step).take(MOST_COMPARED).toArray());
    const { tag, tags } = discriminatorOf(ambiguous);
    if (isObject(value) && tag && !(tag in value)) yield missing(at(path, tag), { enum: tags });
    else yield* each.sort((a, b) => a.length - b.length)[0];
    return;
  }
  for (const schema of schemas) {
    const values = valuesOf(schema);
    const isListed = !values || typeof value === "object" || values.includes(value);
    if (!isListed || !looksLike(root, { type: schema.type }, value)) {
      const hint = values && typeof value === "string" ? didYouMean(value, values.map(String)) : "";
      yield `${name} must be ${expected(schema)}, not ${shown(value)}.${hint}`;
      return;
    }
    yield* boundProblems(schema, value, name);
    if (isObject(value)) yield* keyProblems(schema, value, path);
  }
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    yield* problemsIn(root, inner(schemas, key), item, at(path, key), step);
  }
}

/** The property that tells a union's alternatives apart, if there is one, and all its values. */
function discriminatorOf(union: JsonSchema): { tag: string | undefined; tags: unknown[] } {
  const alternatives = alternativesOf(union);
  const [tag] = tagsOf(alternatives[0])[0] ?? [];
  const tags = alternatives.flatMap(tagsOf).filter(([key]) => key === tag).flatMap(([, values]) => values);
  return { tag, tags };
}

function* keyProblems(schema: JsonSchema, value: JsonObject, path: string): Generator<string> {
  const properties = propertiesOf(schema);
  const known = Object.keys(properties);
  if (schema.additionalProperties === false && !schema.patternProperties) {
    for (const key of Object.keys(value).filter((key) => !known.includes(key))) {
      const hint = didYouMean(key, known) || (known.length > 0 ? ` Known: ${known.join(", ")}.` : " It takes none.");
      yield `${shown(at(path, key), false)} is not a known field.${hint}`;
    }
  }
  for (const key of requiredOf(schema)) {
    if (!Object.hasOwn(value, key)) yield missing(at(path, key), properties[key] ?? {});
  }
}

const BOUNDS: Record<string, (limit: unknown) => string> = {
  minimum: (n) => `be at least ${n}`,
  maximum: (n) => `be at most ${n}`,
  exclusiveMinimum: (n) => `be more than ${n}`,
  exclusiveMaximum: (n) => `be less than ${n}`,
  multipleOf: (n) => `be a multiple of ${n}`,
  minLength: (n) => n === 1 ? "not be empty" : `have at least ${n} characters`,
  maxLength: (n) => `have at most ${n} characters`,
  minItems: (n) => n === 1 ? "not be empty" : `have at least ${n} items`,
  maxItems: (n) => `have at most ${n} items`,
  pattern: (pattern) => `match /${pattern}/`,
  format: (format) => `be a valid ${format}`,
};

function* boundProblems(schema: JsonSchema, value: unknown, name: string): Generator<string> {
  for (const [keyword, phrase] of Object.entries(BOUNDS)) {
    if (keyword in schema && !validate(value, { [keyword]: schema[keyword] }).valid) {
      yield `${name} must ${phrase(schema[keyword])}; it is ${shown(value)}.`;
    }
  }
}

function missing(path: string, schema: JsonSchema): string {
  const about = typeof schema.description === "string" ? ` (${schema.description.replace(/\.$/, "")})` : "";
  return `${JSON.stringify(path)} is missing: give ${expected(schema)}${about}.`;
}

function expected(schema: JsonSchema): string {
  const values = valuesOf(schema);
  if (values) return `${values.length > 1 ? "one of " : ""}${values.map((value) => JSON.stringify(value)).join(", ")}`;
  const types = [schema.type ?? []].flat().map((type) => type === "null" ? "null" : withArticle(String(type)));
  return [...new Set([...types, ...alternativesOf(schema).map(expected)])].join(" or ") || "a value";
}

function shown(value: unknown, typed = true): string {
  if (typeof value === "object" && value !== null) return withArticle(typeOf(value));
  const text = JSON.stringify(typeof value === "string" && value.length > 60 ? `${value.slice(0, 60)}...` : value);
  return typed && value !== null && value !== undefined ? `the ${typeof value} ${text}` : String(text);
}

function withArticle(noun: string): string {
  return `${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`;
}

function at(path: string, key: string | number): string {
  if (typeof key === "number") return `${path}[${key}]`;
  return path ? `${path}.${key}` : key;
}
