import { defineTool, ToolError, z } from "toolcrib";
import { editTags, tagName } from "toolcrib/notes";
import { skip, SKIPPED, type Skipped } from "./_notes/edit_skipped.ts";
import { changeNote, noteArg } from "./_notes/edit_target.ts";

export default defineTool({
  description: "Add tags to notes' front matter, or remove them from front matter and text.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    paths: z.array(noteArg()).min(1).describe("The notes"),
    add: z.array(z.string()).default([]).describe("Tags to add"),
    remove: z.array(z.string()).default([]).describe("Tags to remove"),
  }),
  outputSchema: z.object({ changed: z.array(z.string()), skipped: SKIPPED }),
  async execute({ paths, add, remove }, ctx) {
    if (add.length + remove.length === 0) throw new ToolError("Give tags to add or to remove.", "INVALID_INPUT");
    const tags = { add: add.map(tagName), remove: remove.map(tagName) };
    const changed: string[] = [], skipped: Skipped = [];
    for (const name of paths) {
      try {
        const result = await changeNote(ctx.files, name, (text, path) => editTags(text, tags, path));
        if (result.changed) changed.push(result.path);
      } catch (error) {
        skip(skipped, name, error);
        if (skipped.length === paths.length) throw error;
      }
    }
    return { changed, skipped };
  },
});
