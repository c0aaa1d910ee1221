import { defineTool, pageOf, pagingArgs, pathArg, z } from "toolcrib";

export default defineTool({
  description: "List a folder's entries, by name.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    path: pathArg().default(".").describe("The folder"),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    path: z.string(),
    entries: z.array(z.object({ name: z.string(), type: z.string(), size: z.number().optional() })),
    total: z.number(),
    nextOffset: z.number().optional(),
  }),
  async execute({ path, ...paging }, ctx) {
    const { items, notice, ...counts } = pageOf(await ctx.files.list(path), paging);
    const entries = await Promise.all(items.map(async ({ name, type, path }) => {
      const size = type === "file" ? await ctx.files.stat(path).then(({ size }) => size, () => undefined) : undefined;
      return { name, type, size };
    }));
    return { success: true, data: { path, entries, ...counts }, notice };
  },
});
