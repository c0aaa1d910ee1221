import type { Tool } from "@modelcontextprotocol/server";
import type { ToolInfo } from "../../gate/tool_info.ts";
import { publishedOutputSchema } from "./output.ts";

/** A tool as `tools/list` gives it. Loads nothing of the SDK. */
export function mcpTool({ name, displayName, description, inputSchema, outputSchema, annotations }: ToolInfo): Tool {
  const title = displayName === undefined ? {} : { title: displayName };
  return {
    name,
    ...title,
    description,
    inputSchema: { ...inputSchema, type: "object" },
    ...(outputSchema && { outputSchema: publishedOutputSchema(outputSchema) }),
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
