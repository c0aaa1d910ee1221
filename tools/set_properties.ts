import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { changeNote, findNote, requireWholeNote, setProperties } from "toolcrib/notes";

/** Each change is checked by parsing the front matter again. */
const MOST_CHANGES = 200;

export default defineTool({
  description: "Set or remove a note's properties (front matter).",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    path: pathArg().describe("A note's path or name"),
    set: z.record(z.string(), z.unknown()).default({}).describe("Names and values"),
    remove: z.array(z.string()).default([]).describe("Names to remove"),
  }),
  outputSchema: z.object({ path: z.string(), changed: z.boolean() }),
  async execute({ path: name, set, remove }, { files }) {
    const count = Object.keys(set).length + remove.length;
    if (count > MOST_CHANGES) {
      throw new ToolError(`One call changes at most ${MOST_CHANGES} properties of a note, not ${count}.`, "LIMIT");
    }
    if (count === 0) {
      throw new ToolError('Give set, such as {"status": "done"}, or remove, such as ["status"].', "INVALID_INPUT");
    }
    requireWholeNote(name);
    const path = await findNote(files, name);
    return changeNote(files, path, (text) => setProperties(text, { set, remove }, path));
  },
});
