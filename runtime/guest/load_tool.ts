// Loads a tool's definition, and checks its arguments and its result against it.
import type * as z from "npm:zod@4.6.7";
import type { HostFrame } from "../core/frames.ts";
import { isObject, type JsonObject, type JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type Content, fitOutput, isErrorCode, messageOf, type Success, ToolError } from "../core/result.ts";
import { withDefaults } from "../core/schema/branches.ts";
import type { ToolContext } from "../sdk/context.ts";

export interface LoadedTool {
  /** The definition as JSON, for the host to check. */
  describe(): Promise<JsonObject>;
  parseInput(args: JsonObject): Promise<unknown>;
  execute(args: unknown, context: ToolContext, outputBytes: number): Promise<Success>;
}

type LoadFrame = Extract<HostFrame, { type: "load" }>;

export async function loadTool(frame: LoadFrame): Promise<LoadedTool> {
  const { definition } = await importDefinition(frame);
  if (!isObject(definition)) {
    throw new ToolError(
      "It has no default export that is a tool. Export `defineTool({ ... })`, or start a helper's name with `_`.",
    );
  }
  const { execute, inputSchema, outputSchema, ...rest } = definition;
  if (typeof execute !== "function") throw new ToolError("Its default export has no `execute` function.");
  const input = schemaOf(inputSchema, "inputSchema");
  const output = schemaOf(outputSchema, "outputSchema");
  return {
    async describe() {
      const described = await input?.describe("input");
      return {
        ...rest,
        inputSchema: described?.json,
        outputSchema: (await output?.describe("output"))?.json,
        refined: described?.refined ?? false,
      };
    },
    async parseInput(args) {
      const parsed = await input?.parse(args, "input") ?? { value: args };
      if (parsed.problems) throw new ToolError(`Invalid arguments: ${parsed.problems.join(" ")}`, "INVALID_INPUT");
      return parsed.value;
    },
    async execute(args, context, outputBytes) {
      const outcome = outcomeOf(await execute.call(definition, args, context));
      const parsed = await output?.parse(outcome.data, "output") ?? { value: outcome.data };
      if (parsed.problems) {
        const problems = parsed.problems.join(" ");
        throw new ToolError(`The tool's result does not fit its outputSchema: ${problems}`, "INVALID_OUTPUT");
      }
      return fitOutput(outcome, asJson(parsed.value), outputBytes);
    },
  };
}

async function importDefinition({ url, template, isModule }: LoadFrame): Promise<{ definition: unknown }> {
  if (template) {
    const { templateTool } = await import("./template_tool.ts");
    return { definition: templateTool(...template) };
  }
  if (isModule) {
    const { moduleTool } = await import("./module_tool.ts");
    return { definition: moduleTool(url) };
  }
  // The export is wrapped so that it is not awaited if it is a promise.
  return { definition: (await import(url)).default };
}

/** A zod schema or a JSON Schema. */
interface Schema {
  /** `refined` says that the host's check against `json` is not enough, so the guest must check too. */
  describe(io: "input" | "output"): Promise<{ json: JsonSchema; refined: boolean }>;
  parse(value: unknown, io: "input" | "output"): Promise<{ value?: unknown; problems?: string[] }>;
}

function schemaOf(given: unknown, field: string): Schema | undefined {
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
      const problems = result.issues.slice(0, LIMITS.reportedProblems).map(({ path, message }) => {
        const where = path?.length ? `${path.join(".")}: ` : "";
        return `${where}${message.replace(/\.$/, "")}.`;
      });
      return { problems };
    },
  };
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

function jsonSchema(json: JsonSchema): Schema {
  // The host checks the structure, but leaves to the guest the keywords that could take for ever to check.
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

const ENVELOPE = ["success", "data", "content", "notice"];

/** Reads what `execute` returned: bare data, `{ success, data }`, `{ success, error }`, or media. */
function outcomeOf(returned: unknown): Success {
  if (isObject(returned)) {
    const { success, error, code } = returned;
    if (success === false && error !== undefined) {
      const message = typeof error === "string" || error instanceof Error ? messageOf(error) : JSON.stringify(error);
      throw new ToolError(message, isErrorCode(code) ? code : "FAILED");
    }
    const keys = Object.keys(returned).filter((key) => returned[key] !== undefined);
    if (success === true && "data" in returned && keys.every((key) => ENVELOPE.includes(key))) {
      return returned as unknown as Success;
    }
  }
  const items = [returned].flat();
  if (items.some(isMedia) && items.every((item) => isMedia(item) || (isObject(item) && item.type === "text"))) {
    return { success: true, data: null, content: items as Content[] };
  }
  return { success: true, data: returned };
}

function isMedia(item: unknown): boolean {
  if (!isObject(item)) return false;
  if (item.type === "resource") return isObject(item.resource) && typeof item.resource.uri === "string";
  return (item.type === "image" || item.type === "audio") && typeof item.data === "string" && "mimeType" in item;
}

/** The value's JSON. Throws for a value that JSON would silently turn into something else. */
function asJson(value: unknown): string {
  try {
    return JSON.stringify(value ?? null, (key, item) => {
      const lost = describeNonJson(item);
      if (lost) throw new TypeError(`${key ? JSON.stringify(key) : "it"} is ${lost}`);
      return item;
    });
  } catch (error) {
    throw new ToolError(`The tool's result is not JSON: ${messageOf(error).split("\n")[0]}.`, "INVALID_OUTPUT");
  }
}

function describeNonJson(item: unknown): string | undefined {
  if (item instanceof Map || item instanceof Set || item instanceof Promise || ArrayBuffer.isView(item)) {
    return `a ${item.constructor.name}`;
  }
  if (typeof item === "function" || typeof item === "symbol") return `a ${typeof item}`;
  if (typeof item === "number" && !Number.isFinite(item)) return String(item);
  return undefined;
}
