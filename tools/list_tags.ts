import { defineTool, pagingArgs, skippedFiles, z } from "toolcrib";
import { listTags } from "toolcrib/search";

export default defineTool({
  description: "List tags with their counts: `notes` includes nested tags, `direct` does not.",
  classification: "READ",
  category: "read_only",
  vault: true,
  // Calls run one at a time, since each holds the index's lock.
  annotations: { stateful: true, idempotent: true },
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    under: z.string().max(1000).optional().describe("Only this tag and its children"),
    sort: z.enum(["name", "count"]).default("name").describe("The order"),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    tags: z.array(z.object({ tag: z.string(), notes: z.number(), direct: z.number() })),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: skippedFiles().optional(),
  }),
  async execute({ under, sort, ...paging }, ctx) {
    const { items: tags, total, nextOffset, skipped, notice } = await listTags(ctx, { under, sort }, paging);
    return { success: true, data: { tags, total, nextOffset, skipped }, notice };
  },
});
