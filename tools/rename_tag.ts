import { defineTool, joinNotices, type SkippedFile, skippedFiles, ToolError, z } from "toolcrib";
import { foldTag, renameTag, renameTagInQueries, tagName, Vault } from "toolcrib/notes";

const NOTHING = "Nothing was renamed. list_tags shows the vault's tags.";
const LEFT_OUT = "The result leaves out the files that the policy does not let you read.";

const UNFIXED = z.object({ path: z.string(), line: z.number(), text: z.string(), problem: z.string() });

export default defineTool({
  description: "Rename a tag in all notes and bases. Nested tags follow.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({ from: z.string().describe("The tag"), to: z.string().describe("Its new name") }),
  outputSchema: z.object({
    replacements: z.number(),
    changed: z.array(z.string()),
    unfixed: z.array(UNFIXED).optional(),
    skipped: skippedFiles(),
  }),
  async execute(args, ctx) {
    const [from, to] = [tagName(args.from), tagName(args.to)];
    const sources = (await Vault.open(ctx.files)).files.filter((path) => /\.(md|base)$/i.test(path));
    const queries: z.infer<typeof UNFIXED>[] = [];
    const renamed: { path: string; count: number }[] = [];
    const skipped: SkippedFile[] = [];
    for (const [done, path] of sources.entries()) {
      if (done % 500 === 0) ctx.progress(done, sources.length);
      try {
        const before = await ctx.files.readText(path);
        const folded = foldTag(before);
        if (!folded.includes(foldTag(from))) continue;
        const isTagged = /\.md$/i.test(path) && mayHold(folded, foldTag(from));
        const inTags = isTagged ? renameTag(before, from, to, path) : { text: before, count: 0 };
        const inQueries = renameTagInQueries(inTags.text, from, to, path);
        for (const row of inQueries.unfixed) queries.push({ path, ...row });
        const count = inTags.count + inQueries.count;
        if (count === 0) continue;
        await ctx.files.write(path, inQueries.text);
        renamed.push({ path, count });
      } catch (error) {
        // A note that cannot be decoded, is too large or has invalid front matter does not stop the others.
        if (!(error instanceof ToolError && ["INVALID_INPUT", "LIMIT"].includes(error.code))) throw error;
        skipped.push({ path, reason: error.message });
      }
    }
    const reported = [...new Set([...renamed, ...queries, ...skipped].map(({ path }) => path))];
    const readable = new Set(await ctx.files.readable(reported));
    const isShown = ({ path }: { path: string }) => readable.has(path);
    const shown = renamed.filter(isShown);
    const unfixed = queries.filter(isShown);
    const data = {
      replacements: shown.reduce((sum, { count }) => sum + count, 0),
      changed: shown.map(({ path }) => path),
      unfixed: unfixed.length > 0 ? unfixed : undefined,
      skipped: skipped.filter(isShown),
    };
    const notice = joinNotices(
      unfixed.length > 0 && "The queries in `unfixed` may still use the old tag. Edit them yourself.",
      readable.size < reported.length ? LEFT_OUT : renamed.length === 0 && NOTHING,
    );
    return { success: true, data, notice };
  },
});

/** Spares most notes a parse, even if the tag is a common word: a bare name counts only in front matter. */
function mayHold(folded: string, foldedTag: string): boolean {
  if (folded.includes(`#${foldedTag}`)) return true;
  return folded.startsWith("---") && folded.slice(0, folded.search(/[\r\n]---[ \t]*$/m)).includes(foldedTag);
}
