import { LIMITS } from "../../core/limits.ts";
import { LineSplitter } from "../../core/lines.ts";
import { ToolError } from "../../core/result.ts";
import { type FunctionSpec, functionTool } from "../formats/definitions.ts";
import type { Endpoint } from "./endpoint.ts";
import { errorTextOf, type Message, type Reply, WireError } from "./wire.ts";

export interface ModelRequest {
  model: string;
  messages: Message[];
  tools: FunctionSpec[];
  signal?: AbortSignal;
  onText?: (text: string) => void;
}

const ERROR_BODY_CHARS = 16_000;

/** Sends one request and reads the whole reply. Throws a `ToolError` whose message is for the user. */
export async function askModel(endpoint: Endpoint, request: ModelRequest): Promise<Reply> {
  const silence = new AbortController();
  const signal = AbortSignal.any([silence.signal, ...request.signal ? [request.signal] : []]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), LIMITS.chatSilenceMs);
  };
  try {
    restartTimer();
    const response = await post(endpoint, request, signal);
    const lines = linesOf(response.body, restartTimer);
    if (!response.ok) throw httpError(endpoint, request.model, response.status, await startOf(lines));
    return await replyIn(lines, endpoint, request);
  } catch (error) {
    if (request.signal?.aborted) throw new ToolError("The turn was cancelled.", "CANCELLED");
    if (silence.signal.aborted) {
      throw new ToolError(`The model server sent nothing for ${LIMITS.chatSilenceMs / 60_000} minutes.`, "TIMEOUT");
    }
    throw error instanceof WireError ? streamError(endpoint, error) : error;
  } finally {
    clearTimeout(timer);
  }
}

function post(endpoint: Endpoint, { model, messages, tools }: ModelRequest, signal: AbortSignal): Promise<Response> {
  const { url, key, wire } = endpoint;
  const definitions = tools.length > 0 ? tools.map(functionTool) : undefined;
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } },
    body: JSON.stringify({ model, messages: messages.map(wire.message), tools: definitions, stream: true }),
    // Redirects are not followed, so that the conversation goes only to the URL that the user gave.
    redirect: "manual",
    signal,
  }).catch((error) => Promise.reject(connectionError(endpoint, error)));
}

async function replyIn(lines: AsyncIterable<string>, { wire }: Endpoint, { onText }: ModelRequest): Promise<Reply> {
  const reader = wire.reader();
  let size = 0;
  for await (const line of lines) {
    const text = reader.take(line);
    size += text.length;
    if (size > LIMITS.chatReplyChars) throw replyTooLongError();
    if (text) onText?.(text);
    if (reader.ended) break;
  }
  const reply = reader.reply();
  if (!reply) throw incompleteReplyError();
  size += (reply.thinking?.length ?? 0) + JSON.stringify(reply.calls).length;
  if (size > LIMITS.chatReplyChars) throw replyTooLongError();
  return reply;
}

async function startOf(lines: AsyncIterable<string>): Promise<string> {
  let text = "";
  for await (const line of lines) {
    text += `${line}\n`;
    if (text.length > ERROR_BODY_CHARS) break;
  }
  return text;
}

/**
 * The lines of a response body. A broken connection just ends them, and the `ReplyReader` notices an incomplete reply.
 */
export async function* linesOf(body: ReadableStream<Uint8Array> | null, onChunk = () => {}): AsyncGenerator<string> {
  const splitter = new LineSplitter();
  let bytes = 0;
  try {
    for await (const chunk of body ?? []) {
      onChunk();
      bytes += chunk.length;
      const lines = splitter.push(chunk);
      if (bytes > LIMITS.chatStreamBytes || splitter.partial.length > 4 * LIMITS.chatReplyChars) {
        throw replyTooLongError();
      }
      for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
    }
  } catch (error) {
    if (error instanceof ToolError) throw error;
    return;
  }
  const last = splitter.end();
  if (last !== "") yield last;
}

// The errors that a request to a model server can end in, worded for the user.

const NO_TOOLS =
  /(not|n't) support (tool|function)|(tool|function)[\w ']{0,30} (not |un)supported|tool.choice|--jinja/i;
const NO_MODEL = /model.{0,200}(not.found|not exist)|(unknown|invalid|no such) model/i;

function connectionError(endpoint: Endpoint, error: unknown): ToolError {
  const advice = connectionAdvice(endpoint, error);
  return new ToolError(`The model server at ${endpoint.url.origin} cannot be reached. ${advice}`);
}

function httpError(endpoint: Endpoint, model: string, status: number, body: string): ToolError {
  const serverText = errorTextOf(body);
  const details = `HTTP ${status}${serverText.trim() && `: ${quoted(endpoint, serverText)}`}`;
  return new ToolError(`${explainStatus(endpoint, model, status, serverText)} (${details})`);
}

function streamError(endpoint: Endpoint, { kind, message }: WireError): ToolError {
  const serverText = quoted(endpoint, message);
  if (kind === "reported") return new ToolError(`The model server reported an error: ${serverText}`);
  return new ToolError(
    `The answer is not a stream of the ${endpoint.api} API. Check --api and --url. It has: ${serverText}`,
  );
}

function incompleteReplyError(): ToolError {
  return new ToolError("The connection ended before the reply was complete. No call in that reply was run.");
}

function replyTooLongError(): ToolError {
  return new ToolError("The model's reply is too long, so it was stopped. No call in that reply was run.", "LIMIT");
}

function connectionAdvice({ api }: Endpoint, error: unknown): string {
  const detail = error instanceof Error ? `${error.message} ${error.cause ?? ""}` : "";
  if (/certificate/i.test(detail)) return "Its TLS certificate is not trusted.";
  if (api === "ollama") return `Start it with "ollama serve", or give another --url.`;
  return "Check that it is running, and that --url is right.";
}

function explainStatus({ api, url, key }: Endpoint, model: string, status: number, serverText: string): string {
  if (status === 401 || status === 403) {
    return `The model server ${key ? "does not accept the key in" : "wants a key. Put it in"} TOOLCRIB_API_KEY.`;
  }
  if (status < 400) return "The model server redirects, and chat does not follow. Give the final address as --url.";
  if (NO_TOOLS.test(serverText)) {
    return `The model "${model}" cannot call tools on this server. Choose another --model.`;
  }
  if (NO_MODEL.test(serverText)) {
    const advice = api === "ollama" ? `Fetch it with "ollama pull ${model}", or choose` : "Choose";
    return `The server has no model "${model}". ${advice} another --model.`;
  }
  if (status === 404 || status === 405) {
    const advice = api === "openai" ? ", which usually ends in /v1" : "";
    return `There is no ${api} API at ${url.origin}${url.pathname}. Check --api and --url${advice}.`;
  }
  return status === 429 ? "The model server is limiting requests. Try again later." : "The model server failed.";
}

/** Shortens a server's text for a message. Servers may echo the API key, so it is removed before the text is cut. */
function quoted({ key }: Endpoint, text: string): string {
  const line = (key ? text.replaceAll(key, "[key]") : text).replace(/\s+/g, " ").trim();
  return line.length > 300 ? `${line.slice(0, 300)}...` : line;
}
