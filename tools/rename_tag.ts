import { defineTool, type SkippedFile, skippedFiles, ToolError, z } from "toolcrib";
import { foldTag, renameTag, tagName, Vault } from "toolcrib/notes";

const LEFT_OUT = "The result leaves out the files that the policy does not let you read.";

export default defineTool({
  description: "Rename a tag in every note. Nested tags follow.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({ from: z.string().describe("The tag"), to: z.string().describe("Its new name") }),
  outputSchema: z.object({ replacements: z.number(), changed: z.array(z.string()), skipped: skippedFiles() }),
  async execute(args, ctx) {
    const [from, to] = [tagName(args.from), tagName(args.to)];
    const { notes } = await Vault.open(ctx.files);
    const renamed: { path: string; count: number }[] = [];
    const skipped: SkippedFile[] = [];
    for (const [done, path] of notes.entries()) {
      if (done % 500 === 0) ctx.progress(done, notes.length);
      try {
        const before = await ctx.files.readText(path);
        if (!mayHold(before, foldTag(from))) continue;
        const { text, count } = renameTag(before, from, to, path);
        if (count === 0) continue;
        await ctx.files.write(path, text);
        renamed.push({ path, count });
      } catch (error) {
        // A note that cannot be decoded, is too large or has invalid front matter does not stop the others.
        if (!(error instanceof ToolError && ["INVALID_INPUT", "LIMIT"].includes(error.code))) throw error;
        skipped.push({ path, reason: error.message });
      }
    }
    const reported = [...renamed, ...skipped].map(({ path }) => path);
    const readable = new Set(await ctx.files.readable(reported));
    const isShown = ({ path }: { path: string }) => readable.has(path);
    const shown = renamed.filter(isShown);
    const data = {
      replacements: shown.reduce((sum, { count }) => sum + count, 0),
      changed: shown.map(({ path }) => path),
      skipped: skipped.filter(isShown),
    };
    if (readable.size < reported.length) return { success: true, data, notice: LEFT_OUT };
    const notice = renamed.length === 0 ? `Nothing was renamed. list_tags shows the vault's tags.` : undefined;
    return { success: true, data, notice };
  },
});

/** Spares most notes a parse, even if the tag is a common word: a bare name counts only in front matter. */
function mayHold(text: string, foldedTag: string): boolean {
  const folded = foldTag(text);
  if (folded.includes(`#${foldedTag}`)) return true;
  return folded.startsWith("---") && folded.slice(0, folded.search(/[\r\n]---[ \t]*$/m)).includes(foldedTag);
}
