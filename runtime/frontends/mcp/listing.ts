import type { Tool } from "@modelcontextprotocol/server";
import type { JsonSchema } from "../../core/json.ts";
import { propertiesOf } from "../../core/schema/branches.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { publishedOutputSchema } from "./output.ts";

/** A tool as `tools/list` gives it. Loads nothing of the SDK. */
export function mcpTool(tool: ToolInfo): Tool {
  const { name, displayName, description, inputSchema, outputSchema, annotations, builtIn } = tool;
  const title = displayName === undefined ? {} : { title: displayName };
  return {
    name,
    ...title,
    description,
    inputSchema: { ...inputSchema, type: "object" },
    ...(outputSchema && { outputSchema: publishedOutputSchema(builtIn ? abridged(outputSchema) : outputSchema) }),
    annotations: {
      // Revision 2025-03-26 looks for the title here.
      ...title,
      readOnlyHint: annotations.readOnly,
      destructiveHint: annotations.destructive,
      idempotentHint: annotations.idempotent,
      openWorldHint: annotations.openWorld,
    },
  };
}

/**
 * The names and types of the top fields. Every conversation pays for the built-in tools' listing, and their results
 * explain themselves. The gate still checks results against the whole schema, which `describe` shows.
 */
function abridged(schema: JsonSchema): JsonSchema {
  if (schema.type !== "object" || !schema.properties) return schema;
  const fields = Object.entries(propertiesOf(schema)).filter(([, field]) => !allowsAnything(field)).map((
    [name, field],
  ) => [name, field.type ? { type: field.type } : field]);
  return { type: "object", properties: Object.fromEntries(fields) };
}

/** Portability checks warn of such a field, and leaving it out allows the same results. */
function allowsAnything(field: JsonSchema): boolean {
  return Object.keys(field).every((keyword) => keyword === "description");
}
