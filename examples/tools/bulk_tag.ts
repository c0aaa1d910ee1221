// Building on another tool: `ctx.call` goes through the policy like any other call.
import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { Vault } from "toolcrib/notes";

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
  outputSchema: z.object({ matched: z.array(z.string()) }),
  async execute({ tags, folder, containing }, ctx) {
    const matched: string[] = [];
    for (const path of (await Vault.open(ctx.files)).notes) {
      if (folder !== "." && !path.startsWith(`${folder}/`)) continue;
      if ((await ctx.files.readText(path)).toLowerCase().includes(containing.toLowerCase())) matched.push(path);
    }
    if (matched.length === 0) return { matched };
    const result = await ctx.call("edit_tags", { paths: matched, add: tags });
    if (!result.success) throw new ToolError(result.error, result.code);
    return { matched };
  },
});
