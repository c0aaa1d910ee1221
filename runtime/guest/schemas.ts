// Describes a tool's schemas as JSON Schema, and checks values against them, whichever library they are from.
import type * as z from "npm:zod@4.6.7";
import { isObject, type JsonSchema } from "../core/json.ts";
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
  parse(value: unknown, io: Direction): Promise<Parsed>;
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
  if (isObject(given) && "_zod" in given) return zodSchema(given as unknown as z.ZodType);
  const standard = standardOf(given);
  if (standard) return standardSchema(standard, field);
  if (!isObject(given) || "_def" in given) {
    throw new ToolError(`${field} must be a zod 4 schema, a Standard Schema or a JSON Schema object.`);
  }
  const inner = [given, given.properties].filter(isObject).flatMap(Object.values);
  if (inner.some(standardOf)) {
    throw new ToolError(`${field} is a plain object with zod fields. Wrap the fields: z.strictObject({ ... }).`);
  }
  return jsonSchema(given);
}

/** A schema may be a function, as ArkType's are. */
export function standardOf(schema: unknown): Standard | undefined {
  return Object(schema)["~standard"];
}

function standardSchema(standard: Standard, field: string): Schema {
  const { vendor, jsonSchema: convert } = standard;
  if (!convert) {
    const advice = vendor === "valibot"
      ? 'Wrap it in toStandardJsonSchema() of "npm:@valibot/to-json-schema".'
      : 'Use a version that implements Standard JSON Schema, the `z` of "toolcrib", or JSON Schema.';
    throw new ToolError(`${field} is from ${vendor === "zod" ? "zod 3" : vendor}, and gives no JSON Schema. ${advice}`);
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

const DATE = { type: "string", format: "date-time" };
/** Tells a `z.date()` from a string of the same format, which must stay a string. */
const MARKED_DATE = { ...DATE, isDate: true };
const ISO_DATE = /^\d{4}-\d\d-\d\d(T|$)/;

function zodSchema(schema: z.ZodType): Schema {
  let marked: ReturnType<typeof describeZod> | undefined;
  return {
    describe: (io) => describeZod(schema, io, DATE),
    async parse(value, io) {
      const parsed = await validated(schema["~standard"], value);
      if (!parsed.problems || io === "output") return parsed;
      // JSON has no dates. They are looked for only after a failure, so that other calls pay nothing.
      const { json } = await (marked ??= describeZod(schema, io, MARKED_DATE));
      const { value: revived, problems } = await validated(schema["~standard"], withDates(json, value));
      const advice = "expected a date such as 2031-05-06T07:08:09Z";
      return {
        value: revived,
        problems: problems?.map((one) => one.replace("expected date, received string", advice)),
      };
    },
  };
}

/** `date` is the JSON Schema for an argument that is a `z.date()`. */
async function describeZod(schema: z.ZodType, io: Direction, date: JsonSchema): ReturnType<Schema["describe"]> {
  let refined = false;
  const json = (await import("npm:zod@4.6.7")).toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      refined ||= !isPlain(def);
      if (io === "input" && def.type === "date" && !def.coerce) Object.assign(jsonSchema, date);
      // An older copy of zod 4 keeps descriptions in a registry of its own.
      const { description } = zodSchema as { description?: string };
      if (description) jsonSchema.description ??= description;
    },
  });
  return { json, refined };
}

function withDates(json: JsonSchema, value: unknown): unknown {
  return mapValue(json, value, (part, given) => {
    if (typeof part !== "string" || !ISO_DATE.test(part) || Number.isNaN(Date.parse(part))) return part;
    return allApplying(json, given, part).some(({ isDate }) => isDate) ? new Date(part) : part;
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
    async parse(given, io) {
      const value = io === "input" ? withDefaults(json, given) : given;
      if (!refined) return { value };
      const { checker } = await import("../core/schema/check.ts");
      const problems = checker(json)(JSON.parse(asJson(value)));
      return problems.length > 0 ? { problems } : { value };
    },
  };
}
