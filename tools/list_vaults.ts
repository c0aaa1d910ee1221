import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "List the vaults.",
  classification: "READ",
  category: "read_only",
  vault: true,
  permissions: { host: ["vaults"] },
  inputSchema: z.strictObject({}),
  outputSchema: z.object({
    totalVaults: z.number(),
    vaults: z.array(z.object({ name: z.string(), path: z.string(), isAccessible: z.boolean() })),
  }),
  async execute(_, ctx) {
    const vaults = await ctx.vaults();
    return { totalVaults: vaults.length, vaults };
  },
});
