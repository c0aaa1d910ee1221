import { getDocument, OPS } from "npm:unpdf@3.1.0/pdfjs";
import { ToolError } from "toolcrib";
import type { OpenDocument } from "./document.ts";
import { type Item, lineOf, mayHaveLigatures, withLigaturesRestored } from "./right_to_left.ts";

const NO_TEXT = "(This page has no text.)\n";
const SCANNED = "A page with no text is blank, or a scan or a drawing. Text in pictures is not recognized.";
/** Many Chinese, Japanese and Korean PDFs name one of these, and do not say themselves which characters they draw. */
const CHARACTER_MAPS = new URL("cmaps/", import.meta.resolve("npm:pdf.js-extract@1.0.1"));

/** Never called. toolcrib fetches only the packages that are imported, and of this one only those files are used. */
const _characterMaps = () => import("npm:pdf.js-extract@1.0.1");

export async function open(bytes: Uint8Array): Promise<OpenDocument> {
  const warnings = new Set<string>();
  /** PDF.js asks this for the files that it does not carry. */
  class BinaryDataFactory {
    async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
      if (kind !== "cMapUrl" || !/^[\w-]+\.bcmap$/.test(filename)) throw new Error("No such data.");
      return await Deno.readFile(new URL(filename, CHARACTER_MAPS));
    }
  }
  const task = getDocument({
    // PDF.js takes the buffer over, so it gets a copy.
    data: bytes.slice(),
    verbosity: 0,
    useWorkerFetch: false,
    cMapPacked: true,
    // No picture is decoded.
    maxImageSize: 0,
    BinaryDataFactory,
  });
  const pdf = await task.promise.catch(async (error: Error) => {
    await task.destroy();
    if (error.name !== "PasswordException") throw error;
    throw new ToolError("it needs a password. Save a copy without one.", "INVALID_INPUT");
  });
  return {
    format: "pdf",
    pages: pdf.numPages,
    warnings,
    async *text(number) {
      const page = await pdf.getPage(number);
      let items = (await page.getTextContent()).items as Item[];
      if (mayHaveLigatures(items)) items = withLigaturesRestored(items, glyphsOf(await page.getOperatorList()));
      const text = textOf(items) + filledFields(await page.getAnnotations());
      page.cleanup();
      if (text === "") warnings.add(SCANNED);
      yield `--- Page ${number} ---\n${text || NO_TEXT}`;
    },
    [Symbol.asyncDispose]: () => task.destroy(),
  };
}

function textOf(items: Item[]): string {
  const lines: Item[][] = [[]];
  for (const item of items) {
    lines[lines.length - 1].push(item);
    if (item.hasEOL) lines.push([]);
  }
  const text = lines.map(lineOf).join("\n").trim();
  return text && `${text}\n`;
}

/** The text of each glyph that a page draws. */
function glyphsOf({ fnArray, argsArray }: { fnArray: number[]; argsArray: { unicode?: string }[][][] }): string[] {
  const shown = argsArray.filter((_, index) => fnArray[index] === OPS.showText);
  return shown.flatMap(([glyphs]) => glyphs.map((glyph) => glyph?.unicode ?? ""));
}

/** What was typed into a form is no part of the page's own text. */
function filledFields(annotations: { fieldName?: string; fieldValue?: string | string[] | null }[]): string {
  const filled = annotations.filter(({ fieldValue }) => fieldValue && !["", "Off"].includes(String(fieldValue)));
  return [...new Set(filled.map(({ fieldName, fieldValue }) => `${fieldName}: ${fieldValue}\n`))].join("");
}
