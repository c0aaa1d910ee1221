// "toolcrib/documents": makes PDF, Word and PowerPoint files from Markdown.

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

/** Each package is loaded only for its own format, and none to describe a tool. */
const WRITERS = {
  pdf: () => import("./pdf.ts"),
  docx: () => import("./docx.ts"),
  pptx: () => import("./pptx.ts"),
};

/** Makes a document of a plain `title` and Markdown `content`. The same arguments always give the same bytes. */
export async function renderDocument(
  format: DocumentFormat,
  title: string,
  content: string,
): Promise<RenderedDocument> {
  const { parse } = await import("./parse.ts");
  const { document, hasTitle, warnings } = parse(title, content);
  if (format === "md") {
    const heading = hasTitle ? "" : `# ${title.replace(/[\\`*_[\]<>&#~]/g, "\\$&")}\n\n`;
    const lineEnd = content.endsWith("\n") ? "" : "\n";
    return { bytes: new TextEncoder().encode(heading + content + lineEnd), warnings: [] };
  }
  const { write } = await WRITERS[format]();
  const rendered = await write(document);
  return { ...rendered, warnings: [...warnings, ...rendered.warnings ?? []] };
}
