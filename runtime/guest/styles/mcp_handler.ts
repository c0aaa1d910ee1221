// An MCP tool's definition, with its `handler` beside it.
import { object, type ZodRawShape } from "npm:zod@4.6.7";
import { isObject, type JsonObject } from "../../core/json.ts";
import { fromMcpResult } from "../../core/mcp_result.ts";
import { standardOf } from "../schemas.ts";
import type { Definition } from "./own.ts";

export function fromMcpHandler(tool: JsonObject): Definition {
  const handler = tool.handler as (...args: unknown[]) => unknown;
  return {
    name: tool.name,
    displayName: tool.title,
    description: tool.description,
    inputSchema: wrapped(tool.inputSchema),
    outputSchema: wrapped(tool.outputSchema),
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
  const isShape = isObject(schema) && !standardOf(schema) && Object.values(schema).every(standardOf);
  return isShape ? object(schema as ZodRawShape) : schema;
}
