import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { Buffer } from "node:buffer";
import { isObject, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";

// The SDK has these too, but a stdio server answers most clients without loading it.
export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** The SDK sends an error's `code` and `data` on to the client. */
export function invalidParams(message: string, data?: unknown): Error {
  return Object.assign(new Error(message), { code: INVALID_PARAMS, data });
}

/** Why a line is no message, and what can be told of it all the same. */
export interface Unreadable {
  unreadable: { code: number; message: string };
  id: RequestId | null;
  /** It was meant as a reply, so that `id` is one of ours. */
  isReply: boolean;
}

export function readMessage(line: string | OversizedLine): JSONRPCMessage | Unreadable {
  if (typeof line !== "string") return oversized(line);
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    const message = "The line is not JSON. Send one JSON-RPC message per line.";
    return { unreadable: { code: PARSE_ERROR, message }, id: null, isReply: false };
  }
  if (isMessage(value)) return value;
  const message = Array.isArray(value)
    ? "Batches are not supported. Send one JSON-RPC message per line."
    : 'The line is not a JSON-RPC message. A request is {"jsonrpc":"2.0","id":1,"method":"...","params":{...}}.';
  const fields = isObject(value) ? value : {};
  const isReply = !("method" in fields) && ("result" in fields || "error" in fields);
  return { unreadable: { code: INVALID_REQUEST, message }, id: asId(fields.id), isReply };
}

/** As strict as the SDK, which silently drops what it does not take for a message. */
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

// Clients write the id before the bulk of a message or after it. Between it and the outer brace there may be only
// plain members, so that an `id` inside the arguments is never taken for it.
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

const LINE_FEED = 0x0a;
const EDGE_BYTES = 512;

/** What is left of a line that was too long to keep. */
export interface OversizedLine {
  bytes: number;
  head: string;
  tail: string;
}

/** Cuts a byte stream into lines, and never holds much more than `mostBytes` of one. */
export class LineSplitter {
  readonly #mostBytes: number;
  #pieces: Buffer[] = [];
  #bytes = 0;
  /** Set while the rest of an oversized line is being skipped. */
  #head: string | undefined;

  constructor(mostBytes: number) {
    this.#mostBytes = mostBytes;
  }

  /** The lines that `chunk` completes. */
  push(chunk: Buffer): (string | OversizedLine)[] {
    const lines = [];
    let start = 0;
    for (let end; (end = chunk.indexOf(LINE_FEED, start)) >= 0; start = end + 1) {
      this.#add(chunk.subarray(start, end));
      lines.push(this.take());
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
    return lines;
  }

  /** The line so far, as if it ended here. */
  take(): string | OversizedLine {
    const text = (this.#pieces.length === 1 ? this.#pieces[0] : Buffer.concat(this.#pieces)).toString();
    const line = this.#head === undefined ? text : { bytes: this.#bytes, head: this.#head, tail: text };
    this.#pieces = [];
    this.#bytes = 0;
    this.#head = undefined;
    return line;
  }

  #add(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#bytes += piece.length;
    if (this.#bytes <= this.#mostBytes) return;
    const kept = Buffer.concat(this.#pieces);
    this.#head ??= kept.subarray(0, EDGE_BYTES).toString();
    this.#pieces = [Buffer.from(kept.subarray(-EDGE_BYTES))];
  }
}
