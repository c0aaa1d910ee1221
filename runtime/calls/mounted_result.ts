// Turns a mounted server's reply into a result like a tool's: checked, within the limits, and with its URIs mounted.
import { mountedUri } from "../catalog/mounted/names.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { fromMcpResult, objectsIn } from "../core/mcp_result.ts";
import { type CallResult, type Content, fitOutput, type Success } from "../core/result.ts";
import { resultOf } from "../sandbox/process/read_frame.ts";
import type { Call } from "./call.ts";

/** Text up to this length costs little, and might equal some media by chance. */
const SHORT_TEXT = 256;
/** The most completion values that the protocol allows in one reply. */
const MOST_VALUES = 100;

export function resultOfReply({ tool, args, spec }: Call, reply: JsonObject, hasResources: boolean): CallResult {
  const { server, reads } = tool.manifest.mounted!;
  const result = resultOf(reads ? readResult(args, reply) : fromMcpResult(reply))!;
  if (!result.success) return result;
  const content = result.content?.map((item) => withMountedUri(item, server, hasResources));
  const whole = { ...result, data: withoutCopiesOfMedia(result), ...content && { content } };
  // A resource that a tool attaches counts as media. One that is read is the result itself.
  const isCounted = (item: Content) => item.type === "text" || (reads !== undefined && item.type === "resource");
  return fitted(whole, isCounted, spec.limits.outputBytes);
}

/** A resource's parts, or a prompt's messages, are the content. `roles` says who speaks each message. */
function readResult(args: JsonObject, reply: JsonObject): JsonObject {
  if (args.complete !== undefined) {
    const { values, hasMore } = isObject(reply.completion) ? reply.completion : {} as JsonObject;
    const texts = Array.isArray(values) ? values.filter((value) => typeof value === "string") : [];
    const data = { values: texts.slice(0, MOST_VALUES), hasMore: hasMore === true || texts.length > MOST_VALUES };
    return { success: true, data };
  }
  if (args.uri !== undefined) {
    return { success: true, content: objectsIn(reply.contents).map((resource) => ({ type: "resource", resource })) };
  }
  const messages = objectsIn(reply.messages);
  const data = {
    description: typeof reply.description === "string" ? reply.description : undefined,
    roles: messages.map(({ role }) => role === "assistant" ? role : "user"),
  };
  return { success: true, data, content: messages.map(({ content }) => content) };
}

function withMountedUri(item: Content, server: string, hasResources: boolean): Content {
  // A server without resources can only mean that the client should fetch a web address itself.
  const mounted = (uri: string) => !hasResources && /^https?:\/\//i.test(uri) ? uri : mountedUri(server, uri);
  if (item.type === "resource_link") return { ...item, uri: mounted(item.uri) };
  if (item.type === "resource") return { ...item, resource: { ...item.resource, uri: mounted(item.resource.uri) } };
  return item;
}

/** Some servers repeat an image in their structured content, from where it would reach a model as pages of base64. */
function withoutCopiesOfMedia({ data, content = [] }: Success): unknown {
  const encoded = content.flatMap((item) =>
    "data" in item ? item.data : "resource" in item ? item.resource.blob ?? [] : []
  );
  const long = new Set(encoded.filter((text) => text.length > SHORT_TEXT));
  return long.size === 0 ? data : JSON.parse(JSON.stringify(data, (_key, value) => long.has(value) ? "" : value));
}

/** The data and the texts of the counted items share the output limit. */
function fitted(result: Success, isCounted: (item: Content) => boolean, limit: number): Success {
  const { data, content = [] } = result;
  const counted = content.flatMap((item, at) => {
    const text = item.type === "resource" ? item.resource.text : item.type === "text" ? item.text : undefined;
    return text !== undefined && isCounted(item) ? [[at, text] as const] : [];
  });
  if (counted.length === 0) return fitOutput(result, JSON.stringify(data), limit);
  // The texts are keyed by their places, since a list would lose its last items.
  const cut = fitOutput(result, JSON.stringify({ data, texts: Object.fromEntries(counted) }), limit);
  const kept = cut.data as { data: unknown; texts: Record<number, string | undefined> };
  const items = content.map((item, at): Content => {
    const text = kept.texts[at];
    if (text === undefined) return item;
    return item.type === "resource" ? { ...item, resource: { ...item.resource, text } } : { type: "text", text };
  });
  return { ...cut, data: kept.data, content: items };
}
