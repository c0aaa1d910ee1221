// Building on another tool: `ctx.call` goes through the policy like any other call.
import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { Vault } from "toolcrib/notes";
import { readableNotes } from "./_readable_notes.ts";

export default defineTool({
  description: "Add tags to every note in a folder that holds some text.",
  classification: "WRITE",
  vault: true,
  permissions: { call: ["edit_tags"] },
  inputSchema: z.strictObject({
    tags: z.array(z.string()).min(1).describe("The tags to add, without #"),
    folder: pathArg().default(".").describe("Default: the whole vault"),
    containing: z.string().default("").describe("Only notes with this text, in any case"),
  }),
  outputSchema: z.object({ matched: z.array(z.string()), skipped: z.array(z.string()) }),
  async execute({ tags, folder, containing }, ctx) {
    const notes = (await Vault.open(ctx.files)).notes.filter((path) => folder === "." || path.startsWith(`${folder}/`));
    const fold = (text: string) => text.normalize().toLowerCase();
    const matched: string[] = [], skipped: string[] = [];
    for await (const { path, text } of readableNotes(ctx.files, notes, skipped)) {
      if (fold(text).includes(fold(containing))) matched.push(path);
    }
    if (matched.length === 0) return { matched, skipped };
    const result = await ctx.call("edit_tags", { paths: matched, add: tags });
    if (!result.success) throw new ToolError(result.error, result.code);
    const untagged = z.object({ skipped: z.array(z.object({ path: z.string() })) }).parse(result.data).skipped;
    return { matched, skipped: [...skipped, ...untagged.map(({ path }) => path)] };
  },
});
