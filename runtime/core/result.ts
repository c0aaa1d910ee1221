// The result of a call, and the errors that become one.
import { isObject } from "./json.ts";

export const ERROR_CODES = [
  "UNKNOWN_TOOL",
  "INVALID_INPUT",
  "INVALID_OUTPUT",
  "DENIED",
  "DECLINED",
  "APPROVAL_REQUIRED",
  "NOT_PERMITTED",
  "NOT_FOUND",
  "CONFLICT",
  "TIMEOUT",
  "LIMIT",
  "CANCELLED",
  "FAILED",
] as const;

export type ErrorCode = typeof ERROR_CODES[number];

/** What a tool can return beside JSON data, in the shapes that MCP uses. Binary data is base64. */
export type Content =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource_link"; uri: string; name: string; description?: string; mimeType?: string }
  | { type: "resource"; resource: { uri: string; mimeType?: string; text?: string; blob?: string } };

export interface Success<Data = unknown> {
  success: true;
  data: Data;
  /** Images and other media that go with the data. */
  content?: Content[];
  /** Something that the caller must know about this result, such as that it was cut. */
  notice?: string;
}

export interface Failure {
  success: false;
  /** A sentence that says what went wrong and what would work. */
  error: string;
  code: ErrorCode;
}

export type CallResult<Data = unknown> = Success<Data> | Failure;

/** An error whose message reaches the caller as it is. Write it so that a model can correct its call. */
export class ToolError extends Error {
  override name = "ToolError";
  readonly code: ErrorCode;

  constructor(message: string, code: ErrorCode | { code?: ErrorCode } = "FAILED") {
    super(message);
    this.code = typeof code === "string" ? code : code.code ?? "FAILED";
  }
}

export function isErrorCode(value: unknown): value is ErrorCode {
  return ERROR_CODES.includes(value as ErrorCode);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function failureOf(error: unknown): Failure {
  return { success: false, error: messageOf(error), code: error instanceof ToolError ? error.code : "FAILED" };
}

/** An error whose message quotes a file's content. A caller who may not read `path` gets the `otherwise` message. */
export class RevealingError extends ToolError {
  constructor(message: string, code: ErrorCode, readonly reveals: { path: string; otherwise: string }) {
    super(message, code);
  }
}

/**
 * Bad usage or configuration. The message is complete, with file and line where there are any; the exit status is 2.
 */
export class ConfigError extends Error {
  override name = "ConfigError";
}

const encoder = new TextEncoder();
const SHORTEST_CUT_TEXT = 200;

/** `outcome` with `json` as its data. Data over `limit` bytes has its texts and lists cut, and gets a notice. */
export function fitOutput(outcome: Success, json: string, limit: number): Success {
  const data: unknown = JSON.parse(json);
  if (fits(json, limit)) return { ...outcome, data };
  const shortened = largestCutThatFits(data, limit);
  const size = `The result had ${encoder.encode(json).length} bytes, and the limit is ${limit}.`;
  if (shortened === undefined) throw new ToolError(`${size} Ask for less at a time.`, "LIMIT");
  const notice = `${size} Its longest texts and lists are cut. Ask for less at a time.`;
  return { ...outcome, data: shortened, notice: outcome.notice ? `${outcome.notice} ${notice}` : notice };
}

/** A binary search for how many characters each text, and how many items each list, may keep. */
function largestCutThatFits(data: unknown, limit: number): unknown {
  let best: unknown;
  for (let low = 1, high = limit; low <= high;) {
    const allowance = (low + high) >> 1;
    const candidate = cut(data, allowance);
    if (fits(JSON.stringify(candidate), limit)) {
      best = candidate;
      low = allowance + 1;
    } else {
      high = allowance - 1;
    }
  }
  return best;
}

function fits(json: string, limit: number): boolean {
  return json.length * 3 <= limit || (json.length <= limit && encoder.encode(json).length <= limit);
}

function cut(value: unknown, allowance: number): unknown {
  if (Array.isArray(value)) return value.slice(0, allowance).map((item) => cut(item, allowance));
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cut(item, allowance)]));
  }
  const kept = Math.max(allowance, SHORTEST_CUT_TEXT);
  if (typeof value !== "string" || value.length <= kept) return value;
  return `${value.slice(0, kept).toWellFormed()}\n[cut: ${value.length - kept} more characters]`;
}

/** A command that ends with another status than 0 counts too. */
export function hasFailed(result: CallResult): boolean {
  return !result.success || Boolean((result.data as { status?: unknown } | null)?.status);
}
