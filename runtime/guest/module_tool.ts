import { isObject, type JsonObject, own } from "../core/json.ts";
import { ToolError } from "../core/result.ts";
import type { ToolContext } from "../sdk/context.ts";

/**
 * The definition that runs a script, or one export of a plugin's module. With no `entry`, loading the module is the run,
 * and its default export the result. Whatever comes back is wrapped, so that it is never taken for a result object.
 */
export function moduleTool(url: string): JsonObject {
  return {
    async execute({ entry, input }: { entry?: string; input: unknown }, ctx: ToolContext) {
      const tools = toolsOf(ctx);
      Object.assign(globalThis, { tools, ...entry === undefined && { args: input } });
      const module = await import(url);
      const exported = entry === undefined ? module.default : exportNamed(module, entry);
      return { value: typeof exported === "function" ? await exported(input, { tools }) : exported };
    },
  };
}

function exportNamed(module: JsonObject, name: string): unknown {
  const camelCase = name.replace(/[-_](\w)/g, (_, letter: string) => letter.toUpperCase());
  const tables = [module, module.default, module.commands, module.hooks].filter(isObject);
  const candidates = tables.flatMap((table) => [own(table, name), own(table, camelCase)]);
  const found = candidates.find((value) => typeof value === "function");
  if (!found) throw new ToolError(`It exports no function named ${camelCase}.`);
  return found;
}

/** `await tools.NAME(args)` returns a tool's data, or throws an error with its `code`. */
function toolsOf(ctx: ToolContext): unknown {
  const call = async (name: string, args?: JsonObject) => {
    const result = await ctx.call(name, args);
    if (!result.success) throw new ToolError(result.error, result.code);
    if (result.notice) ctx.log(`${name}: ${result.notice}`, "warning");
    return result.data;
  };
  // `then` is left out, or awaiting `tools` itself would call a tool of that name.
  return new Proxy({}, {
    get: (_, name) => typeof name === "string" && name !== "then" ? (args?: JsonObject) => call(name, args) : undefined,
  });
}
