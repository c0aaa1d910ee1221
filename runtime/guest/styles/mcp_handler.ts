// An MCP tool's definition, with its `handler` beside it.
import { isObject, type JsonObject } from "../../core/json.ts";
import { fromMcpResult } from "../../core/mcp_result.ts";
import { isLibrarySchema, objectOf } from "../schemas.ts";
import type { Definition } from "./own.ts";

export async function fromMcpHandler(tool: JsonObject): Promise<Definition> {
  const handler = tool.handler as (...args: unknown[]) => unknown;
  return {
    name: tool.name,
    displayName: tool.title,
    description: tool.description,
    inputSchema: await wrapped(tool.inputSchema),
    outputSchema: await wrapped(tool.outputSchema),
    async execute(args, ctx) {
      const extra = { ...ctx, mcpReq: { signal: ctx.signal } };
      // The MCP SDK gives no arguments to a tool that has no schema.
      const result = await handler.apply(tool, tool.inputSchema ? [args, extra] : [extra]);
      const isResult = isObject(result) && ["content", "structuredContent", "isError"].some((key) => key in result);
      return isResult ? fromMcpResult(result) : result;
    },
  };
}

/** The MCP SDK also takes an object's zod fields alone. */
function wrapped(schema: unknown): unknown {
  const isShape = isObject(schema) && !isLibrarySchema(schema) && Object.values(schema).every(isLibrarySchema);
  return isShape ? objectOf(schema) : schema;
}
