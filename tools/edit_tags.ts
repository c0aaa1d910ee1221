import { defineTool, pathArg, type SkippedFile, skippedFiles, ToolError, z } from "toolcrib";
import { changeNote, editTags, findNotes, requireWholeNote, tagName } from "toolcrib/notes";

/** Each added tag is checked by parsing the front matter again. */
const MOST_ADDED = 200;

export default defineTool({
  description: "Add tags to notes' front matter, or remove them from front matter and text.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    paths: z.array(pathArg().describe("A path or name")).min(1).describe("The notes"),
    add: z.array(z.string()).default([]).describe("Tags to add"),
    remove: z.array(z.string()).default([]).describe("Tags to remove"),
  }),
  outputSchema: z.object({ changed: z.array(z.string()), skipped: skippedFiles() }),
  async execute({ paths, add, remove }, ctx) {
    if (add.length + remove.length === 0) throw new ToolError("Give tags to add or to remove.", "INVALID_INPUT");
    if (add.length > MOST_ADDED) {
      throw new ToolError(`One call changes at most ${MOST_ADDED} tags of a note, not ${add.length}.`, "LIMIT");
    }
    const tags = { add: add.map(tagName), remove: remove.map(tagName) };
    const changed: string[] = [], skipped: SkippedFile[] = [];
    // Runs one step for a note, and notes why it failed. If every note fails, so does the call.
    const attempt = async (name: string, step: () => unknown) => {
      try {
        await step();
      } catch (error) {
        if (!isFaultyNote(error)) throw error;
        skipped.push({ path: name, reason: error.message });
        if (skipped.length === paths.length) throw error;
      }
    };
    const names: string[] = [];
    for (const name of paths) {
      await attempt(name, () => {
        requireWholeNote(name);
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

/** Whether one note is at fault: it cannot be decoded, is too large, or has invalid front matter. */
function isFaultyNote(error: unknown): error is ToolError {
  return error instanceof ToolError && (error.code === "INVALID_INPUT" || error.code === "LIMIT");
}
