// Describes a tool's schemas as JSON Schema, and checks values against them, whichever library they are from.
import type * as z from "npm:zod@4.6.7";
import type * as z3 from "npm:zod@4.6.7/v3";
import { isObject, type JsonObject, type JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { allApplying, mapValue, withDefaults } from "../core/schema/branches.ts";
import { withNullAsType } from "../core/schema/rewrite.ts";
import { asJson } from "./results.ts";

type Direction = "input" | "output";

interface Parsed {
  value?: unknown;
  problems?: string[];
}

interface Schema {
  /** `refined` says that the host's check against `json` is not enough, so the guest must check too. */
  describe(io: Direction): Promise<{ json: JsonSchema; refined: boolean }>;
  /** `isUnchecked` says that the host has not checked the value's structure. */
  parse(value: unknown, io: Direction, options?: { isUnchecked?: boolean }): Promise<Parsed>;
}

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

type Validated = { value?: unknown; issues?: readonly Issue[] };

/** What a Standard Schema holds under `~standard`. `jsonSchema` is from Standard JSON Schema. */
export interface Standard {
  vendor: string;
  validate(value: unknown): Validated | Promise<Validated>;
  jsonSchema?: Record<Direction, (options: { target: string }) => JsonSchema>;
}

export function schemaOf(given: unknown, field: string): Schema | undefined {
  if (given === undefined) return undefined;
  if (isObject(given) && "_zod" in given) {
    const schema = given as unknown as z.ZodType;
    return zodSchema((io, standIns) => describeZod4(schema, io, standIns), schema["~standard"]);
  }
  if (isZod3(given)) return zodSchema((io, standIns) => describeZod3(given, io, standIns), standardOfZod3(given));
  const standard = standardOf(given);
  if (standard) return standardSchema(standard, field);
  if (!isObject(given)) {
    throw new ToolError(`${field} must be a zod schema, a Standard Schema or a JSON Schema object.`);
  }
  const inner = [given, given.properties].filter(isObject).flatMap(Object.values);
  if (inner.some(isLibrarySchema)) {
    throw new ToolError(`${field} is a plain object with zod fields. Wrap the fields: z.strictObject({ ... }).`);
  }
  return jsonSchema(given);
}

/** A schema may be a function, as ArkType's are. */
export function standardOf(schema: unknown): Standard | undefined {
  return Object(schema)["~standard"];
}

function isZod3(schema: unknown): schema is z3.ZodType {
  return typeof Object(schema)._def?.typeName === "string";
}

/** zod 3 is a Standard Schema only from version 3.24. */
function standardOfZod3(schema: z3.ZodType): Pick<Standard, "validate"> {
  return {
    async validate(value) {
      const { data, error } = await schema.safeParseAsync(value);
      return { value: data, issues: error?.issues };
    },
  };
}

export function isLibrarySchema(schema: unknown): boolean {
  return standardOf(schema) !== undefined || isZod3(schema);
}

/** The schema of an object with these zod fields, in the version of zod that they are from. */
export async function objectOf(fields: JsonObject): Promise<unknown> {
  if (Object.values(fields).some(isZod3)) return (await import("npm:zod@4.6.7/v3")).object(fields as z3.ZodRawShape);
  return (await import("npm:zod@4.6.7")).object(fields as z.ZodRawShape);
}

function standardSchema(standard: Standard, field: string): Schema {
  const { vendor, jsonSchema: convert } = standard;
  if (!convert) {
    const advice = vendor === "valibot"
      ? 'Wrap it in toStandardJsonSchema() of "npm:@valibot/to-json-schema".'
      : 'Use a version that implements Standard JSON Schema, the `z` of "toolcrib", or JSON Schema.';
    throw new ToolError(`${field} is from ${vendor}, and gives no JSON Schema. ${advice}`);
  }
  return {
    describe(io) {
      try {
        // Nothing says whether the JSON Schema holds all of the library's checks.
        return Promise.resolve({ json: convert[io]({ target: "draft-2020-12" }), refined: true });
      } catch (error) {
        throw new ToolError(`${vendor} cannot give ${field} as JSON Schema: ${messageOf(error)}`);
      }
    },
    parse: (value) => validated(standard, value),
  };
}

async function validated(standard: Pick<Standard, "validate">, value: unknown): Promise<Parsed> {
  const result = await standard.validate(value);
  if (!result.issues) return { value: result.value };
  const problems = Array.from(result.issues).slice(0, LIMITS.reportedProblems).map(({ path = [], message }) => {
    const keys = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
    const where = keys.length > 0 ? `${keys.join(".")}: ` : "";
    return `${where}${message.replace(/\.$/, "")}.`;
  });
  return { problems };
}

/** How an argument is published whose type JSON does not have. */
type StandIns = Record<string, JsonSchema | undefined>;

const STAND_INS: StandIns = {
  date: { type: "string", format: "date-time" },
  bigint: { anyOf: [{ type: "integer" }, { type: "string", pattern: "^-?[0-9]+$" }] },
};
/** These tell a `z.date()` from a string of the same format, which must stay a string. */
const MARKS: StandIns = { date: { standsFor: "date" }, bigint: { standsFor: "bigint" } };
const ISO_DATE = /^\d{4}-\d\d-\d\d(T|$)/;

type Described = ReturnType<Schema["describe"]>;

/** Both versions of zod parse alike, and differ in how they are described. */
function zodSchema(
  describe: (io: Direction, standIns: StandIns) => Described,
  standard: Pick<Standard, "validate">,
): Schema {
  let marked: Described | undefined;
  return {
    describe: (io) => describe(io, STAND_INS),
    async parse(value, io) {
      const parsed = await validated(standard, value);
      if (!parsed.problems || io === "output") return parsed;
      // JSON has no dates and no bigints. They are looked for only after a failure, so that other calls pay nothing.
      const { json } = await (marked ??= describe(io, MARKS));
      const { value: revived, problems } = await validated(standard, withoutStandIns(json, value));
      return { value: revived, problems: problems?.map(withAdvice) };
    },
  };
}

function withAdvice(problem: string): string {
  return problem
    .replace(/expected date, received string/i, "expected a date such as 2031-05-06T07:08:09Z")
    .replace(/expected bigint, received \w+/i, "expected a whole number, as text if it has more than 15 digits");
}

async function describeZod4(schema: z.ZodType, io: Direction, standIns: StandIns): Described {
  let refined = false;
  const json = (await import("npm:zod@4.6.7")).toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      refined ||= !isPlain(def);
      if (io === "input" && !("coerce" in def && def.coerce)) Object.assign(jsonSchema, standIns[def.type]);
      // An older copy of zod 4 keeps descriptions in a registry of its own.
      const { description } = zodSchema as { description?: string };
      if (description) jsonSchema.description ??= description;
    },
  });
  return { json, refined };
}

