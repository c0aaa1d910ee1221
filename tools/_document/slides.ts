import type { Block, BlockOf, Document, Span } from "./blocks.ts";
import { columnWidths, tableFontSize } from "./columns.ts";
import { estimate, wrap } from "./wrap.ts";

/** The part of a 960 by 540 point slide that lies under its heading. */
export const BODY = { left: 48, top: 104, width: 864, height: 396 };
export const SIZE = { text: 18, code: 13, table: 14 };
export const INDENT = { list: 32, quote: 20 };
export const LEADING = 1.25;
export const GAP = 8;
export const PADDING = 4;

/** A block, or the part of it that fits on one slide. */
export interface Placed {
  block: Block;
  top: number;
  height: number;
  table?: { size: number; widths: number[]; heights: number[] };
}

export interface Slide {
  heading: Span[];
  placed: Placed[];
}

export function indentOf({ lists, quotes }: Block): number {
  return lists * INDENT.list + quotes * INDENT.quote;
}

/** Starts a slide at each heading, and continues on another when one is full. */
export function slidesOf({ title, blocks }: Document): Slide[] {
  const deck = new Deck([{ text: title }]);
  for (const block of blocks) {
    const width = BODY.width - indentOf(block);
    if (block.kind === "heading") deck.start(block.spans);
    else if (block.kind === "table") placeTable(deck, block, width);
    else if (block.kind === "rule") {
      if (deck.y > 0 && deck.room > GAP) deck.place(block, GAP);
    } else if (block.kind === "paragraph") {
      const lines = wrap(block.spans, width, estimate(SIZE.text));
      deck.flow(lines, SIZE.text, 0, (part, first) => ({
        ...block,
        spans: part.flat(),
        marker: first ? block.marker : undefined,
      }));
    } else {
      const lines = block.lines.flatMap((text) =>
        wrap([{ text, code: true }], width - 2 * PADDING, estimate(SIZE.code))
      );
      deck.flow(lines, SIZE.code, PADDING, (part) => ({ ...block, lines: part.map((line) => line[0]?.text ?? "") }));
    }
  }
  return deck.slides;
}

class Deck {
  readonly slides: Slide[] = [];
  y = 0;
  #heading: Span[];

  constructor(heading: Span[]) {
    this.#heading = heading;
  }

  get room(): number {
    return BODY.height - this.y;
  }

  start(heading: Span[]): void {
    this.slides.push({ heading, placed: [] });
    [this.#heading, this.y] = [heading, 0];
  }

  /** Continues on a new slide, unless `height` fits on this one or this one is empty. */
  need(height: number): void {
    if (height <= this.room || this.y === 0) return;
    this.slides.push({ heading: [...this.#heading, { text: " (continued)" }], placed: [] });
    this.y = 0;
  }

  place(block: Block, height: number, table?: Placed["table"]): void {
    if (this.slides.length === 0) this.start(this.#heading);
    this.slides[this.slides.length - 1].placed.push({ block, top: BODY.top + this.y, height, table });
    this.y += height + GAP;
  }

  flow(lines: Span[][], size: number, padding: number, blockOf: (part: Span[][], first: boolean) => Block): void {
    const step = size * LEADING;
    for (let done = 0; done < lines.length;) {
      this.need(Math.min(lines.length - done, 3) * step + 2 * padding);
      const part = lines.slice(done, done + Math.max(1, Math.floor((this.room - 2 * padding) / step)));
      this.place(blockOf(part, done === 0), part.length * step + 2 * padding);
      done += part.length;
    }
  }
}

function placeTable(deck: Deck, block: BlockOf<"table">, width: number): void {
  const size = tableFontSize(block.alignments.length, width, SIZE.table);
  const [measure, step] = [estimate(size), size * LEADING];
  const widths = columnWidths(block.rows, width, PADDING, measure);
  // A row becomes several if it is taller than this, so that one always fits under the header.
  const mostLines = Math.floor((BODY.height / 2 - 2 * PADDING) / step);
  const [header, ...body] = block.rows.flatMap((row) => {
    const cells = row.map((cell, column) => wrap(cell, widths[column] - 2 * PADDING, measure));
    const lines = Math.max(...cells.map((cell) => cell.length));
    return Array.from({ length: Math.ceil(lines / mostLines) }, (_, part) => ({
      cells: cells.map((cell) => cell.slice(part * mostLines, (part + 1) * mostLines).flat()),
      height: Math.min(mostLines, lines - part * mostLines) * step + 2 * PADDING,
    }));
  });
  let next = 0;
  do {
    const rows = [header, ...body.slice(next, ++next)];
    let height = header.height + (rows[1]?.height ?? 0);
    deck.need(height);
    for (; next < body.length && height + body[next].height <= deck.room; next++) {
      rows.push(body[next]);
      height += body[next].height;
    }
    const heights = rows.map((row) => row.height);
    deck.place({ ...block, rows: rows.map((row) => row.cells) }, height, { size, widths, heights });
  } while (next < body.length);
}
