import { Buffer } from "node:buffer";
import PDFDocument from "npm:pdfkit@0.21.0";
import { type Face, fontAdvice, Fonts } from "./fonts.ts";
import {
  bulletOf,
  COLOR,
  columnWidths,
  fitted,
  type FontSources,
  type Measure,
  type Rendered,
  tableFontSize,
  wrap,
} from "./layout.ts";
import { type Block, type BlockOf, type Document, type Script, type Span, textOf } from "./blocks.ts";
import { inVisualOrder, runsBackwards, withLevels } from "./scripts.ts";

/** A4, in points. */
const PAGE = { width: 595.28, height: 841.89, margin: 56 };
const LEADING = 1.4;

/** In points. The title is heading 0. */
const SIZE = { body: 10, code: 8.5, headings: [22, 17, 14, 12, 11, 10, 10] };
const INDENT = { list: 24, quote: 14 };
const GAP = 7;
const MOST_LISTED = 50;
/** The features of a run that goes from right to left. */
const BACKWARDS = ["rtla"];

export async function write({ title, titleScript, blocks }: Document, sources: FontSources): Promise<Rendered> {
  const all: Block[] = [
    { kind: "heading", level: 0, spans: [{ text: title }], lists: 0, quotes: 0, ...titleScript },
    ...blocks,
  ];
  const fonts = new Fonts(JSON.stringify(all.filter(({ kind }) => kind !== "image")), sources);
  const sheet = new PdfSheet(title, fonts);
  for (const [index, block] of all.entries()) {
    sheet.script = block;
    draw(sheet, block);
    const next = all.at(index + 1);
    const gap = block.kind === "paragraph" && block.lists > 0 && next?.lists ? GAP / 3 : GAP;
    const goesOn = next && next.accent === block.accent;
    drawQuoteBars(sheet, goesOn ? { ...block, quotes: Math.min(block.quotes, next.quotes) } : { quotes: 0 }, gap);
    sheet.y += gap;
  }
  const rendered = { bytes: await sheet.finish(), pages: sheet.pages };
  const { missing } = fonts;
  if (missing.size === 0) return rendered;
  const warning = `No font has ${missing.size} of the characters, which are shown as \uFFFD. ${fontAdvice(missing)}`;
  return { ...rendered, warnings: [warning], missingGlyphs: [...missing].slice(0, MOST_LISTED) };
}

function draw(sheet: PdfSheet, block: Block): void {
  const left = PAGE.margin + block.quotes * INDENT.quote + block.lists * INDENT.list;
  const width = PAGE.width - PAGE.margin - left;
  const flow = (spans: Span[], size: number, color: string, padding = 0) => {
    for (const line of wrap(withLevels(spans, block.rtl), width - 2 * padding, sheet.measure(size))) {
      sheet.need(size * LEADING);
      drawQuoteBars(sheet, block, size * LEADING);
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
        const mark = { text: number === undefined ? bulletOf(block) : `${number}.` };
        sheet.line(withLevels([mark], block.rtl), left - 5 - sheet.measure(SIZE.body)(mark), SIZE.body);
      }
      return flow(block.spans, SIZE.body, block.quotes > 0 && !block.accent ? COLOR.quote : COLOR.text);
    case "code":
      return block.lines.forEach((text) => flow([{ text, code: true }], SIZE.code, COLOR.text, 5));
    case "table":
      return drawTable(sheet, block, left, width);
    case "image": {
      const size = fitted(block.picture, width, PAGE.height - 2 * PAGE.margin);
      sheet.need(size.height);
      drawQuoteBars(sheet, block, size.height);
      sheet.image(block.picture.bytes, left, size);
      sheet.y += size.height;
      return;
    }
    case "rule":
      sheet.need(GAP);
      sheet.box(left, sheet.y + GAP / 2, width, 0.7, COLOR.line);
      sheet.y += GAP;
  }
}

function drawQuoteBars(sheet: PdfSheet, { quotes, accent }: Pick<Block, "quotes" | "accent">, height: number): void {
  for (let bar = 0; bar < quotes; bar++) {
    sheet.box(PAGE.margin + bar * INDENT.quote, sheet.y, 2.5, height, bar === quotes - 1 && accent || COLOR.line);
  }
}

/** A row up to this tall moves whole to the next page, and a header up to this tall is repeated there. */
const SHORT = PAGE.height / 4;
const SHIFT = { left: 0, center: 0.5, right: 1 };

function drawTable(sheet: PdfSheet, { rows, alignments, rtl }: BlockOf<"table">, left: number, width: number): void {
  const size = tableFontSize(alignments.length, width, 9);
  const [measure, step, padding] = [sheet.measure(size), size * LEADING, size * 0.4];
  const widths = columnWidths(rows, width, padding, measure);
  const [header, ...body] = rows.map((row) =>
    row.map((cell, at) => wrap(withLevels(cell, rtl), widths[at] - 2 * padding, measure))
  );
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
  registerFont(name: string, face: Face): Kit;
  image(bytes: Uint8Array, x: number, y: number, size: { width: number; height: number }): Kit;
  font(name: string): Kit;
  fontSize(size: number): Kit;
  fillColor(color: string): Kit;
  widthOfString(text: string, options: { features?: string[] }): number;
  text(
    text: string,
    x: number,
    y: number,
    options: { lineBreak: false; baseline: "alphabetic"; features?: string[] },
  ): Kit;
  rect(x: number, y: number, width: number, height: number): Kit;
  fill(color: string): Kit;
  link(x: number, y: number, width: number, height: number, url: string): Kit;
  end(): void;
}

