import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Undo the latest change that a tool or a command made to files. Repeat to go further back. " +
    "It never overwrites later edits.",
  classification: "DESTRUCTIVE",
  category: "vault_operations",
  preview: true,
  permissions: { host: ["undo"] },
  inputSchema: z.strictObject({
    id: z.union([z.string(), z.int()]).optional().describe("A change's id, from the history. Default: the latest"),
  }),
  outputSchema: z.object({
    id: z.string(),
    tool: z.string(),
    time: z.string(),
    summary: z.string(),
    note: z.string().optional(),
  }),
  execute: ({ id }, ctx) => ctx.undo(id),
});
