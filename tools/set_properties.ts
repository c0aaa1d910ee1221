import { defineTool, ToolError, z } from "toolcrib";
import { setProperties } from "toolcrib/notes";
import { changeNote, checkChangeCount, noteArg, notePath } from "./_notes/edit_target.ts";

export default defineTool({
  description: "Set or remove a note's properties (front matter), keeping all else as it is.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    path: noteArg(),
    set: z.record(z.string(), z.unknown()).default({}).describe("Names and their new values"),
    remove: z.array(z.string()).default([]).describe("Names to remove"),
  }),
  outputSchema: z.object({ path: z.string(), changed: z.boolean() }),
  async execute({ path: name, set, remove }, { files }) {
    const count = Object.keys(set).length + remove.length;
    checkChangeCount(count, "properties");
    if (count === 0) {
      throw new ToolError('Give set, such as {"status": "done"}, or remove, such as ["status"].', "INVALID_INPUT");
    }
    const path = await notePath(files, name);
    return changeNote(files, path, (text) => setProperties(text, { set, remove }, path));
  },
});
