/** toolcrib as a library. Tool files import `"toolcrib"`, which gives them the authoring half of this. */
export { createRuntime, type Runtime, type RuntimeOptions } from "./runtime/frontends/library/runtime.ts";
export type { Answer, ApprovalRequest, Ask, CallOptions, Confirm, Question } from "./runtime/calls/caller.ts";
export type { ToolInfo } from "./runtime/workspace/tool_list.ts";
export { defineTool, pathArg, ToolError, withContent, z } from "./runtime/sdk/mod.ts";
export type { CallResult, ErrorCode, ToolContext } from "./runtime/sdk/mod.ts";
