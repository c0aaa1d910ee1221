import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { isObject, type JsonObject, type JsonSchema } from "../../core/json.ts";
import type { CallResult, Content, Failure, Success } from "../../core/result.ts";
import { propertiesOf } from "../../core/schema/branches.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";

/** A tool as `tools/list` returns it. This file imports only types from the SDK, so the fast path can use it. */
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
    ...tool.confined !== undefined && { _meta: { "toolcrib/confined": tool.confined } },
  };
}

/**
 * Keeps only the names and types of the top-level fields, since the built-in tools' listing costs tokens in every
 * conversation. The gate still checks results against the whole schema, which `describe` shows.
 */
function abridged(schema: JsonSchema): JsonSchema {
  if (schema.type !== "object" || !schema.properties) return schema;
  const fields = Object.entries(propertiesOf(schema))
    .filter(([, field]) => !allowsAnything(field))
    .map(([name, field]) => [name, field.type ? { type: field.type } : field]);
  return { type: "object", properties: Object.fromEntries(fields) };
}

/** Portability checks warn about a field with no constraints. Leaving it out allows the same results. */
function allowsAnything(field: JsonSchema): boolean {
  return Object.keys(field).every((keyword) => keyword === "description");
}

// Before 2026-07-28 structured content must be an object, and a client that meets any other output schema lists no tools
// at all. Object data goes out as it is, with `notice` added when there is one; all else as `{ result, notice }`.

/** A schema that uses only these keywords still accepts an object after `notice` is added to it. */
const EXTENSIBLE = new Set([
  ...["type", "properties", "required", "additionalProperties"],
  ...["$schema", "$defs", "definitions", "$comment", "title", "description", "examples"],
]);

/** The schema of the structured content that `toolResult` makes from data of this schema. */
export function publishedOutputSchema(schema: JsonSchema): NonNullable<Tool["outputSchema"]> {
  // Clients refuse dialects that they don't know, and keep compiled schemas by `$id` even after the tool has changed.
  const { $schema: _dialect, $id: _id, ...bare } = allowingTruncation(schema);
  if (takesNotice(schema)) return { ...bare, type: "object" };
  return { type: "object", properties: { result: movedUnderResult(bare) }, required: ["result"] };
}

/**
 * A result as `tools/call` returns it. Some hosts show only the text and others only the structured content, so both
 * are complete.
 */
export function toolResult(result: CallResult, schema: JsonSchema | undefined): CallToolResult {
  if (!result.success) return errorResult(result);
  const { data = null, content: media = [], notice } = result;
  const content: CallToolResult["content"] = [];
  if (data !== null || media.length === 0) {
    content.push({ type: "text", text: typeof data === "string" ? data : JSON.stringify(data) });
  }
  content.push(...media as CallToolResult["content"]);
  if (notice) content.push({ type: "text", text: notice });
  // Structured content cannot hold media, and would hide it in the hosts that prefer it.
  if (media.length > 0 && !schema) return { content };
  return { content, structuredContent: structured(result, schema) };
}

/** A client older than revision 2025-06-18 would refuse a link, so it gets the URI as text. */
export function contentFor(revision: string | undefined, content: Content[] = []): Content[] {
  if (revision === undefined || revision >= "2025-06-18") return content;
  return content.map((item) => item.type === "resource_link" ? { type: "text", text: item.uri } : item);
}

/** An error has no structured content, because clients would check that against the output schema. */
function errorResult({ code, error }: Failure): CallToolResult {
  return { isError: true, content: [{ type: "text", text: `${code}: ${error}` }], _meta: { "toolcrib/code": code } };
}

function structured({ data = null, notice }: Success, schema: JsonSchema | undefined): JsonObject {
  if (!isObject(data) || (schema && !takesNotice(schema))) return notice ? { result: data, notice } : { result: data };
  return notice ? { ...data, [freeName({ ...fieldsOf(schema), ...data })]: notice } : data;
}

/** Whether the schema describes a plain object, in the form that clients require, to which `notice` can be added. */
function takesNotice(schema: JsonSchema): boolean {
  const others = schema.additionalProperties;
  if (schema.type !== "object") return false;
  if (!Object.keys(schema).every((keyword) => EXTENSIBLE.has(keyword))) return false;
  const constrainsOthers = isObject(others) && Object.keys(others).length > 0;
  return Object.values(fieldsOf(schema)).every(isObject) && !constrainsOthers;
}

function fieldsOf(schema: JsonSchema | undefined): JsonObject {
  return isObject(schema?.properties) ? schema.properties : {};
}

/** The key for the notice. It gets leading underscores if the tool has a field of that name. */
function freeName(taken: JsonObject, name = "notice"): string {
  return Object.hasOwn(taken, name) ? freeName(taken, `_${name}`) : name;
}

/**
 * Loosens a schema. Data over the output limit is truncated after validation and gets a notice, and a client must not
 * reject the result for either change.
 */
function allowingTruncation(schema: JsonSchema): JsonSchema {
  const { pattern: _pattern, minLength: _shortest, maxLength: _longest, minItems: _fewest, ...kept } = schema;
  if (kept.additionalProperties === false) delete kept.additionalProperties;
  const loosen = (part: unknown): unknown => {
    if (Array.isArray(part)) return part.map(loosen);
    return isObject(part) ? allowingTruncation(part) : part;
  };
  for (const keyword of ["items", "prefixItems", "additionalProperties", "anyOf", "allOf"]) {
    if (keyword in kept) kept[keyword] = loosen(kept[keyword]);
  }
  for (const keyword of ["properties", "$defs", "definitions"]) {
    const named = kept[keyword];
    if (isObject(named)) kept[keyword] = Object.fromEntries(Object.entries(named).map(([k, v]) => [k, loosen(v)]));
  }
  return kept;
}

/** Rewrites each `$ref` of a schema that is being nested under `properties.result`. */
function movedUnderResult(schema: JsonSchema): JsonSchema {
  return JSON.parse(
    JSON.stringify(schema),
    (key, value: unknown) =>
      key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, "#/properties/result") : value,
  );
}
