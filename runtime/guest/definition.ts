import type { HostFrame } from "../core/frames.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { fitted, type Success, ToolError } from "../core/result.ts";
import type { ToolContext } from "../sdk/context.ts";
import { asJson, outcomeOf } from "./outcome.ts";
import { schemaOf } from "./schema.ts";

export interface LoadedTool {
  /** The definition as JSON, for the host to check. */
  describe(): Promise<JsonObject>;
  parseInput(args: JsonObject): Promise<unknown>;
  execute(args: unknown, context: ToolContext, outputBytes: number): Promise<Success>;
}

export async function loadTool({ url, template, isModule }: HostFrame & { type: "load" }): Promise<LoadedTool> {
  const definition = template
    ? (await import("./template_tool.ts")).templateTool(...template)
    : isModule
    ? (await import("./module_tool.ts")).moduleTool(url)
    : (await import(url)).default;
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
      return fitted(outcome, asJson(parsed.value), outputBytes);
    },
  };
}
