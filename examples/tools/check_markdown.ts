// Checks on the parsed note, so that a `#` in a code block is never taken for a heading.
import { defineTool, pathArg, z } from "toolcrib";
import { findNote, parseNote } from "toolcrib/notes";

export default defineTool({
  description: "Check a note for invalid front matter, skipped or repeated headings, and a missing final line end.",
  classification: "READ",
  vault: true,
  inputSchema: z.strictObject({ path: pathArg().describe("The note's path or name") }),
  outputSchema: z.object({ problems: z.array(z.object({ line: z.number(), message: z.string() })) }),
  async execute({ path }, { files }) {
    const text = await files.readText(await findNote(files, path));
    const { headings, propertiesError } = parseNote(text);
    const problems = propertiesError ? [propertiesError] : [];
    const firstLines = new Map<string, number>();
    for (const [index, { level, line, text: title }] of headings.entries()) {
      const above = headings[index - 1]?.level ?? level;
      if (level > above + 1) {
        problems.push({ line, message: `A level ${level} heading follows one of level ${above}.` });
      }
      const first = firstLines.get(title);
      if (first) problems.push({ line, message: `The heading repeats that of line ${first}.` });
      else firstLines.set(title, line);
    }
    if (/[^\r\n]$/.test(text)) problems.push({ line: text.split("\n").length, message: "The last line has no end." });
    return { problems };
  },
});
