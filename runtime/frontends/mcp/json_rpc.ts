import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { Buffer } from "node:buffer";
import { isObject, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { LineSplitter } from "../../core/lines.ts";

// The SDK defines these codes too, but the stdio server answers most clients without loading the SDK.
export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** The SDK sends an error's `code` and `data` on to the client. */
export function invalidParams(message: string, data?: unknown): Error {
  return Object.assign(new Error(message), { code: INVALID_PARAMS, data });
}

/** Servers can have so many resources that a client would refuse them in one message. */
const PAGE_ENTRIES = 1_000;

export function pageOf<T>(entries: T[], cursor = "0"): { page: T[]; nextCursor?: string } {
  if (!/^\d+$/.test(cursor)) throw invalidParams("The cursor is not one that a listing gave. List again without it.");
  const end = Number(cursor) + PAGE_ENTRIES;
  return { page: entries.slice(Number(cursor), end), ...end < entries.length && { nextCursor: String(end) } };
}

/** A line that is not a valid message: the error to send, and the id if one could be found. */
export interface Unreadable {
  unreadable: { code: number; message: string };
  id: RequestId | null;
  /** The line looks like a reply, so `id` belongs to one of the server's own requests. */
  isReply: boolean;
}

export type Received = JSONRPCMessage | Unreadable;

/** The only revision that has batches. */
const BATCH_REVISION = "2025-03-26";

/** Why a batch is refused as a whole, if it is. `revision` is the one that the connection speaks. */
export function batchProblem(batch: unknown[], revision: unknown): string | undefined {
  if (revision !== BATCH_REVISION) {
    return `Only revision ${BATCH_REVISION} has batches, once it is initialized. Send one JSON-RPC message at a time.`;
  }
  if (batch.length === 0 || batch.length > LIMITS.batchMessages) {
    return `A batch holds 1 to ${LIMITS.batchMessages} messages, not ${batch.length}.`;
  }
  const hasInitialize = batch.some((one) => isObject(one) && one.method === "initialize");
  return hasInitialize ? "initialize cannot be part of a batch." : undefined;
}

/** Gives a list for a batch. */
export function readLine(line: string | OversizedLine, revision?: unknown): Received | Received[] {
  if (typeof line !== "string") return oversized(line);
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    const message = "The line is not JSON. Send one JSON-RPC message per line.";
    return { unreadable: { code: PARSE_ERROR, message }, id: null, isReply: false };
  }
  if (!Array.isArray(value)) return readMessage(value);
  const message = batchProblem(value, revision);
  return message
    ? { unreadable: { code: INVALID_REQUEST, message }, id: null, isReply: false }
    : value.map(readMessage);
}

function readMessage(value: unknown): Received {
  if (isMessage(value)) return value;
  const message =
    'That is not a JSON-RPC message. A request is {"jsonrpc":"2.0","id":1,"method":"...","params":{...}}.';
  const fields = isObject(value) ? value : {};
  const isReply = !("method" in fields) && ("result" in fields || "error" in fields);
  return { unreadable: { code: INVALID_REQUEST, message }, id: asId(fields.id), isReply };
}

/** This must be as strict as the SDK, which would drop an invalid message without a reply. */
function isMessage(value: unknown): value is JSONRPCMessage {
  if (!isObject(value) || value.jsonrpc !== "2.0") return false;
  const { id, method, params = {}, result, error } = value;
  const hasOnly = (...keys: string[]) =>
    Object.keys(value).every((key) => key === "jsonrpc" || key === "id" || keys.includes(key));
  const isId = (id: unknown) => id === undefined || typeof id === "string" || Number.isSafeInteger(id);
  const hasMeta = ({ _meta = {} }: JsonObject) => isObject(_meta) && isId(_meta.progressToken);
  if (!isId(id)) return false;
  if (typeof method === "string") return hasOnly("method", "params") && isObject(params) && hasMeta(params);
  if (isObject(result)) return id !== undefined && hasOnly("result") && hasMeta(result);
  return isObject(error) && hasOnly("error") && Number.isInteger(error.code) && typeof error.message === "string";
}

// These find the id at either end of an oversized message. Only `jsonrpc` and `method` may stand between it and the
// outer brace, so that an `id` inside the arguments is never mistaken for it.
const PLAIN = String.raw`\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`;
const ID = String.raw`\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`;
const LEADING_ID = new RegExp(String.raw`^\s*\{(?:${PLAIN},)*${ID},`);
const TRAILING_ID = new RegExp(String.raw`,${ID}(?:,${PLAIN})*\}\s*$`);
const REPLY = new RegExp(String.raw`^\s*\{(?:${PLAIN},|${ID},)*\s*"(?:result|error)"`);

function oversized({ bytes, head, tail }: OversizedLine): Unreadable {
  const [, id] = LEADING_ID.exec(head) ?? TRAILING_ID.exec(tail) ?? [];
  const message = `The message has ${bytes} bytes, and the most is ${LIMITS.messageBytes}. Send less in one call.`;
  return {
    unreadable: { code: INVALID_REQUEST, message },
    id: asId(id?.startsWith('"') ? id.slice(1, -1) : Number(id)),
    isReply: REPLY.test(head),
  };
}

export function asId(value: unknown): RequestId | null {
  return typeof value === "string" || (typeof value === "number" && Number.isFinite(value)) ? value : null;
}

/** How much is kept of each end of an oversized line, to find the message's id in. */
const EDGE_CHARACTERS = 512;

/** What is left of a line that was too long to keep. */
export interface OversizedLine {
  bytes: number;
  head: string;
  tail: string;
}

/** Splits stdin into lines. Of a line over `LIMITS.messageBytes` it keeps only the size and the two ends. */
export class MessageLines {
  readonly #splitter = new LineSplitter(new TextDecoder("utf-8", { ignoreBOM: true }));
  /** Set while the rest of an oversized line is being skipped. */
  #oversized?: OversizedLine;

  /** Returns the lines that `chunk` completes. */
  push(chunk: Uint8Array): (string | OversizedLine)[] {
    const lines = this.#splitter.push(chunk).map((line) => this.#finish(line));
    const isTooLong = this.#splitter.partial.length > LIMITS.messageBytes;
    if (this.#oversized || isTooLong) this.#skip(this.#splitter.takePartial());
    return lines;
  }

  /** Returns the last line, once input has ended. */
  end(): string | OversizedLine {
    return this.#finish(this.#splitter.end());
  }

  #finish(text: string): string | OversizedLine {
    if (this.#oversized || Buffer.byteLength(text) > LIMITS.messageBytes) this.#skip(text);
    const line = this.#oversized ?? text;
    this.#oversized = undefined;
    return line;
  }

  #skip(text: string): void {
    this.#oversized ??= { bytes: 0, head: text.slice(0, EDGE_CHARACTERS), tail: "" };
    this.#oversized.bytes += Buffer.byteLength(text);
    this.#oversized.tail = (this.#oversized.tail + text).slice(-EDGE_CHARACTERS);
  }
}