/** Numbered pages to draw on, from the top down. For a right-to-left `script`, every x counts from the right edge. */
class PdfSheet {
  script: Script = { rtl: false, language: "zh-CN" };
  pages = 0;
  y = 0;
  readonly #kit: Kit;
  readonly #names = new Map<Face, string>();

  constructor(title: string, private readonly fonts: Fonts) {
    // The date is fixed because a parked approval must find the same file later.
    const info = { Title: title, Creator: "toolcrib", CreationDate: new Date(Date.UTC(2000, 0, 1)) };
    this.#kit = new PDFDocument({ size: "A4", margin: 0, autoFirstPage: false, font: null, info }) as unknown as Kit;
    this.newPage();
  }

  get room(): number {
    return PAGE.height - PAGE.margin - this.y;
  }

  newPage(): void {
    if (this.pages > 0) this.#drawNumber();
    this.#kit.addPage();
    this.pages++;
    this.y = PAGE.margin;
  }

  need(height: number): void {
    if (height > this.room && this.y > PAGE.margin) this.newPage();
  }

  measure(size: number): Measure {
    return (span) => widthOf(this.#runsOf(span, size));
  }

  /** Draws one line at `y`, which stays where it is. */
  line(line: Span[], from: number, size: number, color = COLOR.text): void {
    const baseline = this.y + size * 1.05;
    const trimmed = line.map((span, index) =>
      index === line.length - 1 ? { ...span, text: span.text.trimEnd() } : span
    );
    const spans = inVisualOrder(trimmed).map((span) => ({ span, runs: this.#runsOf(span, size) }));
    let x = this.#leftOf(from, widthOf(spans.flatMap(({ runs }) => runs)));
    for (const { span, runs } of spans) {
      const [start, ink] = [x, `#${span.link ? COLOR.link : span.color ?? color}`];
      if (span.highlight) this.#kit.rect(x, this.y, widthOf(runs), size * LEADING).fill(`#${COLOR.highlight}`);
      for (const { face, text, features, width } of runsBackwards(span) ? runs.reverse() : runs) {
        this.#font(face, size).fillColor(ink).text(text, x, baseline, {
          lineBreak: false,
          baseline: "alphabetic",
          features,
        });
        x += width;
      }
      if (span.strike) this.#kit.rect(start, baseline - size * 0.3, x - start, 0.6).fill(ink);
      if (!span.link) continue;
      this.#kit.rect(start, baseline + 1.5, x - start, 0.5).fill(ink);
      this.#kit.link(start, this.y, x - start, size * LEADING, span.link);
    }
  }

  box(x: number, y: number, width: number, height: number, color: string): void {
    this.#kit.rect(this.#leftOf(x, width), y, width, height).fill(`#${color}`);
  }

  image(bytes: Uint8Array, x: number, size: { width: number; height: number }): void {
    this.#kit.image(Buffer.from(bytes), this.#leftOf(x, size.width), this.y, size);
  }

  bookmark(title: string): void {
    this.#kit.outline.addItem(title);
  }

  async finish(): Promise<Uint8Array> {
    this.#drawNumber();
    this.#kit.end();
    return new Uint8Array(Buffer.concat(await Array.fromAsync(this.#kit)));
  }

  /** The number is drawn last, so that it does not open the page's text when that is copied or read aloud. */
  #drawNumber(): void {
    const number = { text: String(this.pages) };
    this.y = PAGE.height - PAGE.margin + 18;
    this.line([number], (PAGE.width - this.measure(8)(number)) / 2, 8, COLOR.quote);
  }

  #leftOf(x: number, width: number): number {
    return this.script.rtl ? PAGE.width - x - width : x;
  }

  #runsOf(span: Span, size: number) {
    return this.fonts.runsOf(span, this.script.language).map(({ face, text }) => {
      // Without features, pdfkit shapes each word once and keeps the result.
      const features = runsBackwards(span) ? BACKWARDS : undefined;
      return { face, text, features, width: this.#font(face, size).widthOfString(text, { features }) };
    });
  }

  #font(face: Face, size: number): Kit {
    if (!this.#names.has(face)) {
      this.#names.set(face, `face${this.#names.size}`);
      this.#kit.registerFont(this.#names.get(face)!, withDirection(face));
    }
    return this.#kit.font(this.#names.get(face)!).fontSize(size);
  }
}

function widthOf(runs: { width: number }[]): number {
  return runs.reduce((sum, { width }) => sum + width, 0);
}

/**
 * pdfkit leaves a text's direction to fontkit, which guesses it from the letters and so is wrong for digits and
 * punctuation. Only features pass from one to the other, so the direction travels as one.
 */
function withDirection(face: Face): Face {
  const layout = face.layout.bind(face);
  face.layout = (text, features) => {
    const isBackwards = features === BACKWARDS;
    const run = layout(text, undefined, undefined, undefined, isBackwards ? "rtl" : "ltr");
    // A reader that copies the text reverses it letter by letter, those of a ligature too.
    if (isBackwards) run.glyphs = run.glyphs.map(withLettersReversed);
    return run;
  };
  return face;
}

function withLettersReversed(glyph: { codePoints: number[] }): { codePoints: number[] } {
  if (glyph.codePoints.length < 2) return glyph;
  const codePoints = glyph.codePoints.toReversed();
  return new Proxy(glyph, { get: (target, key) => key === "codePoints" ? codePoints : Reflect.get(target, key) });
}
