import { defineTool, withContent, z } from "toolcrib";
import { RESOURCE } from "./_media.ts";

export default defineTool({
  description: "Return a resource.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: () => withContent(null, RESOURCE),
});
