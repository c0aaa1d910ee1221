import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Take an argument that clients repeat in a header.",
  classification: "READ",
  inputSchema: z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) }),
  execute: ({ region }) => region,
});
