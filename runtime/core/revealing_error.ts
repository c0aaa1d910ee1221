import { type ErrorCode, ToolError } from "./result.ts";

/** An error whose message shows something of a file. A caller who may not read `path` is told `otherwise`. */
export class RevealingError extends ToolError {
  constructor(message: string, code: ErrorCode, readonly reveals: { path: string; otherwise: string }) {
    super(message, code);
  }
}
