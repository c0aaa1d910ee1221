// Reads what a tool's `execute` returned.
import { isObject, type JsonObject, type JsonSchema } from "../core/json.ts";
import { type Content, isErrorCode, messageOf, type Success, ToolError } from "../core/result.ts";
import { allApplying, propertiesOf } from "../core/schema/branches.ts";

const ENVELOPE = ["success", "data", "content", "notice"];

/** Reads what `execute` returned: bare data, `{ success, data }`, `{ success, error }`, or media. */
export function outcomeOf(returned: unknown): Success {
  if (isObject(returned)) {
    const { success, error, code } = returned;
    if (success === false && error !== undefined) {
      const message = typeof error === "string" || error instanceof Error ? messageOf(error) : JSON.stringify(error);
      throw new ToolError(message, isErrorCode(code) ? code : "FAILED");
    }
    const keys = Object.keys(returned).filter((key) => returned[key] !== undefined);
    if (success === true && "data" in returned && keys.every((key) => ENVELOPE.includes(key))) {
      return returned as unknown as Success;
    }
  }
  const items = [returned].flat();
  if (items.some(isMedia) && items.every((item) => isMedia(item) || (isObject(item) && item.type === "text"))) {
    return { success: true, data: null, content: items as Content[] };
  }
  return { success: true, data: returned };
}

const MCP_RESULT = ["content", "structuredContent", "isError", "_meta"];

/** Whether a value has the shape of an MCP tool's result, and nothing else. Data often has a `content` too. */
export function isMcpResult(value: unknown): value is JsonObject {
  if (!isObject(value) || !Array.isArray(value.content)) return false;
  if (!Object.keys(value).every((key) => MCP_RESULT.includes(key))) return false;
  if (value.content.length === 0) return value.isError === true || isObject(value.structuredContent);
  return value.content.every((item) => isMedia(item) || isTextOrLink(item));
}

/** Whether a value of MCP's shape is the data that `outputSchema` describes, and not a wrapper around that data. */
export function isDescribedBy(outputSchema: JsonSchema, value: JsonObject): boolean {
  const named = allApplying(outputSchema, [outputSchema], value).flatMap((one) => Object.keys(propertiesOf(one)));
  return ["structuredContent", "isError"].every((key) => !value[key] || named.includes(key));
}

function isTextOrLink(item: unknown): boolean {
  if (!isObject(item)) return false;
  return item.type === "text" ? typeof item.text === "string" : item.type === "resource_link" && "uri" in item;
}

function isMedia(item: unknown): boolean {
  if (!isObject(item)) return false;
  if (item.type === "resource") return isObject(item.resource) && typeof item.resource.uri === "string";
  return (item.type === "image" || item.type === "audio") && typeof item.data === "string" && "mimeType" in item;
}

/** The value's JSON, with a bigint as text. Throws for a value that JSON would silently turn into something else. */
export function asJson(value: unknown): string {
  try {
    return JSON.stringify(value ?? null, (key, item) => {
      const lost = describeNonJson(item);
      if (lost) throw new TypeError(`${key ? JSON.stringify(key) : "it"} is ${lost}`);
      return typeof item === "bigint" ? String(item) : item;
    });
  } catch (error) {
    throw new ToolError(`The tool's result is not JSON: ${messageOf(error).split("\n")[0]}.`, "INVALID_OUTPUT");
  }
}

function describeNonJson(item: unknown): string | undefined {
  if (item instanceof Map || item instanceof Set || item instanceof Promise || ArrayBuffer.isView(item)) {
    return `a ${item.constructor.name}`;
  }
  if (typeof item === "function" || typeof item === "symbol") return `a ${typeof item}`;
  if (typeof item === "number" && !Number.isFinite(item)) return String(item);
  return undefined;
}
