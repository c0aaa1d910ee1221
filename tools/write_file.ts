import { defineTool, pathArg, z } from "toolcrib";

export default defineTool({
  description: "Create a text file, or replace all of one. Missing folders are created.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  annotations: { idempotent: true },
  inputSchema: z.strictObject({
    path: pathArg().describe("The file, relative to the workspace"),
    content: z.string().describe("The whole text of the file"),
  }),
  outputSchema: z.object({ path: z.string(), created: z.boolean(), bytes: z.number() }),
  async execute({ path, content }, ctx) {
    const created = !await ctx.files.exists(path);
    await ctx.files.write(path, content);
    return { path, created, bytes: (await ctx.files.stat(path)).size };
  },
});