async function describeZod3(schema: z3.ZodType, io: Direction, standIns: StandIns): Described {
  const { zodToJsonSchema } = await import("npm:zod-to-json-schema@3.25.2");
  const json = zodToJsonSchema(schema, {
    effectStrategy: io === "input" ? "input" : "any",
    pipeStrategy: io,
    // A plain z.object() drops unknown keys, and only a strict one refuses them.
    removeAdditionalStrategy: "strict",
    postProcess(json, def) {
      const { typeName, description } = def as { typeName: string; description?: string };
      const standIn = standIns[typeName.replace("Zod", "").toLowerCase()];
      return standIn ? { ...standIn, description } as typeof json : json;
    },
  });
  return { json: json as JsonSchema, refined: true };
}

function withoutStandIns(json: JsonSchema, value: unknown): unknown {
  return mapValue(json, value, (part, given) => {
    const standsFor = (type: string) => allApplying(json, given, part).some((one) => one.standsFor === type);
    const isDate = typeof part === "string" && ISO_DATE.test(part) && !Number.isNaN(Date.parse(part));
    if (isDate && standsFor("date")) return new Date(part);
    const isWhole = typeof part === "string" ? /^-?\d+$/.test(part) : Number.isSafeInteger(part);
    return isWhole && standsFor("bigint") ? BigInt(part as string) : part;
  });
}

const PLAIN_TYPES =
  /^(string|number|boolean|null|any|unknown|never|literal|enum|object|array|union|optional|nullable|default)$/;
const PLAIN_CHECKS = /^(less_than|greater_than|number_format|describe|meta|(min|max)_length)$/;

/** Whether JSON Schema can express all that this node checks, so that the host and zod agree about any value. */
function isPlain(def: z.core.$ZodTypeDef): boolean {
  const isFormat = def.type === "string" && "format" in def;
  return PLAIN_TYPES.test(def.type) && !isFormat &&
    (def.checks ?? []).every((c) => PLAIN_CHECKS.test(c._zod.def.check));
}

function jsonSchema(written: JsonSchema): Schema {
  const json = withNullAsType(written);
  // The host checks the structure, but leaves to the guest the keywords that could take for ever to check.
  const refined = /"(pattern|patternProperties|uniqueItems)":|"format":"(?!path")/.test(JSON.stringify(json));
  return {
    describe: () => Promise.resolve({ json, refined }),
    async parse(given, io, { isUnchecked = false } = {}) {
      const value = io === "input" ? withDefaults(json, given) : given;
      if (!refined && !isUnchecked) return { value };
      const { checker } = await import("../core/schema/check.ts");
      const problems = checker(json)(JSON.parse(asJson(value)));
      return problems.length > 0 ? { problems } : { value };
    },
  };
}
