// A build ships this file's declarations for editors, so it holds only types and imports none from the host.
import type { AuditRecord } from "../../audit/entry.ts";
import type { Answer, ApprovalRequest, CallOptions, Question } from "../../calls/caller.ts";
import type { JsonObject } from "../../core/json.ts";
import type { CallResult } from "../../core/result.ts";

export interface TestOptions {
  /** What the workspace starts with, by relative path. */
  files?: Record<string, string | Uint8Array>;
  /** A preset's name, a file, or the policy itself. Default: `cautious`. */
  policy?: string | JsonObject;
  /** The answers to approval prompts, in order. Once they run out, the answer is no. */
  approvals?: readonly (Answer | boolean)[];
  /** The answers to `ctx.ask`, in order. Once they run out, questions go unanswered. */
  answers?: readonly string[];
  /** Makes the workspace a vault. */
  vault?: boolean;
  /** Which tool to call, if the file has several. */
  name?: string;
}

export interface ToolUnderTest extends AsyncDisposable {
  /** The temporary workspace's absolute path. */
  readonly workspace: string;
  /** The approval prompts so far. */
  readonly prompts: readonly ApprovalRequest[];
  /** The tool's questions so far. */
  readonly questions: readonly Question[];
  /** Never rejects: a failure is a result. */
  call<Data = unknown>(args?: unknown, options?: CallOptions): Promise<CallResult<Data>>;
  /** The text of a file in the workspace; nothing if there is none. */
  read(path: string): string | undefined;
  /** The audit records so far, oldest first. */
  audit(): AuditRecord[];
}

/** Loads a tool file, and rejects if it is broken. Dispose of the result, with `await using`. */
export type TestTool = (file: string | URL, options?: TestOptions) => Promise<ToolUnderTest>;
