import { defineTool, z } from "toolcrib";

export default defineTool({
  description:
    "Open a URL, a workspace file or folder, or an application on the user's desktop, for the user to see. " +
    "It returns no content, and never opens scripts or executables.",
  classification: "EXTERNAL",
  category: "web_operations",
  permissions: { host: ["open"] },
  inputSchema: z.strictObject({
    target: z.string().min(1).describe("A full URL, a workspace path, or an application's name"),
  }),
  outputSchema: z.object({ kind: z.enum(["url", "file", "folder", "application"]), target: z.string() }),
  execute: ({ target }, ctx) => ctx.open(target),
});
