import { defineTool, joinNotices, Pager, pagingArgs, pathArg, z } from "toolcrib";
import { FileWalker, includeIgnoredArg, nameFilter, outsideNotice } from "toolcrib/files";

export default defineTool({
  description: "Find files and folders by name, at any depth and in any letter case. To search text, use search_files.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    query: z.string().min(1).max(1000).describe('Part of a name, or a glob such as "*.md" or "src/**/*.ts"'),
    path: pathArg().default(".").describe("The folder to look in"),
    includeIgnored: includeIgnoredArg(),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    paths: z.array(z.string()).describe("A folder ends with /"),
    total: z.number(),
    nextOffset: z.number().optional(),
  }),
  async execute({ query, path, includeIgnored, ...paging }, ctx) {
    const matches = nameFilter(query, path, ctx.workspace);
    const pager = new Pager<string>(paging);
    const walker = new FileWalker(ctx.files, includeIgnored);
    await walker.each(path, (entry) => {
      if (matches(entry)) pager.add(() => entry.type === "directory" ? `${entry.path}/` : entry.path);
    });
    const { items, notice, ...counts } = pager.page();
    const outside = counts.total === 0 && outsideNotice(query, ctx.workspace);
    return { success: true, data: { paths: items, ...counts }, notice: joinNotices(outside, notice, walker.notice) };
  },
});
