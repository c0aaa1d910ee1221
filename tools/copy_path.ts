import { defineTool, pathArg, z } from "toolcrib";
import { EXTENT, extentOf } from "./_extent.ts";
import { lostExtension } from "./_lost_extension.ts";

export default defineTool({
  description: "Copy a file, or a folder with all in it. Never overwrites. Missing folders are created.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  inputSchema: z.strictObject({
    from: pathArg().describe("The file or folder, relative to the workspace"),
    to: pathArg().describe("The whole new path, with the name. It must not exist"),
  }),
  outputSchema: z.object({ from: z.string(), to: z.string(), ...EXTENT }),
  async execute({ from, to }, ctx) {
    const extent = await extentOf(ctx.files, from);
    await ctx.files.copy(from, to);
    return { success: true, data: { from, to, ...extent }, notice: lostExtension(extent.type, from, to) };
  },
});
