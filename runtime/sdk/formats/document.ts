/** A document that is open for reading. Dispose of it with `await using`. */
export interface OpenDocument extends AsyncDisposable {
  format: "pdf" | "docx" | "pptx" | "xlsx";
  /** The pages of a pdf, the slides of a pptx or the sheets of an xlsx. A docx counts as one. */
  pages: number;
  /** The text of a page, counting from 1. It is made as it is read, so stopping early saves the rest of the work. */
  text(page: number): AsyncIterable<string>;
  /** What the pages that were read hold and their text lacks. */
  warnings: Set<string>;
}

/** What the reader of one Office format gives. */
export type OfficeDocument = Pick<OpenDocument, "format" | "pages" | "text">;
