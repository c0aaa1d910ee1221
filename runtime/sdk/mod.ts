// The module that a tool file imports as "toolcrib".
export { pathGlob } from "../core/glob.ts";
export { type CallResult, type Content, type ErrorCode, ToolError } from "../core/result.ts";
export type { FileEntry, Files, FileStat, ToolContext, WalkOptions } from "./context.ts";
export { defineTool, pathArg, type ToolDefinition, withContent, z } from "./define_tool.ts";
export { joinNotices, pageOf, Pager, pagingArgs, type SkippedFile, skippedFiles } from "./lists.ts";
export { readBody } from "./read_body.ts";
export { runShell } from "./run_shell.ts";
