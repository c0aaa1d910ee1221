import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { destination, FORMATS } from "./_document/destination.ts";
import { render } from "./_document/render.ts";

export default defineTool({
  description: "Make a new PDF, Word, PowerPoint or Markdown file from Markdown: headings, lists, tables, code, " +
    "quotes and links. In pptx each heading starts a slide. Images are not embedded. Never overwrites.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  alwaysAsk: true,
  inputSchema: z.strictObject({
    format: z.enum(FORMATS).describe("The kind of file"),
    title: z.string().max(300).describe("Plain text, shown at the top or on the title slide"),
    content: z.string().max(1_000_000).describe("The body, in Markdown"),
    path: pathArg().optional().describe("The new file, relative to the workspace. By default, named after the title"),
  }),
  outputSchema: z.object({
    path: z.string(),
    format: z.enum(FORMATS),
    bytes: z.number(),
    pages: z.number().optional().describe("The pages of a pdf, or the slides of a pptx"),
    missingGlyphs: z.array(z.string()).optional().describe("Characters that the PDF's fonts cannot draw"),
    warnings: z.array(z.string()).optional().describe("Where the document differs from the Markdown"),
  }),
  async execute({ format, title: given, content, path: wanted }, { files }) {
    const title = given.replace(/\s+/g, " ").trim();
    if (title === "") throw new ToolError("The title is blank. Give a few words.", "INVALID_INPUT");
    const path = await destination(files, format, title, wanted);
    const { bytes, warnings, ...facts } = await render(format, title, content);
    await files.write(path, bytes);
    return { path, format, bytes: bytes.length, ...facts, ...warnings.length > 0 && { warnings } };
  },
});
