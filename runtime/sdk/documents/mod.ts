// "toolcrib/documents": makes PDF, Word and PowerPoint files from Markdown.
import { posix } from "node:path";
import { type ToolContext, ToolError } from "toolcrib";

/** The kinds of file that `renderDocument` makes. Each is also the file's extension. */
export type DocumentFormat = "pdf" | "docx" | "pptx" | "md";

interface RenderedDocument {
  bytes: Uint8Array;
  /** The pages of a pdf, or the slides of a pptx. */
  pages?: number;
  /** Characters that the PDF's fonts cannot draw. */
  missingGlyphs?: string[];
  /** Where the document differs from the Markdown. */
  warnings: string[];
}

interface RenderOptions {
  /** The workspace, from which images and `fonts` are read. Without it, an image is shown as its description. */
  files?: ToolContext["files"];
  /** Where the document will be, since its images are looked for beside it. */
  path?: string;
  /** Font files in the workspace, which a PDF prefers to the system's. */
  fonts?: readonly string[];
  /** Where a PDF looks for the characters that its own fonts lack: `ctx.fontFolders`. */
  fontFolders?: readonly string[];
}

/** Each package is loaded only for its own format, and none to describe a tool. */
const WRITERS = {
  pdf: () => import("./pdf.ts"),
  docx: () => import("./docx.ts"),
  pptx: () => import("./pptx.ts"),
};

/** Makes a document of a plain `title` and Markdown `content`. The same arguments, images and fonts give the same bytes. */
export async function renderDocument(
  format: DocumentFormat,
  title: string,
  content: string,
  { files, path = "", fonts = [], fontFolders = [] }: RenderOptions = {},
): Promise<RenderedDocument> {
  const { parse } = await import("./parse.ts");
  const { document, frontMatter, hasTitle, warnings } = parse(title, content);
  if (format === "md") {
    const heading = hasTitle ? "" : `# ${title.replace(/[\\`*_[\]<>&#~]/g, "\\$&")}\n\n`;
    const lineEnd = content.endsWith("\n") ? "" : "\n";
    // Front matter counts only at the very top.
    const top = frontMatter && heading && !frontMatter.endsWith("\n") ? `${frontMatter}\n` : frontMatter;
    const text = top + heading + content.slice(frontMatter.length) + lineEnd;
    return { bytes: new TextEncoder().encode(text), warnings: [] };
  }
  const { write } = await WRITERS[format]();
  const { withImages } = await import("./images.ts");
  const { blocks, warnings: leftOut } = await withImages(document.blocks, files, posix.dirname(path));
  const fontFiles = await Promise.all((format === "pdf" && files ? fonts : []).map(async (path) => {
    const bytes = await files!.read(path).catch((error: ToolError) => {
      throw new ToolError(`A configured font cannot be read: ${error.message}`, error.code);
    });
    return { path, bytes };
  }));
  const rendered = await write({ ...document, blocks }, { files: fontFiles, folders: fontFolders });
  return { ...rendered, warnings: [...warnings, ...leftOut, ...rendered.warnings ?? []] };
}
