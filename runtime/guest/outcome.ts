import { isObject } from "../core/json.ts";
import { type Content, isErrorCode, messageOf, type Success, ToolError } from "../core/result.ts";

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

function isMedia(item: unknown): boolean {
  if (!isObject(item)) return false;
  if (item.type === "resource") return isObject(item.resource) && typeof item.resource.uri === "string";
  return (item.type === "image" || item.type === "audio") && typeof item.data === "string" && "mimeType" in item;
}

/** The value's JSON. What JSON would silently turn into something else is an error. */
export function asJson(value: unknown): string {
  try {
    return JSON.stringify(value ?? null, (key, item) => {
      const lost = item instanceof Map || item instanceof Set || item instanceof Promise || ArrayBuffer.isView(item)
        ? `a ${item.constructor.name}`
        : typeof item === "function" || typeof item === "symbol"
        ? `a ${typeof item}`
        : typeof item === "number" && !Number.isFinite(item) && String(item);
      if (lost) throw new TypeError(`${key ? JSON.stringify(key) : "it"} is ${lost}`);
      return item;
    });
  } catch (error) {
    throw new ToolError(`The tool's result is not JSON: ${messageOf(error).split("\n")[0]}.`, "INVALID_OUTPUT");
  }
}
