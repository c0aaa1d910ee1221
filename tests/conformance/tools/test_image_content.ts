import { defineTool, withContent, z } from "toolcrib";
import { IMAGE } from "./_media.ts";

export default defineTool({
  description: "Return an image.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: () => withContent(null, IMAGE),
});
