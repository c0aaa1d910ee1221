import { defineTool, pathArg, z } from "toolcrib";
import { lostExtensionNotice, pathSummaryFields, summarizePath } from "toolcrib/files";

export default defineTool({
  description: "Move or rename a file or folder. Never overwrites. Missing folders are created.",
  classification: "DESTRUCTIVE",
  category: "vault_operations",
  preview: true,
  inputSchema: z.strictObject({
    from: pathArg().describe("The file or folder"),
    to: pathArg().describe("The new path, with the name"),
  }),
  outputSchema: z.object({ from: z.string(), to: z.string(), ...pathSummaryFields() }),
  async execute({ from, to }, ctx) {
    const summary = await summarizePath(ctx.files, from, { followLink: false });
    await ctx.files.move(from, to);
    return { success: true, data: { from, to, ...summary }, notice: lostExtensionNotice(summary.type, from, to) };
  },
});
