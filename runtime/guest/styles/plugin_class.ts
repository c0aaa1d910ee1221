// A class with `name`, `description`, `parameters` and `execute`, as Obsidian's agent plugins write them.
import { isObject, type JsonObject } from "../../core/json.ts";
import { ToolError } from "../../core/result.ts";
import type { Definition } from "./own.ts";

export function fromPluginClass(tool: JsonObject): Definition {
  const execute = tool.execute as (args: unknown, context: unknown) => unknown;
  return {
    name: tool.name,
    displayName: tool.displayName,
    description: tool.description,
    inputSchema: tool.parameters,
    alwaysAsk: Boolean(tool.requiresConfirmation),
    async execute(args, ctx) {
      const missing = { get: refuseObsidian };
      const context = Object.defineProperties({ ...ctx }, { app: missing, plugin: missing });
      const result = await execute.call(tool, args, context);
      if (!isObject(result) || typeof result.success !== "boolean") return result;
      const { success, data, error, message, ...rest } = result;
      if (!success) return { success, error: error ?? message ?? "The tool failed." };
      const others = Object.keys(rest).length > 0 ? rest : null;
      return { success, data: data ?? others, notice: typeof message === "string" ? message : undefined };
    },
  };
}

function refuseObsidian(): never {
  throw new ToolError("Obsidian's `app` and `plugin` exist only inside Obsidian. Use `context.files` or node:fs.");
}
