/** `toolcrib/testing`: a tool behind the real gate and sandbox, in a temporary workspace. */
export { testTool } from "./test_tool.ts";
export type { TestOptions, ToolUnderTest } from "./tool_under_test.ts";
