import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { changeNote, editBody, findNote, requireWholeNote, toggleTask } from "toolcrib/notes";

const place = {
  path: pathArg().describe("A note's path or name"),
  heading: z.string().optional().describe('The section; "A#B" is B under A'),
  expectedHash: z.string().optional().describe("From read_note: edit only if unchanged"),
};
const content = z.string().describe("Markdown, or the task's text");

export default defineTool({
  description: "Edit a note's body, a section with its subsections, or a task. " +
    "Front matter stays. Only delete removes the heading.",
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
    z.strictObject({
      ...place,
      operation: z.literal("toggle_task"),
      content: content.optional(),
      line: z.int().min(1).optional().describe("The task's line"),
    }),
  ]),
  outputSchema: z.object({
    path: z.string(),
    changed: z.boolean(),
    done: z.boolean().optional().describe("The task's new state"),
    hash: z.string().optional(),
  }),
  async execute(edit, { files }) {
    requireWholeNote(edit.path);
    const path = await findNote(files, edit.path);
    if (edit.expectedHash !== undefined && await files.hash(path) !== edit.expectedHash.toLowerCase()) {
      throw new ToolError(`${path} was not changed: its hash is not expectedHash. Read it again.`, "CONFLICT");
    }
    let done: boolean | undefined;
    const { changed } = await changeNote(files, path, (text) => {
      if (edit.operation !== "toggle_task") return editBody(text, edit, path);
      const toggled = toggleTask(text, edit, path);
      done = toggled.done;
      return toggled.text;
    });
    const mayShow = (await files.readable([path])).length > 0;
    return mayShow ? { path, changed, done, hash: await files.hash(path) } : { path, changed };
  },
});
