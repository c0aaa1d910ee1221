import { defineTool, pathArg, z } from "toolcrib";
import { joinNotices, Pager, PAGING } from "./_list_page.ts";
import { queryTest } from "./_name_match.ts";
import { INCLUDE_IGNORED, Tree } from "./_tree.ts";

export default defineTool({
  description: "Find files and folders by name, at any depth and in any letter case. To search text, use search_files.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    query: z.string().min(1).max(1000).describe('Part of a name, or a glob such as "*.md" or "src/**/*.ts"'),
    path: pathArg().default(".").describe("The folder to look in"),
    includeIgnored: INCLUDE_IGNORED,
    ...PAGING,
  }),
  outputSchema: z.object({
    paths: z.array(z.string()).describe("A folder ends with /"),
    total: z.number(),
    nextOffset: z.number().optional(),
  }),
  async execute({ query, path, includeIgnored, ...paging }, ctx) {
    const matches = queryTest(query, path);
    const pager = new Pager<string>(paging);
    const tree = new Tree(ctx.files, includeIgnored);
    await tree.each(path, (entry) => {
      if (matches(entry)) pager.add(() => entry.type === "directory" ? `${entry.path}/` : entry.path);
    });
    const { items, notice, ...counts } = pager.page();
    return { success: true, data: { paths: items, ...counts }, notice: joinNotices(notice, tree.notice) };
  },
});
