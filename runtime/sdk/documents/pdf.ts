import { Buffer } from "node:buffer";
// toolcrib fetches only the packages that are imported. The fonts themselves are read as files.
import "npm:dejavu-fonts-ttf@2.37.3/package.json" with { type: "json" };
import { create } from "npm:fontkit@3.0.0";
import PDFDocument from "npm:pdfkit@0.21.0";
import { BULLETS, COLOR, columnWidths, type Measure, type Rendered, tableFontSize, wrap } from "./layout.ts";
import { type Block, type BlockOf, type Document, type Span, textOf } from "./parse.ts";

/** A4, in points. */
const PAGE = { width: 595.28, height: 841.89, margin: 56 };
const LEADING = 1.4;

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

/** A row up to this tall moves whole to the next page, and a header up to this tall is repeated there. */
const SHORT = PAGE.height / 4;
const SHIFT = { left: 0, center: 0.5, right: 1 };

function drawTable(sheet: PdfSheet, { rows, alignments }: BlockOf<"table">, left: number, width: number): void {
  const size = tableFontSize(alignments.length, width, 9);
  const [measure, step, padding] = [sheet.measure(size), size * LEADING, size * 0.4];
  const widths = columnWidths(rows, width, padding, measure);
  const [header, ...body] = rows.map((row) => row.map((cell, at) => wrap(cell, widths[at] - 2 * padding, measure)));
  const linesOf = (row: Span[][][]) => Math.max(...row.map((cell) => cell.length));
  const heightOf = (row: Span[][][]) => linesOf(row) * step + 2 * padding;

  function draw(row: Span[][][], fill: boolean): void {
    const [top, height] = [sheet.y, heightOf(row)];
    if (fill) sheet.box(left, top, width, height, COLOR.fill);
    let x = left;
    for (const [column, lines] of row.entries()) {
      sheet.y = top + padding;
      for (const line of lines) {
        const spare = widths[column] - 2 * padding - line.reduce((sum, span) => sum + measure(span), 0);
        sheet.line(line, x + padding + Math.max(0, spare) * SHIFT[alignments[column]], size);
        sheet.y += step;
      }
      sheet.box(x, top, 0.5, height, COLOR.line);
      x += widths[column];
    }
    sheet.box(x, top, 0.5, height, COLOR.line);
    for (const y of [top, top + height]) sheet.box(left, y, width, 0.5, COLOR.line);
    sheet.y = top + height;
  }

  sheet.need(Math.min(SHORT, heightOf(header) + (body[0] ? heightOf(body[0]) : 0)));
  for (const row of [header, ...body]) {
    for (let rest = row; linesOf(rest) > 0;) {
      if (sheet.room < (heightOf(rest) <= SHORT ? heightOf(rest) : 3 * step)) {
        sheet.newPage();
        if (row !== header && heightOf(header) <= SHORT) draw(header, true);
      }
      const fit = Math.max(1, Math.floor((sheet.room - 2 * padding) / step));
      draw(rest.map((lines) => lines.slice(0, fit)), row === header);
      rest = rest.map((lines) => lines.slice(fit));
    }
  }
}

/** What is used of pdfkit, which has no types of its own. */
interface Kit extends AsyncIterable<Uint8Array> {
  outline: { addItem(title: string): void };
  addPage(): Kit;
  registerFont(name: string, bytes: Uint8Array): Kit;
  font(name: string): Kit;
  fontSize(size: number): Kit;
  fillColor(color: string): Kit;
  widthOfString(text: string): number;
  text(text: string, x: number, y: number, options: { lineBreak: false; baseline: "alphabetic" }): Kit;
  rect(x: number, y: number, width: number, height: number): Kit;
  fill(color: string): Kit;
  link(x: number, y: number, width: number, height: number, url: string): Kit;
  end(): void;
}

/** Numbered pages to draw on, from the top down. */
class PdfSheet {
  readonly missing = new Set<string>();
  pages = 0;
  y = 0;
  readonly #kit: Kit;
  readonly #registered = new Set<string>();

