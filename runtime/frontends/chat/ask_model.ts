import { LIMITS } from "../../core/limits.ts";
import { LineSplitter } from "../../core/lines.ts";
import { ToolError } from "../../core/result.ts";
import { functionTool, type Offer } from "../formats/definitions.ts";
import type { Endpoint } from "./endpoint.ts";
import { cutOff, misspoke, refused, unreachable } from "./model_errors.ts";
import { type Message, type Reply, WireError } from "./wire.ts";

export interface ModelRequest {
  model: string;
  messages: Message[];
  offers: Offer[];
  signal?: AbortSignal;
  onText?: (text: string) => void;
}

const ERROR_BODY_CHARS = 16_000;

/** One request and its whole reply. Throws a `ToolError` whose message is for the user. */
export async function askModel(endpoint: Endpoint, request: ModelRequest): Promise<Reply> {
  const silence = new AbortController();
  const signal = AbortSignal.any([silence.signal, ...request.signal ? [request.signal] : []]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), LIMITS.chatSilenceMs);
  };
  try {
    wait();
    const response = await post(endpoint, request, signal);
    const lines = linesOf(response.body, wait);
    if (!response.ok) throw refused(endpoint, request.model, response.status, await startOf(lines));
    return await replyIn(lines, endpoint, request);
  } catch (error) {
    if (request.signal?.aborted) throw new ToolError("The turn was cancelled.", "CANCELLED");
    if (!silence.signal.aborted) throw error instanceof WireError ? misspoke(endpoint, error) : error;
    throw new ToolError(`The model server sent nothing for ${LIMITS.chatSilenceMs / 60_000} minutes.`, "TIMEOUT");
  } finally {
    clearTimeout(timer);
  }
}

function post(endpoint: Endpoint, { model, messages, offers }: ModelRequest, signal: AbortSignal): Promise<Response> {
  const { url, key, wire } = endpoint;
  const tools = offers.length > 0 ? offers.map(functionTool) : undefined;
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } },
    body: JSON.stringify({ model, messages: messages.map(wire.message), tools, stream: true }),
    // The conversation goes only where the user said.
    redirect: "manual",
    signal,
  }).catch((error) => Promise.reject(unreachable(endpoint, error)));
}

async function replyIn(lines: AsyncIterable<string>, { wire }: Endpoint, { onText }: ModelRequest): Promise<Reply> {
  const reader = wire.reader();
  let size = 0;
  for await (const line of lines) {
    const text = reader.take(line);
    if ((size += text.length) > LIMITS.chatReplyChars) throw tooLong();
    if (text) onText?.(text);
    if (reader.ended) break;
  }
  const reply = reader.reply();
  if (!reply) throw cutOff();
  if (size + (reply.thinking?.length ?? 0) + JSON.stringify(reply.calls).length > LIMITS.chatReplyChars) {
    throw tooLong();
  }
  return reply;
}

async function startOf(lines: AsyncIterable<string>): Promise<string> {
  let text = "";
  for await (const line of lines) if ((text += `${line}\n`).length > ERROR_BODY_CHARS) break;
  return text;
}

/** The lines of a body, however it is split into chunks. A broken connection ends them; the reader knows if too soon. */
export async function* linesOf(body: ReadableStream<Uint8Array> | null, onChunk = () => {}): AsyncGenerator<string> {
  const splitter = new LineSplitter();
  let bytes = 0;
  try {
    for await (const chunk of body ?? []) {
      onChunk();
      bytes += chunk.length;
      const lines = splitter.push(chunk);
      if (bytes > LIMITS.chatStreamBytes || splitter.partial.length > 4 * LIMITS.chatReplyChars) throw tooLong();
      for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
    }
  } catch (error) {
    if (error instanceof ToolError) throw error;
    return;
  }
  const last = splitter.end();
  if (last !== "") yield last;
}

export function tooLong(): ToolError {
  return new ToolError("The model's reply is too long, so it was stopped. No call in that reply was run.", "LIMIT");
}
