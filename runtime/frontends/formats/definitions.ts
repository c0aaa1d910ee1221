import type { JsonObject, JsonSchema } from "../../core/json.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { mcpTool } from "../mcp/listing.ts";
import { geminiDeclaration } from "./gemini.ts";

/** All that a model is told of a function. */
export type Offer = Pick<ToolInfo, "name" | "description" | "inputSchema">;

/** Each gives the value of that API's `tools` field. */
export const FORMATS = {
  mcp: (tools) => tools.map(mcpTool),
  openai: (tools) => tools.map(functionTool),
  ollama: (tools) => tools.map(functionTool),
  anthropic: (tools) => tools.map(anthropicTool),
  gemini: (tools) => tools.length === 0 ? [] : [{ functionDeclarations: tools.map(geminiDeclaration) }],
} satisfies Record<string, (tools: ToolInfo[]) => unknown[]>;

/** The shape of OpenAI's Chat Completions, which Ollama shares. */
export function functionTool({ name, description, inputSchema }: Offer): JsonObject {
  return { type: "function", function: { name, description, parameters: objectSchema(inputSchema) } };
}

function anthropicTool({ name, description, inputSchema }: Offer): JsonObject {
  return { name, description, input_schema: objectSchema(inputSchema) };
}

/** Some servers refuse an object schema that has no `properties`. */
function objectSchema(schema: JsonSchema): JsonSchema {
  return { ...schema, type: "object", properties: schema.properties ?? {} };
}
