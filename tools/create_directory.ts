import { defineTool, pathArg, z } from "toolcrib";

export default defineTool({
  description: "Create a folder, and any missing above it. It may exist.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  annotations: { idempotent: true },
  inputSchema: z.strictObject({ path: pathArg().describe("The folder") }),
  outputSchema: z.object({ path: z.string(), created: z.boolean() }),
  async execute({ path }, ctx) {
    const created = !await ctx.files.exists(path);
    await ctx.files.mkdir(path);
    return { path, created };
  },
});
