/** toolcrib as a library. Tool files import `"toolcrib"`, which gives them the authoring half of this. */
import "./runtime/frontends/library/require_deno.ts";

export { createRuntime } from "./runtime/frontends/library/runtime.ts";
export type * from "./runtime/frontends/library/types.ts";
export { defineTool, pathArg, ToolError, withContent, z } from "./runtime/sdk/mod.ts";
export type { CallResult, ErrorCode, ToolContext } from "./runtime/sdk/mod.ts";
