// What defines a tool. The npm package exports this under Node too, so nothing here may need Deno.
import * as z from "npm:zod@4.6.7";
import type { JsonObject, JsonSchema } from "../core/json.ts";
import { type Classification, PATH_FORMAT, type ToolLimits, type ToolPermissions } from "../core/manifest.ts";
import type { Content, ErrorCode, Success } from "../core/result.ts";
import type { ToolContext } from "./context.ts";

export { z };

type Standard<Input = unknown, Output = unknown> = { "~standard": { types?: { input: Input; output: Output } } };
type Schema = z.core.$ZodType | Standard | JsonSchema;
type Arguments<S> = S extends z.core.$ZodType ? z.output<S> : S extends Standard<unknown, infer O> ? O : JsonObject;
type Data<S> = S extends z.core.$ZodType ? z.input<S> : S extends Standard<infer I> ? I : unknown;
type Outcome<D> = D | Success<D> | { success: false; error: string; code?: ErrorCode };

export interface ToolDefinition<Input extends Schema = Schema, Output extends Schema = Schema> {
  /** Letters, digits, `_` and `-`. Default: the file's name. */
  name?: string;
  displayName?: string;
  /** What a model reads to decide whether and how to call the tool. */
  description: string;
  /** Decides what the tool's process can do, and how the policy treats it. */
  classification: Classification;
  /** A label for grouping, and for the policy's rules. */
  category?: string;
  /** zod, another Standard Schema or JSON Schema. Default: no arguments. */
  inputSchema?: Input;
  outputSchema?: Output;
  annotations?: { idempotent?: boolean; stateful?: boolean };
  permissions?: ToolPermissions;
  limits?: ToolLimits;
  /** Arguments to keep out of the audit log. */
  sensitive?: readonly string[];
  /** The tool changes files through `ctx.files` alone, so its diff can be shown before anyone approves it. */
  preview?: boolean;
  /** A call with the argument `background: true` gives `{ job }` at once. It needs `permissions.run`. */
  background?: boolean;
  /** `false` keeps the tool unlisted until `toolcrib enable`. */
  enabled?: boolean;
  /** The tool is listed, and works, only where there is a vault. */
  vault?: boolean;
  /** Ask even where a preset would approve. */
  alwaysAsk?: boolean;
  execute(args: Arguments<Input>, ctx: ToolContext): Outcome<Data<Output>> | Promise<Outcome<Data<Output>>>;
}

/** Gives `execute` its types. It changes nothing: a plain object is a tool too. */
export function defineTool<Input extends Schema = JsonSchema, Output extends Schema = JsonSchema>(
  definition: ToolDefinition<Input, Output>,
): ToolDefinition<Input, Output> {
  return definition;
}

/**
 * A string that names a path in the workspace. The gate refuses one that points outside or at a protected file, and
 * hands the policy and the tool the same normal form: relative, with `/`, and `.` for the workspace itself.
 */
export function pathArg(): z.ZodString {
  return z.string().meta({ format: PATH_FORMAT });
}

/** A result that carries images or other media beside its data. */
export function withContent<Data>(data: Data, ...content: Content[]): Success<Data> {
  return { success: true, data, content };
}
