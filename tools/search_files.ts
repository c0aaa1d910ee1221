import { defineTool, joinNotices, Pager, pagingArgs, pathArg, z } from "toolcrib";
import {
  createLineSearch,
  FileWalker,
  globFilter,
  includeIgnoredArg,
  type LineMatch,
  outsideNotice,
} from "toolcrib/files";

const FILES_PER_REPORT = 10_000;

export default defineTool({
  description: "Search the text of files, and get the matching lines with totals. To search names, use find_files.",
  classification: "READ",
  category: "read_only",
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    query: z.string().min(1).max(1000).describe("The text to find within a line"),
    path: pathArg().default(".").describe("The folder or file to search"),
    caseSensitive: z.boolean().default(false).describe("Tell A from a"),
    regex: z.boolean().default(false).describe("The query is a JavaScript regular expression"),
    glob: z.string().min(1).max(1000).optional().describe('Only files that match, such as "*.md" or "src/**/*.ts"'),
    context: z.int().min(0).max(10).default(0).describe("Lines to give before and after each match"),
    includeIgnored: includeIgnoredArg(),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    matches: z.array(z.object({
      path: z.string(),
      line: z.number(),
      text: z.string(),
      before: z.array(z.string()).optional(),
      after: z.array(z.string()).optional(),
    })),
    totalMatches: z.number(),
    totalFiles: z.number(),
    searchedFiles: z.number(),
    nextOffset: z.number().optional(),
  }),
  async execute({ query, path, caseSensitive, regex, glob, context, includeIgnored, ...paging }, ctx) {
    const pager = new Pager<LineMatch>(paging);
    const search = await createLineSearch(ctx.files, { query, regex, caseSensitive, context }, pager);
    const walker = new FileWalker(ctx.files, includeIgnored);
    let searchedFiles = 0;
    await walker.eachText(path, glob ? globFilter(glob, path, ctx.workspace) : () => true, async (file, pieces) => {
      await search.add(file, pieces);
      if (++searchedFiles % FILES_PER_REPORT === 0) ctx.progress(searchedFiles, undefined, "Searching files");
    });
    const totalFiles = search.end();
    const { items, total, nextOffset, notice } = pager.page();
    const data = { matches: items, totalMatches: total, totalFiles, searchedFiles, nextOffset };
    const outside = searchedFiles === 0 && glob && outsideNotice(glob, ctx.workspace);
    return { success: true, data, notice: joinNotices(outside, notice, walker.notice) };
  },
});
