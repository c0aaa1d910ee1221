// Tools in the shape that the AI SDK takes. They are plain objects, so toolcrib does not depend on that package.
import type { CallOptions } from "../../calls/caller.ts";
import { isObject, type JsonSchema } from "../../core/json.ts";
import type { CallResult, Content } from "../../core/result.ts";
import type { ToolInfo } from "../../workspace/tool_info.ts";

export interface AiTool {
  description: string;
  inputSchema: StandardSchema;
  execute(args: unknown, options?: { abortSignal?: AbortSignal }): Promise<CallResult>;
  toModelOutput(call: { output: CallResult }): ModelOutput;
}

interface StandardSchema {
  "~standard": {
    version: 1;
    vendor: string;
    validate(value: unknown): { value: unknown };
    jsonSchema: { input(): JsonSchema; output(): JsonSchema };
  };
}

type ModelOutput = { type: "text" | "error-text"; value: string } | { type: "content"; value: ModelPart[] };
type ModelPart = { type: "text"; text: string } | { type: "image-data" | "file-data"; data: string; mediaType: string };
type Call = (name: string, args: unknown, options: CallOptions) => Promise<CallResult>;

export function aiToolsOf(tools: ToolInfo[], call: Call, feature: string | undefined): Record<string, AiTool> {
  return Object.fromEntries(tools.map(({ name, description, inputSchema }): [string, AiTool] => [name, {
    description,
    inputSchema: standardSchema(inputSchema),
    execute: (args, { abortSignal } = {}) => call(name, args, { feature, signal: abortSignal }),
    toModelOutput: ({ output }) => modelOutput(output),
  }]));
}

/** It lets every value pass, because the gate repairs and checks the arguments, and logs a call that it refuses. */
function standardSchema(schema: JsonSchema): StandardSchema {
  const copy = (): JsonSchema => JSON.parse(JSON.stringify(schema), (_key, part: unknown) => keptOpen(part));
  const jsonSchema = { input: copy, output: copy };
  return { "~standard": { version: 1, vendor: "toolcrib", validate: (value) => ({ value }), jsonSchema } };
}

/** The AI SDK forbids an object's unnamed properties unless they have a schema, so a free-form object is given one. */
function keptOpen(part: unknown): unknown {
  if (!isObject(part) || ![part.type].flat().includes("object")) return part;
  const isFreeForm = part.additionalProperties ?? Object.keys(part.properties ?? {}).length === 0;
  return isFreeForm === true ? { ...part, additionalProperties: {} } : part;
}

function modelOutput(result: CallResult): ModelOutput {
  if (!result.success) return { type: "error-text", value: `${result.code}: ${result.error}` };
  const { data = null, content = [], notice } = result;
  const body = typeof data === "string" ? data : JSON.stringify(data);
  const text = notice ? `${body}\n${notice}` : body;
  if (content.length === 0) return { type: "text", value: text };
  return { type: "content", value: [{ type: "text", text }, ...content.map(modelPart)] };
}

function modelPart(content: Content): ModelPart {
  if (content.type === "text") return { type: "text", text: content.text };
  if (content.type === "resource_link") return { type: "text", text: `[A link to ${content.name}: ${content.uri}]` };
  if (content.type !== "resource") return mediaPart(content.data, content.mimeType);
  const { text = "", blob, mimeType = "application/octet-stream" } = content.resource;
  return blob === undefined ? { type: "text", text } : mediaPart(blob, mimeType);
}

function mediaPart(data: string, mediaType: string): ModelPart {
  return { type: mediaType.startsWith("image/") ? "image-data" : "file-data", data, mediaType };
}
