import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Return text.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: () => "Done.",
});
