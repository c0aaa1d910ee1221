// Finds the tools among a file's exports, and turns each into a definition in toolcrib's own style.
import { isObject, type JsonObject } from "../../core/json.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { explain } from "../explain.ts";
import { type Definition, isOwnStyle } from "./own.ts";

type ToolClass = new () => JsonObject;

/** A function for each tool that gives its definition, by the name of its export, or by its place in a list or a set. */
export function membersOf(module: JsonObject, url: string): Map<string, () => Promise<JsonObject>> {
  const stem = url.slice(url.lastIndexOf("/") + 1, url.lastIndexOf("."));
  const members = Array.isArray(module.default) ? listed(module.default) : exported(module);
  if (members.length === 0) {
    throw new ToolError(
      "It has no default export that is a tool, and no named one. Export `defineTool({ ... })`, or start a helper's " +
        "name with `_`.",
    );
  }
  return new Map(members.map(([member, tool]) => [member, async () => {
    const definition = await definitionOf(tool, module);
    if (definition.name !== undefined || member === "default") return definition;
    if (Array.isArray(module.default)) throw new ToolError("A tool in a list needs a `name`. Or export it by name.");
    if (member.includes(".")) return { ...definition, name: member.slice(member.indexOf(".") + 1) };
    // opencode puts the file's name before the export's.
    return { ...definition, name: "args" in tool ? `${stem}_${member}` : member };
  }]));
}

function listed(list: unknown[]): [string, JsonObject][] {
  return list.map((item, at) => {
    const tool = isToolClass(item) ? instanceOf(item) : item;
    if (!isObject(tool)) throw new ToolError(`Item ${at} of its default list is not a tool.`);
    return [`default[${at}]`, tool];
  });
}

function exported(module: JsonObject): [string, JsonObject][] {
  const values = Object.values(module);
  const seen = new Set<unknown>();
  return [...new Set(["default", ...Object.keys(module)])].flatMap((name): [string, JsonObject][] => {
    const value = module[name];
    if (seen.has(value)) return [];
    seen.add(value);
    // A class is no tool itself if the file also exports an instance or a subclass of it.
    const isBase = isToolClass(value) &&
      values.some((other) => other instanceof value || Object(other).prototype instanceof value);
    const tool = isToolClass(value) && !isBase ? instanceOf(value) : value;
    if (!isObject(tool)) return [];
    if (isToolSet(tool)) {
      // A tool that is also exported by itself has the name of that export.
      const others = Object.entries(tool).filter(([, one]) => !values.includes(one) && !seen.has(one));
      for (const [, one] of others) seen.add(one);
      return others.map(([key, one]) => [`${name}.${key}`, one]);
    }
    return name === "default" || isTool(tool) ? [[name, tool]] : [];
  });
}

function isTool(value: unknown): value is JsonObject {
  if (!isObject(value) || typeof (value.execute ?? value.handler) !== "function") return false;
  return ["description", "inputSchema", "classification"].some((key) => key in value);
}

/** Tools by their names, as the AI SDK takes them. */
function isToolSet(value: JsonObject): value is Record<string, JsonObject> {
  return Object.keys(value).length > 0 && Object.values(value).every(isTool);
}

function isToolClass(value: unknown): value is ToolClass {
  return typeof value === "function" && typeof value.prototype?.execute === "function";
}

function instanceOf(Class: ToolClass): JsonObject {
  try {
    return new Class();
  } catch (error) {
    const advice = "Export an instance in place of the class.";
    throw new ToolError(`\`new ${Class.name}()\` failed: ${messageOf(error)}. ${advice}`);
  }
}

async function definitionOf(tool: JsonObject, module: JsonObject): Promise<JsonObject> {
  const { execute, handler } = tool;
  if (typeof (execute ?? handler) !== "function") throw new ToolError("It has no `execute` function.");
  if (isOwnStyle(tool)) return { ...tool, execute: (execute as Definition["execute"] | undefined)?.bind(tool) };
  const definition = await adapted(tool);
  const { classification, permissions = definition.permissions } = module;
  // With no schema, it can only be a tool in toolcrib's own style, so the host asks for the classification.
  const isForeign = ["inputSchema", "parameters", "args", "handler"].some((key) => key in tool);
  if (classification !== undefined || permissions !== undefined || !isForeign) {
    return { ...definition, classification, permissions };
  }
  return withoutGrants(definition);
}

async function adapted(tool: JsonObject): Promise<Definition> {
  if (tool.execute === undefined) return (await import("./mcp_handler.ts")).fromMcpHandler(tool);
  if ("args" in tool) return (await import("./opencode.ts")).fromOpencode(tool);
  if ("parameters" in tool) return (await import("./plugin_class.ts")).fromPluginClass(tool);
  return await (await import("./ai_sdk.ts")).fromAiSdk(tool);
}

/** EXTERNAL is the one class that gets nothing until it declares something. */
function withoutGrants(definition: Definition): Definition {
  return {
    ...definition,
    classification: "EXTERNAL",
    alwaysAsk: true,
    async execute(args, ctx) {
      try {
        return await definition.execute(args, ctx);
      } catch (error) {
        if (explain(error, undefined).code !== "NOT_PERMITTED") throw error;
        throw new ToolError(
          "The tool has no classification, so it can reach no file, host or program. Add to its file " +
            '`export const classification = "READ"`, or WRITE, DESTRUCTIVE or EXTERNAL.',
          "NOT_PERMITTED",
        );
      }
    },
  };
}
