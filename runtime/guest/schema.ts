import type * as z from "npm:zod@4.6.7";
import { isObject, type JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import { withDefaults } from "../core/schema/branches.ts";

/** A zod schema or a JSON Schema, behind one face. */
export interface Schema {
  describe(io: "input" | "output"): Promise<{ json: JsonSchema; refined: boolean }>;
  parse(value: unknown, io: "input" | "output"): Promise<{ value?: unknown; problems?: string[] }>;
}

export function schemaOf(given: unknown, field: string): Schema | undefined {
  if (given === undefined) return undefined;
  if (!isObject(given)) throw new ToolError(`${field} must be a zod schema or a JSON Schema object.`);
  if ("_zod" in given) return zodSchema(given as unknown as z.ZodType);
  if ("~standard" in given || "_def" in given) {
    throw new ToolError(`${field} is from zod 3 or another library. Use the \`z\` of "toolcrib", or JSON Schema.`);
  }
  const inner = [given, given.properties].filter(isObject).flatMap(Object.values);
  if (inner.some((value) => isObject(value) && "_zod" in value)) {
    throw new ToolError(`${field} is a plain object with zod fields. Wrap the fields: z.strictObject({ ... }).`);
  }
  return jsonSchema(given);
}

function zodSchema(schema: z.ZodType): Schema {
  return {
    async describe(io) {
      let refined = false;
      const json = (await import("npm:zod@4.6.7")).toJSONSchema(schema, {
        io,
        unrepresentable: "any",
        override: ({ zodSchema }) => refined ||= !isPlain(zodSchema._zod.def),
      });
      return { json, refined };
    },
    async parse(value) {
      const result = await schema["~standard"].validate(value);
      if (!result.issues) return { value: result.value };
      const problems = result.issues.slice(0, LIMITS.reportedProblems).map(({ path, message }) =>
        `${path?.length ? `${path.join(".")}: ` : ""}${message.replace(/\.$/, "")}.`
      );
      return { problems };
    },
  };
}

const PLAIN_TYPES =
  /^(string|number|boolean|null|any|unknown|never|literal|enum|object|array|union|optional|nullable|default)$/;
const PLAIN_CHECKS = /^(less_than|greater_than|number_format|describe|meta|(min|max)_length)$/;

/** Whether JSON Schema says all that this node checks, so that the host's verdict on it is zod's too. */
function isPlain(def: z.core.$ZodTypeDef): boolean {
  const isFormat = def.type === "string" && "format" in def;
  return PLAIN_TYPES.test(def.type) && !isFormat &&
    (def.checks ?? []).every((c) => PLAIN_CHECKS.test(c._zod.def.check));
}

function jsonSchema(json: JsonSchema): Schema {
  // The host checks the structure, and leaves out only what could run for ever.
  const refined = /"(pattern|patternProperties|uniqueItems)":|"format":"(?!path")/.test(JSON.stringify(json));
  return {
    describe: () => Promise.resolve({ json, refined }),
    async parse(given, io) {
      const value = io === "input" ? withDefaults(json, given) : given;
      if (!refined) return { value };
      const { checker } = await import("../core/schema/check.ts");
      const problems = checker(json)(JSON.parse(JSON.stringify(value ?? null)));
      return problems.length > 0 ? { problems } : { value };
    },
  };
}
