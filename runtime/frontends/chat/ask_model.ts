import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../core/limits.ts";
import { LineSplitter } from "../../core/lines.ts";
import { ToolError } from "../../core/result.ts";
import { type FunctionSpec, functionTool } from "../formats/definitions.ts";
import type { Endpoint } from "./endpoint.ts";
import {
  connectionError,
  httpError,
  incompleteReplyError,
  isOverAllowance,
  replyTooLongError,
  streamError,
} from "./server_errors.ts";
import { type Message, type Reply, WireError } from "./wire.ts";

export interface ModelRequest {
  model: string;
  messages: Message[];
  tools: FunctionSpec[];
  /** The size of the context window to ask for, in tokens, where the API lets a client choose. */
  contextTokens: number;
  signal?: AbortSignal;
  onText?: (text: string) => void;
  onRetry?: (status: number, waitMs: number) => void;
}

const ERROR_BODY_CHARS = 16_000;
/** The statuses of a server that is busy or starting. 529 is Anthropic's. */
const PASSING = [429, 502, 503, 504, 529];

/** Sends a request, again while the server is busy, and reads the whole reply. Throws a `ToolError` whose message is for the user. */
export async function askModel(endpoint: Endpoint, request: ModelRequest): Promise<Reply> {
  const silence = new AbortController();
  const signal = AbortSignal.any([silence.signal, ...request.signal ? [request.signal] : []]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), LIMITS.chatSilenceMs);
  };
  try {
    for (let retries = 0;; retries++) {
      restartTimer();
      const response = await post(endpoint, request, signal);
      const lines = linesOf(response.body, restartTimer);
      if (response.ok) return await replyIn(lines, endpoint, request);
      const body = await startOf(lines);
      const waitMs = retryWaitMs(response, body, retries);
      if (waitMs === undefined) throw httpError(endpoint, request.model, response.status, body);
      request.onRetry?.(response.status, waitMs);
      await sleep(waitMs, undefined, { signal });
    }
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

/** How long to wait before the request is sent again, or nothing if that would not help. */
export function retryWaitMs({ status, headers }: Response, body: string, retries: number): number | undefined {
  // OpenAI answers 429 for an account with no credit too.
  if (!PASSING.includes(status) || body.includes("insufficient_quota") || isOverAllowance(body)) return undefined;
  const asked = headers.get("retry-after") ?? geminiDelay(body) ?? "";
  const askedMs = /^\d+(\.\d+)?$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  const waitMs = Number.isNaN(askedMs) ? 1000 * 2 ** retries : Math.max(0, askedMs);
  return retries < LIMITS.chatRetries && waitMs <= LIMITS.chatRetryWaitMs ? waitMs : undefined;
}

/** Gemini sends no `Retry-After`. Its body has the seconds, rounded down. */
function geminiDelay(body: string): string | undefined {
  const seconds = /"retryDelay":\s*"(\d+)[\d.]*s"/.exec(body)?.[1];
  return seconds && String(Number(seconds) + 1);
}

function post(endpoint: Endpoint, request: ModelRequest, signal: AbortSignal): Promise<Response> {
  const { model, messages, tools, contextTokens } = request;
  const { url, key, wire } = endpoint;
  const definitions = tools.length > 0 ? tools.map(functionTool) : undefined;
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } },
    body: JSON.stringify({
      model,
      messages: messages.map(wire.message),
      tools: definitions,
      stream: true,
      ...wire.contextFields?.(contextTokens),
    }),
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
  size += JSON.stringify([reply.reasoning, reply.calls]).length;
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
