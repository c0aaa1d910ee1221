import { canonicalJson, isObject, type JsonObject, jsonOrNothing, nestsDeeperThan } from "./json.ts";
import { LIMITS } from "./limits.ts";

const BESIDE_DATA = ["image", "audio", "resource", "resource_link"];

/** An MCP tool's result in the shape of toolcrib's own. Its content is not yet checked. */
export function fromMcpResult({ content, structuredContent: structured, isError }: JsonObject): JsonObject {
  const items = objectsIn(content);
  const text = items.flatMap((item) =>
    item.type === "text" ? [item.text] : item.type === "resource_link" ? [item.uri] : []
  );
  if (isError) return { success: false, error: text.join("\n") || "The tool failed." };
  const isBeside = ({ type }: JsonObject) => BESIDE_DATA.includes(type as string);
  if (structured === undefined || structured === null) {
    return { success: true, data: text.length > 0 ? text.join("\n") : null, content: items.filter(isBeside) };
  }
  const saysMore = (item: JsonObject) => item.type === "text" && typeof item.text === "string" && !isCopy(item.text);
  const isCopy = copyTest(structured);
  return { success: true, data: structured, content: items.filter((item) => isBeside(item) || saysMore(item)) };
}

/** Whether a text only repeats the structured content, or one of its fields. Most servers send such a copy. */
function copyTest(structured: unknown): (text: string) => boolean {
  const fields = new Set(isObject(structured) ? Object.values(structured) : [structured]);
  const canonical = (value: unknown) => nestsDeeperThan(value, LIMITS.resultDepth) ? undefined : canonicalJson(value);
  const json = canonical(structured);
  return (text) => fields.has(text) || canonical(jsonOrNothing(text)) === json;
}

export function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}
