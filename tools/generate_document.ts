import { posix } from "node:path";
import { defineTool, type Files, pathArg, ToolError, z } from "toolcrib";
import { type DocumentFormat, renderDocument } from "toolcrib/documents";

const FORMATS = ["pdf", "docx", "pptx", "md"] as const;

/** At four bytes each, these leave room for a number and an extension in a 255-byte name. */
const NAME_CHARACTERS = 56;

const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/i;

export default defineTool({
  description: "Make a new PDF, Word, PowerPoint or Markdown file from Markdown: headings, lists, tables, code, " +
    "quotes, links and workspace images. In pptx each heading starts a slide. Never overwrites.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  alwaysAsk: true,
  permissions: { fonts: true },
  // Each photo is decoded whole before it is scaled.
  limits: { memoryMb: 1024, timeoutMs: 120_000 },
  inputSchema: z.strictObject({
    format: z.enum(FORMATS).describe("The kind of file"),
    title: z.string().max(300).describe("Plain text, shown at the top or on the title slide"),
    content: z.string().max(1_000_000).describe("The body, in Markdown"),
    path: pathArg().optional().describe("The new file. By default, named after the title"),
  }),
  outputSchema: z.object({
    path: z.string(),
    format: z.enum(FORMATS),
    bytes: z.number(),
    pages: z.number().optional().describe("The pages of a pdf, or the slides of a pptx"),
    missingGlyphs: z.array(z.string()).optional().describe("Characters that no font has"),
    warnings: z.array(z.string()).optional().describe("Where the document differs from the Markdown"),
  }),
  async execute({ format, title: given, content, path: wanted }, { files, config, fontFolders }) {
    const title = given.replace(/\s+/g, " ").trim();
    if (title === "") throw new ToolError("The title is blank. Give a few words.", "INVALID_INPUT");
    const path = await destination(files, format, title, wanted);
    const { data: fonts, error } = z.array(z.string()).optional().safeParse(config.fonts);
    if (error) throw new ToolError("The policy's config.generate_document.fonts must be a list of font files.");
    const options = { files, path, fonts, fontFolders };
    const { bytes, warnings, ...facts } = await renderDocument(format, title, content, options);
    await files.write(path, bytes);
    return { path, format, bytes: bytes.length, ...facts, ...warnings.length > 0 && { warnings } };
  },
});

/** A path that is free, and ends in the format's extension. */
async function destination(files: Files, format: DocumentFormat, title: string, wanted?: string): Promise<string> {
  if (wanted === undefined) {
    const name = nameFrom(title);
    for (let n = 1;; n++) {
      const path = `${name}${n === 1 ? "" : `-${n}`}.${format}`;
      if (!await files.exists(path)) return path;
    }
  }
  if (await files.exists(wanted) && (await files.stat(wanted)).type === "directory") {
    const example = JSON.stringify(posix.join(wanted, `${nameFrom(title)}.${format}`));
    throw new ToolError(`${JSON.stringify(wanted)} is a folder. Name the file too, as in ${example}.`, "CONFLICT");
  }
  const path = withExtension(wanted, format);
  if (!await files.exists(path)) return path;
  const advice = "Give another path, or none to have a free name picked";
  throw new ToolError(`Nothing was written: ${JSON.stringify(path)} already exists. ${advice}.`, "CONFLICT");
}

function withExtension(path: string, format: DocumentFormat): string {
  // The "2" of "plan-v1.2" is no extension.
  const extension = /\.([a-z][a-z\d]{0,7})$/i.exec(path)?.[1];
  if (extension === undefined) return `${path}.${format}`;
  if (extension.toLowerCase() === format) return path;
  const problem = `${JSON.stringify(path)} ends in .${extension}, but the format is ${format}`;
  throw new ToolError(`${problem}. End the path in .${format}, or change the format.`, "INVALID_INPUT");
}

function nameFrom(title: string): string {
  const words = title.normalize("NFC").match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["document"];
  const name = [...words.join("-")].slice(0, NAME_CHARACTERS).join("").replace(/-$/, "");
  return WINDOWS_DEVICE.test(name) ? `${name}-document` : name;
}
