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
