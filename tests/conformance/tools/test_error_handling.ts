import { defineTool, ToolError, z } from "toolcrib";

export default defineTool({
  description: "Fail.",
  classification: "READ",
  inputSchema: z.object({}),
  execute() {
    throw new ToolError("This tool intentionally returns an error for testing");
  },
});
