// Changing one note: with `preview`, the user approves the diff and can undo it.
import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { editBody, findNote, parseNote } from "toolcrib/notes";

export default defineTool({
  description: "Add a template to the end of a note, or start a note from it. Fills in {{title}}, {{date}} and values.",
  classification: "WRITE",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    template: pathArg().describe("The template's path or name"),
    path: pathArg().describe("The note's path, ending in .md"),
    values: z.record(z.string(), z.string()).default({}).describe("Text for each {{name}}"),
  }),
  outputSchema: z.object({ created: z.boolean(), unfilled: z.array(z.string()) }),
  async execute({ template, path, values }, { files }) {
    if (!path.endsWith(".md")) throw new ToolError(`Give the whole path, such as "${path}.md".`, "INVALID_INPUT");
    const title = path.replace(/^.*\/|\.md$/g, "");
    const known = new Map(Object.entries({ title, date: Temporal.Now.plainDateISO().toString(), ...values }));
    const unfilled = new Set<string>();
    const source = await files.readText(await findNote(files, template));
    const filled = source.replace(/\{\{\s*(\w+)\s*\}\}/g, (written, name) => {
      if (!known.has(name)) unfilled.add(name);
      return known.get(name) ?? written;
    });
    const created = !await files.exists(path);
    const old = created ? "" : await files.readText(path);
    // Front matter counts only at the top of a note, so one that has text gets the template's body alone.
    const content = filled.slice(parseNote(filled).bodyStart);
    await files.write(path, old === "" ? filled : editBody(old, { operation: "append", content }, path));
    return { created, unfilled: [...unfilled] };
  },
});
