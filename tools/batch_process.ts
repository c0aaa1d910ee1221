import { defineTool, z } from "toolcrib";
import { countWords } from "./_count_words.ts";
import { eachHeader } from "./_headers.ts";
import { eachLine, excerpt } from "./_line_blocks.ts";
import { joinNotices, Pager, PAGING } from "./_list_page.ts";
import { globTest } from "./_name_match.ts";
import { INCLUDE_IGNORED, Tree } from "./_tree.ts";

const TODO = /\b(TODO|FIXME)\b|^[\s>]*([-*+]|\d+[.)]) \[ \]/;

const Result = z.object({
  path: z.string(),
  words: z.number().optional(),
  line: z.number().optional(),
  level: z.number().optional(),
  text: z.string().optional(),
});

export default defineTool({
  description: "For all files that match a glob: count words, find TODOs and open tasks, or list Markdown headers.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    pattern: z.string().min(1).max(1000).describe('A glob such as "*.md" (at any depth) or "notes/**/*.md"'),
    operation: z.enum(["count_words", "find_todos", "list_headers"]).describe("What to do with each file"),
    includeIgnored: INCLUDE_IGNORED,
    ...PAGING,
  }),
  outputSchema: z.object({
    results: z.array(Result),
    total: z.number(),
    files: z.number(),
    totalWords: z.number().optional(),
    nextOffset: z.number().optional(),
  }),
  async execute({ pattern, operation, includeIgnored, ...paging }, ctx) {
    const pager = new Pager<z.infer<typeof Result>>(paging);
    const tree = new Tree(ctx.files, includeIgnored);
    let files = 0, totalWords = 0;
    await tree.eachText(".", globTest(pattern), async (path, pieces) => {
      if (operation === "count_words") {
        const words = await countWords(pieces);
        totalWords += words;
        pager.add(() => ({ path, words }));
      } else if (operation === "find_todos") {
        await eachLine(pieces, (text, line) => {
          const column = text.search(TODO);
          if (column >= 0) pager.add(() => ({ path, line, text: excerpt(text, column).trim() }));
        });
      } else await eachHeader(pieces, (header) => pager.add(() => ({ path, ...header })));
      files++;
    });
    const { items, notice, ...counts } = pager.page();
    const data = { results: items, ...counts, files, ...operation === "count_words" && { totalWords } };
    const none = files > 0
      ? ""
      : `No text file matches ${JSON.stringify(pattern)}. Give a glob such as "notes/**/*.md".`;
    return { success: true, data, notice: joinNotices(none, notice, tree.notice) };
  },
});
