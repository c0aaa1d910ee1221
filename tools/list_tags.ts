import { defineTool, z } from "toolcrib";
import { joinNotices, pageOf, PAGING } from "./_list_page.ts";
import { askIndex, SKIPPED } from "./_search/note_index.ts";
import { countTags, DEEPEST_PARENT, TAG_INDEX } from "./_search/tag_index.ts";

export default defineTool({
  description:
    "List the vault's tags, with how many notes have each: `notes` counts nested tags too, `direct` does not.",
  classification: "READ",
  category: "read_only",
  vault: true,
  // A call holds the index's lock while it awaits, so a second in the same process would wait for ever.
  annotations: { stateful: true, idempotent: true },
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    under: z.string().max(1000).optional().describe("Only this tag and those nested in it"),
    sort: z.enum(["name", "count"]).default("name").describe("The order"),
    ...PAGING,
  }),
  outputSchema: z.object({
    tags: z.array(z.object({ tag: z.string(), notes: z.number(), direct: z.number() })),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: SKIPPED,
  }),
  async execute({ under, sort, ...paging }, ctx) {
    const { found, skipped, notice } = await askIndex(ctx, TAG_INDEX, (db) => countTags(db, sort, under));
    const page = pageOf(found, paging);
    const data = { tags: page.items, total: page.total, nextOffset: page.nextOffset, skipped };
    const isAnyTooDeep = page.items.some(({ tag }) => tag.split("/").length > DEEPEST_PARENT + 1);
    const tooDeep = isAnyTooDeep ? `A tag's parents are listed only to a depth of ${DEEPEST_PARENT}.` : undefined;
    return { success: true, data, notice: joinNotices(page.notice, notice, tooDeep) };
  },
});
