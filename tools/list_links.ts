import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { findNote, Vault } from "toolcrib/notes";
import { joinNotices, Pager, PAGING } from "./_list_page.ts";
import { SKIPPED, skippedNotice } from "./_notes/link_skipped.ts";
import { LINK_ROW, type LinkRow, LinkSurvey } from "./_notes/link_survey.ts";

const DIRECTION = z.enum(["outgoing", "backlinks", "broken", "orphans"]);

export default defineTool({
  description: "List a note's outgoing links or backlinks, broken links (to files, headings or blocks), " +
    "or orphans: notes that no other file links to.",
  classification: "READ",
  category: "vault_operations",
  vault: true,
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    path: pathArg().optional().describe("A note's path or name, or a folder. Default: the whole vault"),
    direction: DIRECTION.optional().describe("Default: outgoing with a path, else broken"),
    ...PAGING,
  }),
  outputSchema: z.object({
    path: z.string(),
    direction: DIRECTION,
    links: z.array(LINK_ROW),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: SKIPPED,
    notice: z.string().optional(),
  }),
  async execute({ path: given = ".", direction = given === "." ? "broken" : "outgoing", ...paging }, ctx) {
    if (direction === "backlinks" && given === ".") {
      throw new ToolError("Backlinks need a path: the note, attachment or folder that is linked to.", "INVALID_INPUT");
    }
    const stat = await ctx.files.exists(given) ? await ctx.files.stat(given) : undefined;
    // Beside a folder of the same name, the note is nearly always what is meant.
    const isFolder = stat?.type === "directory" && (given === "." || !await ctx.files.exists(`${given}.md`));
    const path = isFolder ? stat.path : await findNote(ctx.files, given);
    const survey = new LinkSurvey(ctx, await Vault.open(ctx.files), path);
    const pager = new Pager<LinkRow>(paging);
    for await (const row of survey[direction]()) pager.add(() => row);
    const { items: links, notice, ...page } = pager.page();
    const { skipped } = survey;
    return { path, direction, links, ...page, skipped, notice: joinNotices(notice, skippedNotice(skipped)) };
  },
});