  constructor(title: string) {
    // The date is fixed because a parked approval must find the same file later.
    const info = { Title: title, Creator: "toolcrib", CreationDate: new Date(Date.UTC(2000, 0, 1)) };
    this.#kit = new PDFDocument({ size: "A4", margin: 0, autoFirstPage: false, font: null, info }) as unknown as Kit;
    this.newPage();
  }

  get room(): number {
    return PAGE.height - PAGE.margin - this.y;
  }

  newPage(): void {
    this.#kit.addPage();
    const number = { text: String(++this.pages) };
    this.y = PAGE.height - PAGE.margin + 18;
    this.line([number], (PAGE.width - this.measure(8)(number)) / 2, 8, COLOR.quote);
    this.y = PAGE.margin;
  }

  need(height: number): void {
    if (height > this.room && this.y > PAGE.margin) this.newPage();
  }

  measure(size: number): Measure {
    return (span) =>
      runsOf(span, this.missing).reduce((sum, { name, text }) => sum + this.#font(name, size).widthOfString(text), 0);
  }

  /** Draws one line at `y`, which stays where it is. */
  line(spans: Span[], x: number, size: number, color = COLOR.text): void {
    const baseline = this.y + size * 1.05;
    for (const span of spans) {
      const [start, ink] = [x, span.link ? COLOR.link : color];
      for (const { name, text } of runsOf(span, this.missing)) {
        this.#font(name, size).fillColor(`#${ink}`).text(text, x, baseline, {
          lineBreak: false,
          baseline: "alphabetic",
        });
        x += this.#kit.widthOfString(text);
      }
      if (span.strike) this.box(start, baseline - size * 0.3, x - start, 0.6, ink);
      if (!span.link) continue;
      this.box(start, baseline + 1.5, x - start, 0.5, ink);
      this.#kit.link(start, this.y, x - start, size * LEADING, span.link);
    }
  }

  box(x: number, y: number, width: number, height: number, color: string): void {
    this.#kit.rect(x, y, width, height).fill(`#${color}`);
  }

  bookmark(title: string): void {
    this.#kit.outline.addItem(title);
  }

  async finish(): Promise<Uint8Array> {
    this.#kit.end();
    return new Uint8Array(Buffer.concat(await Array.fromAsync(this.#kit)));
  }

  #font(name: string, size: number): Kit {
    if (!this.#registered.has(name)) this.#kit.registerFont(name, face(name).bytes);
    this.#registered.add(name);
    return this.#kit.font(name).fontSize(size);
  }
}

const PLAIN = "DejaVuSans";
/** Joiners, variation selectors and soft hyphens have no shape to miss. */
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;

interface Face {
  bytes: Uint8Array;
  font: { hasGlyphForCodePoint(codePoint: number): boolean };
}

const faces = new Map<string, Face>();

function face(name: string): Face {
  let found = faces.get(name);
  if (!found) {
    const bytes = Deno.readFileSync(new URL(import.meta.resolve(`npm:dejavu-fonts-ttf@2.37.3/ttf/${name}.ttf`)));
    faces.set(name, found = { bytes, font: create(bytes) });
  }
  return found;
}

/** Splits a span by the face that can draw it. What none can is added to `missing`, and drawn as U+FFFD. */
function runsOf(span: Span, missing: Set<string>): { name: string; text: string }[] {
  const style = `${span.bold ? "Bold" : ""}${span.italic ? "Oblique" : ""}`;
  const choices = [`${PLAIN}${span.code ? "Mono" : ""}${style && `-${style}`}`, PLAIN];
  const runs: { name: string; text: string }[] = [];
  for (const character of span.text) {
    if (character === "\n" || INVISIBLE.test(character)) continue;
    const able = choices.find((name) => face(name).font.hasGlyphForCodePoint(character.codePointAt(0)!));
    if (!able) missing.add(character);
    const [name, text] = able ? [able, character] : [PLAIN, "\uFFFD"];
    const last = runs.at(-1);
    if (last?.name === name) last.text += text;
    else runs.push({ name, text });
  }
  return runs;
}
