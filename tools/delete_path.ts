import { defineTool, pathArg, z } from "toolcrib";
import { pathSummaryFields, summarizePath } from "toolcrib/files";

export default defineTool({
  description: "Delete a file, or a folder with all in it. A symbolic link is deleted itself, not its target.",
  classification: "DESTRUCTIVE",
  category: "vault_operations",
  preview: true,
  inputSchema: z.strictObject({ path: pathArg().describe("The file or folder") }),
  outputSchema: z.object({ path: z.string(), ...pathSummaryFields() }),
  async execute({ path }, ctx) {
    const summary = await summarizePath(ctx.files, path, { followLink: false });
    await ctx.files.remove(path);
    return { path, ...summary };
  },
});
