// The AI SDK's `tool()`.
import { isObject, type JsonObject, type JsonSchema } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { type Standard, standardOf } from "../schemas.ts";
import type { Definition } from "./own.ts";

/** What the SDK's `jsonSchema()` and `zodSchema()` give. */
interface SdkSchema {
  jsonSchema: JsonSchema | PromiseLike<JsonSchema>;
  validate?(value: unknown): Promise<{ success: boolean; value?: unknown; error?: Error }>;
}

/** These steer the SDK's own loop or a model's provider. Any other field is left for the host to check. */
const UNUSED =
  /^(type|strict|metadata|deferLoading|providerOptions|inputExamples|contextSchema|toModelOutput|onInput\w+)$/;

export async function fromAiSdk(tool: JsonObject): Promise<Definition> {
  const { title, description, needsApproval, inputSchema, outputSchema, ...rest } = tool;
  const execute = tool.execute as (args: unknown, options: JsonObject) => unknown;
  return {
    displayName: title,
    ...Object.fromEntries(Object.entries(rest).filter(([key]) => !UNUSED.test(key))),
    description: typeof description === "function" ? description({ context: {} }) : description,
    // A function would decide in the tool's process, after the point at which a person is asked.
    ...Boolean(needsApproval) && { alwaysAsk: true },
    inputSchema: await unwrapped(inputSchema),
    outputSchema: await unwrapped(outputSchema),
    async execute(args, ctx) {
      const options = { toolCallId: crypto.randomUUID(), messages: [], abortSignal: ctx.signal, context: ctx.config };
      const result = await execute.call(tool, args, { ...ctx, ...options });
      if (!(Symbol.asyncIterator in Object(result))) return result;
      let last: unknown;
      let count = 0;
      for await (last of result as AsyncIterable<unknown>) ctx.progress(++count);
      return last;
    },
  };
}

async function unwrapped(given: unknown): Promise<unknown> {
  const schema = typeof given === "function" && !standardOf(given) ? given() : given;
  if (!isObject(schema) || !(Symbol.for("vercel.ai.schema") in schema)) return schema;
  const { jsonSchema, validate } = schema as unknown as SdkSchema;
  const json = await jsonSchema;
  if (!validate) return json;
  const standard: Standard = {
    vendor: "ai",
    jsonSchema: { input: () => json, output: () => json },
    async validate(value) {
      const result = await validate(value);
      return result.success ? { value: result.value } : { issues: [{ message: messageOf(result.error) }] };
    },
  };
  return { "~standard": standard };
}
