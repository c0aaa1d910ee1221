import { defineTool, pathArg, z } from "toolcrib";
import { changeNote, editBody, findNote, requireWholeNote } from "toolcrib/notes";

const place = {
  path: pathArg().describe("The note's path, or its name as in a link"),
  heading: z.string().optional().describe('The section; "A#B" is B under A. Without it, the whole body'),
};
const content = z.string().describe("Markdown");

export default defineTool({
  description: "Append to, prepend to, replace or delete a note's body or one section with its subsections. " +
    "Front matter stays. Only delete removes the heading itself.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  // toolcrib-lint-ignore unportable_schema: clients are sent the union merged into one object.
  inputSchema: z.discriminatedUnion("operation", [
    z.strictObject({ ...place, operation: z.literal("append"), content }),
    z.strictObject({ ...place, operation: z.literal("prepend"), content }),
    z.strictObject({ ...place, operation: z.literal("replace"), content }),
    z.strictObject({ ...place, operation: z.literal("delete") }),
  ]),
  outputSchema: z.object({ path: z.string(), changed: z.boolean() }),
  async execute(edit, { files }) {
    requireWholeNote(edit.path);
    const path = await findNote(files, edit.path);
    return changeNote(files, path, (text) => editBody(text, edit, path));
  },
});
