import { defineTool, withContent, z } from "toolcrib";
import { AUDIO } from "./_media.ts";

export default defineTool({
  description: "Return a sound.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: () => withContent(null, AUDIO),
});
