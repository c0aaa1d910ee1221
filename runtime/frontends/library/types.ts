// The library's interface, which is the same under Deno and Node.
import type { Ask, CallOptions, Confirm } from "../../calls/caller.ts";
import type { JsonObject } from "../../core/json.ts";
import type { CallResult } from "../../core/result.ts";
import type { ToolInfo } from "../../workspace/tool_info.ts";
import type { AiTool } from "./ai_tools.ts";

export type { Answer, ApprovalRequest, Ask, CallOptions, Confirm, Question } from "../../calls/caller.ts";
export type { ToolInfo };

type PathOrUrl = string | URL;

export interface RuntimeOptions {
  /** The folder that tools work in, or several by name. Default: the current folder. */
  workspace?: PathOrUrl | Record<string, string>;
  /** Workspaces that are vaults, even without `.obsidian`. */
  vault?: PathOrUrl | Record<string, string>;
  /** Folders of tools, beside the built-in ones. */
  tools?: PathOrUrl | readonly PathOrUrl[];
  /** A preset's name, a file, or the policy itself. */
  policy?: PathOrUrl | JsonObject;
  /** The feature for calls that name none. */
  feature?: string;
  /** The folder for configuration and state, in place of `TOOLCRIB_HOME`. */
  home?: PathOrUrl;
  /** Asks a person about a call. Without it, a call that needs approval gets `APPROVAL_REQUIRED`. */
  confirm?: Confirm;
  /** Puts a tool's question to a person. */
  ask?: Ask;
  /** Receives warnings about broken tool files and settings with no effect. Default: they go to stderr. */
  notify?(line: string): void;
}

export interface Runtime extends AsyncDisposable {
  /** The tools that the policy does not deny. */
  list(options?: { feature?: string }): ToolInfo[];
  /** Never rejects: a failure is a result. */
  call<Data = unknown>(name: string, args?: unknown, options?: CallOptions): Promise<CallResult<Data>>;
  /** The tools of `list`, as the AI SDK's `tools` option takes them. Each runs through `call`. */
  aiTools(options?: { feature?: string }): Record<string, AiTool>;
  /** Adds one tool file, from anywhere. Rejects if it is not a valid tool, or its name is taken. */
  register(file: PathOrUrl): Promise<ToolInfo>;
  /** Cancels the calls under way and ends every process. `await using` does the same. */
  close(): Promise<void>;
}
