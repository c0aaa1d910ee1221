import { type Block, type Document, type Rendered, type Span, textOf } from "./blocks.ts";
import { BULLETS, COLOR } from "./palette.ts";
import { LEADING, PAGE, PdfSheet } from "./pdf_sheet.ts";
import { drawTable } from "./pdf_table.ts";
import { wrap } from "./wrap.ts";

/** In points. The title is heading 0. */
const SIZE = { body: 10, code: 8.5, headings: [22, 17, 14, 12, 11, 10, 10] };
const INDENT = { list: 24, quote: 14 };
const GAP = 7;
const MOST_LISTED = 50;
const RIGHT_TO_LEFT = /[\p{Script=Hebrew}\p{Script=Arabic}]/u;

export async function write({ title, blocks }: Document): Promise<Rendered> {
  const sheet = new PdfSheet(title);
  const all: Block[] = [{ kind: "heading", level: 0, spans: [{ text: title }], lists: 0, quotes: 0 }, ...blocks];
  for (const [index, block] of all.entries()) {
    draw(sheet, block);
    const next = all.at(index + 1);
    const gap = block.kind === "paragraph" && block.lists > 0 && next?.lists ? GAP / 3 : GAP;
    drawQuoteBars(sheet, Math.min(block.quotes, next?.quotes ?? 0), gap);
    sheet.y += gap;
  }
  const warnings = RIGHT_TO_LEFT.test(JSON.stringify(all))
    ? ["Right-to-left text does not come out in reading order in a PDF. Use docx for it."]
    : [];
  const rendered = { bytes: await sheet.finish(), pages: sheet.pages, warnings };
  if (sheet.missing.size === 0) return rendered;
  warnings.push(
    `The fonts lack ${sheet.missing.size} of the characters, which are shown as \uFFFD. docx, pptx and md keep them.`,
  );
  return { ...rendered, missingGlyphs: [...sheet.missing].slice(0, MOST_LISTED) };
}

function draw(sheet: PdfSheet, block: Block): void {
  const left = PAGE.margin + block.quotes * INDENT.quote + block.lists * INDENT.list;
  const width = PAGE.width - PAGE.margin - left;
  const flow = (spans: Span[], size: number, color: string, padding = 0) => {
    for (const line of wrap(spans, width - 2 * padding, sheet.measure(size))) {
      sheet.need(size * LEADING);
      drawQuoteBars(sheet, block.quotes, size * LEADING);
      // The overlap hides the seams between the lines' backgrounds.
      if (padding > 0) sheet.box(left, sheet.y - 0.5, width, size * LEADING + 1, COLOR.fill);
      sheet.line(line, left + padding, size, color);
      sheet.y += size * LEADING;
    }
  };
  switch (block.kind) {
    case "heading": {
      const size = SIZE.headings[block.level];
      if (sheet.y > PAGE.margin) sheet.y += size / 2;
      // A heading is not left alone at the foot of a page.
      sheet.need(size * LEADING + 60);
      if (block.level <= 3) sheet.bookmark(textOf(block.spans));
      return flow(block.spans.map((span) => ({ ...span, bold: true })), size, COLOR.heading);
    }
    case "paragraph":
      sheet.need(SIZE.body * LEADING);
      if (block.marker) {
        const { number } = block.marker;
        const mark = { text: number === undefined ? BULLETS[(block.lists - 1) % BULLETS.length] : `${number}.` };
        sheet.line([mark], left - 5 - sheet.measure(SIZE.body)(mark), SIZE.body);
      }
      return flow(block.spans, SIZE.body, block.quotes > 0 ? COLOR.quote : COLOR.text);
    case "code":
      return block.lines.forEach((text) => flow([{ text, code: true }], SIZE.code, COLOR.text, 5));
    case "table":
      return drawTable(sheet, block, left, width);
    case "rule":
      sheet.need(GAP);
      sheet.box(left, sheet.y + GAP / 2, width, 0.7, COLOR.line);
      sheet.y += GAP;
  }
}

function drawQuoteBars(sheet: PdfSheet, count: number, height: number): void {
  for (let bar = 0; bar < count; bar++) sheet.box(PAGE.margin + bar * INDENT.quote, sheet.y, 2.5, height, COLOR.line);
}
