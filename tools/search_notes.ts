import { defineTool, ToolError, z } from "toolcrib";
import { joinNotices, pageFrom, PAGING } from "./_list_page.ts";
import { askIndex, SKIPPED } from "./_search/note_index.ts";
import { parseQuery } from "./_search/query.ts";
import { snippetsOf } from "./_search/snippets.ts";
import { findNotes, TEXT_INDEX } from "./_search/text_index.ts";

const MOST_NOTES = 100;

export default defineTool({
  description: "Search notes by text, title and aliases. Gives the best first, with snippets and line numbers.",
  classification: "READ",
  category: "read_only",
  vault: true,
  // A call holds the index's lock while it awaits, so a second in the same process would wait for ever.
  annotations: { stateful: true, idempotent: true },
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    query: z.string().min(1).max(1000).describe(
      'All must match: words in any order, "a phrase", tag:name, path:text, [property], [property:value]. -term excludes',
    ),
    offset: PAGING.offset,
    limit: z.int().min(1).default(10).describe("The most notes to give"),
  }),
  outputSchema: z.object({
    notes: z.array(z.object({ path: z.string(), snippets: z.array(z.object({ line: z.number(), text: z.string() })) })),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: SKIPPED,
  }),
  async execute({ query, offset, limit }, ctx) {
    const terms = parseQuery(query);
    if (terms.length === 0) {
      const message = `${JSON.stringify(query)} has no word or filter. To find punctuation, use search_files.`;
      throw new ToolError(message, "INVALID_INPUT");
    }
    const paging = { offset, limit: Math.min(limit, MOST_NOTES) };
    const { found, skipped, notice } = await askIndex(ctx, TEXT_INDEX, (db) => findNotes(db, terms, paging));
    const notes = [];
    for (const path of found.paths) {
      // A note that goes during the call must not fail it.
      notes.push({ path, snippets: snippetsOf(await ctx.files.readText(path).catch(() => ""), terms) });
    }
    const page = pageFrom(notes, offset, found.total);
    const data = { notes: page.items, total: page.total, nextOffset: page.nextOffset, skipped };
    return { success: true, data, notice: joinNotices(page.notice, notice) };
  },
});
