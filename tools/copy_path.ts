import { defineTool, pathArg, z } from "toolcrib";
import { lostExtensionNotice, pathSummaryFields, summarizePath } from "toolcrib/files";

export default defineTool({
  description: "Copy a file, or a folder with all in it. Never overwrites. Missing folders are created.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  inputSchema: z.strictObject({
    from: pathArg().describe("The file or folder"),
    to: pathArg().describe("The new path, with the name"),
  }),
  outputSchema: z.object({ from: z.string(), to: z.string(), ...pathSummaryFields() }),
  async execute({ from, to }, ctx) {
    const summary = await summarizePath(ctx.files, from);
    await ctx.files.copy(from, to);
    return { success: true, data: { from, to, ...summary }, notice: lostExtensionNotice(summary.type, from, to) };
  },
});
