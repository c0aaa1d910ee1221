/** All that a tool file imports, as `"toolcrib"`. */
export * as z from "npm:zod@4.6.7";
export { defineTool, type ToolDefinition } from "./define_tool.ts";
export { pathArg } from "./path_arg.ts";
export { readBody } from "./read_body.ts";
export { runShell } from "./run_shell.ts";
export { withContent } from "./with_content.ts";
export type { ToolContext } from "./context.ts";
export type { FileEntry, Files, FileStat, WalkOptions } from "./files.ts";
export { pathGlob } from "../core/glob.ts";
export { type CallResult, type Content, type ErrorCode, ToolError } from "../core/result.ts";
