import { defineTool, ToolError, z } from "toolcrib";
import { editTags, findNotes, tagName } from "toolcrib/notes";
import { skip, SKIPPED, type Skipped } from "./_notes/edit_skipped.ts";
import { changeNote, checkChangeCount, checkWholeNote, noteArg } from "./_notes/edit_target.ts";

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
    checkChangeCount(add.length, "tags");
    const tags = { add: add.map(tagName), remove: remove.map(tagName) };
    const changed: string[] = [], skipped: Skipped = [];
    // Runs one step for a note, and notes why it failed. If every note fails, so does the call.
    const attempt = async (name: string, step: () => unknown) => {
      try {
        await step();
      } catch (error) {
        skip(skipped, name, error);
        if (skipped.length === paths.length) throw error;
      }
    };
    const names: string[] = [];
    for (const name of paths) {
      await attempt(name, () => {
        checkWholeNote(name);
        names.push(name);
      });
    }
    const found = await findNotes(ctx.files, names);
    for (const [index, path] of found.entries()) {
      await attempt(names[index], async () => {
        const result = await changeNote(ctx.files, path, (text) => editTags(text, tags, path));
        if (result.changed) changed.push(path);
      });
    }
    if (skipped.length === 0) return { changed, skipped };
    // A reason can quote the note's front matter.
    const readable = new Set(await ctx.files.readable(found));
    const hidden = new Set(names.filter((_, index) => !readable.has(found[index])));
    for (const row of skipped) if (hidden.has(row.path)) row.reason = "It is not a note whose tags can be edited.";
    return { changed, skipped };
  },
});
