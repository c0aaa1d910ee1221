import type { BlockOf, Span } from "./blocks.ts";
import { columnWidths, tableFontSize } from "./columns.ts";
import { COLOR } from "./palette.ts";
import { LEADING, PAGE, type PdfSheet } from "./pdf_sheet.ts";
import { wrap } from "./wrap.ts";

/** A row up to this tall moves whole to the next page, and a header up to this tall is repeated there. */
const SHORT = PAGE.height / 4;
const SHIFT = { left: 0, center: 0.5, right: 1 };

export function drawTable(sheet: PdfSheet, { rows, alignments }: BlockOf<"table">, left: number, width: number): void {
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
