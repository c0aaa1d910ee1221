import { defineTool, pagingArgs, skippedFiles, z } from "toolcrib";
import { searchNotes } from "toolcrib/search";

const MOST_NOTES = 100;

export default defineTool({
  description: "Search notes by text, title and aliases. Gives the best first, with snippets and line numbers.",
  classification: "READ",
  category: "read_only",
  vault: true,
  // Calls run one at a time, since each holds the index's lock.
  annotations: { stateful: true, idempotent: true },
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    query: z.string().min(1).max(1000).describe(
      'As in Obsidian: words "a phrase" OR -not (group) /regex/ tag: path: file: line: section: task-todo: [property:value] [due:<2030-01-31]. Also modified:>=today-7, and * for all',
    ),
    sort: z.string().min(1).max(200).optional().describe(
      'modified, created, name or a property; may end in " asc" or " desc"',
    ),
    properties: z.array(z.string()).optional().describe("Those to give for each note"),
    offset: pagingArgs().offset,
    limit: z.int().min(1).default(10).describe("The most notes to give"),
  }),
  outputSchema: z.object({
    notes: z.array(z.object({
      path: z.string(),
      snippets: z.array(z.object({ line: z.number(), text: z.string() })),
      properties: z.looseObject({}).optional(),
      modified: z.string().optional(),
      created: z.string().optional(),
    })),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: skippedFiles().optional(),
  }),
  async execute({ query, sort, properties, offset, limit }, ctx) {
    const paging = { offset, limit: Math.min(limit, MOST_NOTES) };
    const { items: notes, total, nextOffset, skipped, notice } = await searchNotes(ctx, query, paging, {
      sort,
      properties,
    });
    return { success: true, data: { notes, total, nextOffset, skipped }, notice };
  },
});
