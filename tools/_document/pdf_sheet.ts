import { Buffer } from "node:buffer";
import PDFDocument from "npm:pdfkit@0.21.0";
import type { Span } from "./blocks.ts";
import { COLOR } from "./palette.ts";
import { face, runsOf } from "./pdf_fonts.ts";
import type { Measure } from "./wrap.ts";

/** A4, in points. */
export const PAGE = { width: 595.28, height: 841.89, margin: 56 };
export const LEADING = 1.4;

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
export class PdfSheet {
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
