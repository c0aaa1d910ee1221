import { getDocument } from "npm:unpdf@3.1.0/pdfjs";
import { ToolError } from "toolcrib";
import type { OpenDocument } from "./mod.ts";

const NO_TEXT = "(This page has no text.)\n";
const SCANNED = "A page with no text is blank, or a scan or a drawing. Text in pictures is not recognized.";
const UNMAPPED = "Some text is left out: its font does not say which characters it draws.";

/** What is used of a piece of text on a page. `transform` ends with its x and y. */
interface Item {
  str: string;
  hasEOL: boolean;
  dir: string;
  width: number;
  height: number;
  transform: number[];
}

export async function open(bytes: Uint8Array): Promise<OpenDocument> {
  const warnings = new Set<string>();
  /** PDF.js asks this for the files that it does not carry. */
  class BinaryDataFactory {
    fetch({ kind }: { kind: string }): Promise<never> {
      if (kind === "cMapUrl") warnings.add(UNMAPPED);
      return Promise.reject(new Error("No such data."));
    }
  }
  // PDF.js takes the buffer over, so it gets a copy.
  const task = getDocument({ data: bytes.slice(), verbosity: 0, useWorkerFetch: false, BinaryDataFactory });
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
      const { items } = await page.getTextContent();
      const text = textOf(items as Item[]) + filledFields(await page.getAnnotations());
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

/** Programs draw the pieces of a line with right-to-left text in any order, so those are ordered by where they stand. */
function lineOf(items: Item[]): string {
  const isUpright = items.every(({ transform }) => transform[0] > 0 && transform[1] === 0);
  if (!isUpright || !items.some(({ dir }) => dir === "rtl")) return items.map(({ str }) => str).join("");
  const leftOf = (item: Item) => item.transform[4];
  const pieces = items.filter(({ str }) => str.trim() !== "").sort((a, b) => leftOf(a) - leftOf(b));
  const lettersOf = (dir: string) =>
    pieces.flatMap((item) => item.dir === dir && item.str.match(/\p{L}/gu) || []).length;
  const main = lettersOf("rtl") >= lettersOf("ltr") ? "rtl" : "ltr";
  if (main === "rtl") pieces.reverse();
  // Neighbours that run against the line's direction are read from their other end.
  const runs: Item[][] = [];
  const isAgainst = (item?: Item) => item && item.dir !== main && /[\p{L}\p{N}]/u.test(item.str);
  for (const [index, item] of pieces.entries()) {
    if (isAgainst(item) && isAgainst(pieces[index - 1])) runs[runs.length - 1].unshift(item);
    else runs.push([item]);
  }
  const gapOf = (a: Item, b: Item) => Math.max(leftOf(a) - leftOf(b) - b.width, leftOf(b) - leftOf(a) - a.width);
  const isApart = (a: Item, b?: Item) => b && gapOf(a, b) > a.height / 8;
  const line = runs.map((run, at) => {
    const text = run.map((item, index) => (isApart(item, run[index - 1]) ? " " : "") + item.str).join("");
    return at > 0 && isApart(run[run.length - 1], runs[at - 1][0]) ? ` ${text}` : text;
  }).join("");
  // Many programs record the bracket that they drew, which in such a line is the opposite one.
  return /^[^()]*\)\p{L}/u.test(line) ? line.replace(/[()]/g, (one) => one === "(" ? ")" : "(") : line;
}

/** What was typed into a form is no part of the page's own text. */
function filledFields(annotations: { fieldName?: string; fieldValue?: string | string[] | null }[]): string {
  const filled = annotations.filter(({ fieldValue }) => fieldValue?.length && fieldValue !== "Off");
  return [...new Set(filled.map(({ fieldName, fieldValue }) => `${fieldName}: ${fieldValue}\n`))].join("");
}
