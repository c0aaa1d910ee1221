import type { Catalog } from "../catalog/catalog.ts";
import { untilAborted } from "../core/async.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { type CallResult, fitOutput, type Success, ToolError } from "../core/result.ts";
import type { CallHandlers } from "../sandbox/process/exchange.ts";
import { resultOf } from "../sandbox/process/read_frame.ts";
import { type Call, throwIfCancelled } from "./call.ts";

/** Text up to this length costs little, and might equal some media by chance. */
const SHORT_TEXT = 256;

/** Hands an approved call to a mounted server, and holds its reply to the same limits as a tool's. */
export async function runMounted(catalog: Catalog, call: Call, handlers: CallHandlers): Promise<CallResult> {
  // Sessions expire while they are idle, and then a second try opens a new one.
  const reply = await send(catalog, call, handlers) ?? await send(catalog, call, handlers);
  if (!reply) throw new ToolError(`The server ${call.tool.manifest.mounted!.server} keeps forgetting its session.`);
  const result = resultOf(asResult(reply))!;
  if (!result.success) return result;
  const data = withoutCopiesOfMedia(result);
  return fitOutput({ ...result, data }, JSON.stringify(data), call.spec.limits.outputBytes);
}

/** Some servers repeat an image in their structured content, from where it would reach a model as pages of base64. */
function withoutCopiesOfMedia({ data, content = [] }: Success): unknown {
  const encoded = content.flatMap((item) =>
    "data" in item ? item.data : "resource" in item ? item.resource.blob ?? [] : []
  );
  const long = new Set(encoded.filter((text) => text.length > SHORT_TEXT));
  return long.size === 0 ? data : JSON.parse(JSON.stringify(data, (_key, value) => long.has(value) ? "" : value));
}

async function send(catalog: Catalog, call: Call, handlers: CallHandlers): Promise<JsonObject | undefined> {
  const { tool, subject, spec: { limits }, caller, args } = call;
  const { server, tool: name } = tool.manifest.mounted!;
  const connection = await untilAborted(
    Promise.resolve(catalog.mounts?.named(server)?.connection(caller.principal)),
    caller.signal,
  );
  throwIfCancelled(call);
  if (!connection || catalog.get(subject.name)?.sourceHash !== tool.sourceHash) {
    throw new ToolError(`The server ${server} has changed since the call was judged. Repeat the call.`, "CONFLICT");
  }
  return connection.call({ name, inputSchema: tool.manifest.inputSchema }, args, limits.timeoutMs, handlers);
}

function asResult({ content, structuredContent, isError }: JsonObject): JsonObject {
  const items = Array.isArray(content) ? content.filter(isObject) : [];
  const texts = items.flatMap((item) =>
    item.type === "text" ? [item.text] : item.type === "resource_link" ? [item.uri] : []
  );
  const media = items.filter(({ type }) => type === "image" || type === "audio" || type === "resource");
  if (isError) return { success: false, error: texts.join("\n") || undefined };
  return { success: true, data: structuredContent ?? (texts.length > 0 ? texts.join("\n") : null), content: media };
}
