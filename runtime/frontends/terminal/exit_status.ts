import { type CallResult, ConfigError, type ErrorCode, failureOf } from "../../core/result.ts";

export const EXIT = { done: 0, failed: 1, misuse: 2, refused: 3, interrupted: 130 } as const;

const BY_CODE: Partial<Record<ErrorCode, number>> = {
  UNKNOWN_TOOL: EXIT.misuse,
  INVALID_INPUT: EXIT.misuse,
  DENIED: EXIT.refused,
  DECLINED: EXIT.refused,
  APPROVAL_REQUIRED: EXIT.refused,
  NOT_PERMITTED: EXIT.refused,
};

export function statusOfResult(result: CallResult): number {
  return result.success ? EXIT.done : BY_CODE[result.code] ?? EXIT.failed;
}

export function statusOfError(error: unknown): number {
  return error instanceof ConfigError ? EXIT.misuse : statusOfResult(failureOf(error));
}
