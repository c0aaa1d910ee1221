import { defineTool, withContent, z } from "toolcrib";
import { IMAGE, RESOURCE } from "./_media.ts";

export default defineTool({
  description: "Return text, an image and a resource.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: () => withContent("Multiple content types test:", IMAGE, RESOURCE),
});
