import { LineBreaker } from "npm:linebreak@2.2.0";
import type { BlockOf, Picture, Span } from "./blocks.ts";
import { UNSPACED } from "./scripts.ts";

/** The colours that the formats share, as Office writes them. */
export const COLOR = {
  text: "1F2328",
  heading: "1F3864",
  quote: "57606A",
  link: "0B57D0",
  line: "C4CAD1",
  fill: "F1F3F5",
  highlight: "FFF3A3",
};

/** By depth. */
export const BULLETS = ["•", "◦", "▪"];

export function bulletOf({ marker, lists }: BlockOf<"paragraph">): string {
  return marker?.box ?? BULLETS[(lists - 1) % BULLETS.length];
}

/** A picture's size, reduced to fit. */
export function fitted({ width, height }: Picture, mostWidth: number, mostHeight: number) {
  const scale = Math.min(1, mostWidth / width, mostHeight / height);
  return { width: width * scale, height: height * scale };
}

/** The width of a span, in points. */
export type Measure = (span: Span) => number;

/** A word and the spaces after it. A very long one comes in pieces, which keeps measuring cheap. */
const WORD = /[^ ]{1,200} {0,200}| {1,200}/gu;
const CHARACTER = /\P{M}\p{M}*|\p{M}+/gu;

/** Breaks between words, and inside a word that no line can hold. The lines, joined, have all the text, breaks included. */
export function wrap(spans: Span[], width: number, measure: Measure): Span[][] {
  const lines: Span[][] = [[]];
  let used = 0;
  let source: Span | undefined;
  const newLine = () => {
    lines.push([]);
    [used, source] = [0, undefined];
  };
  const put = (span: Span, text: string) => {
    const line = lines[lines.length - 1];
    if (source === span) line[line.length - 1].text += text;
    else line.push({ ...span, text });
    source = span;
    used += measure({ ...span, text });
  };
  const inked = ({ span, text }: Piece) => measure({ ...span, text: text.trimEnd() });
  for (const word of wordsOf(spans)) {
    const needed = word.reduce((sum, piece) => sum + inked(piece), 0);
    if (word[0].text === "\n") {
      lines[lines.length - 1].push({ text: "\n" });
      newLine();
    } else if (needed <= width) {
      if (needed > 0 && used + needed > width) newLine();
      for (const { span, text } of word) put(span, text);
    } else {
      for (const { span, text: whole } of word) {
        for (const text of whole.match(CHARACTER) ?? []) {
          if (used > 0 && text !== " " && used + inked({ span, text }) > width) newLine();
          put(span, text);
        }
      }
    }
  }
  return lines;
}

interface Piece {
  span: Span;
  text: string;
}

/** A word may change style midway, as a link and its full stop do. */
function wordsOf(spans: Span[]): Piece[][] {
  const words: Piece[][] = [];
  const breaks = unspacedBreaks(spans.map(({ text }) => text).join(""));
  let [ended, offset] = [true, 0];
  for (const span of spans) {
    for (const word of span.text.match(WORD) ?? []) {
      for (let start = 0, end = 1; end <= word.length; end++) {
        if (end < word.length && !breaks.has(offset + end)) continue;
        const text = word.slice(start, end);
        if (ended || text === "\n") words.push([]);
        words[words.length - 1].push({ span, text });
        ended = text === "\n" || text.endsWith(" ") || breaks.has(offset + end);
        start = end;
      }
      offset += word.length;
    }
  }
  return words;
}

/** Where a line of Chinese or Japanese may break: between most characters, but not before a full stop, say. */
function unspacedBreaks(text: string): Set<number> {
  const breaks = new Set<number>();
  if (!UNSPACED.test(text)) return breaks;
  const breaker = new LineBreaker(text);
  for (let found; (found = breaker.nextBreak());) {
    if (UNSPACED.test(text.slice(found.position - 1, found.position + 1))) breaks.add(found.position);
  }
  return breaks;
}

/** For formats whose reader picks the font. Wider than Arial, since DejaVu may stand in for it. */
export function estimate(size: number): Measure {
  return ({ text, code, bold }) => {
    let ems = 0;
    for (const character of text) {
      if (character >= "\u2E80") ems += 1.05;
      else if (code) ems += 0.61;
      else if (/[ ijlft.,:;!'|]/.test(character)) ems += 0.3;
      else if (/[mwMW@%—…жмфшщыюЖМФШЩЫЮ]/.test(character)) ems += 0.95;
      else ems += /\p{Lu}/u.test(character) ? 0.75 : 0.6;
    }
    return ems * size * (bold && !code ? 1.2 : 1);
  };
}

/** Shares out a table's width, padding included. Narrow columns get what they need, and the others split the rest. */
export function columnWidths(rows: Span[][][], total: number, padding: number, measure: Measure): number[] {
  const widthOf = (cell: Span[]) => cell.reduce((sum, span) => sum + measure(span), 0);
  const wanted = rows[0].map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 1) + 2 * padding + 2
  );
  const widths = [...wanted];
  let left = total;
  for (const [rank, column] of [...wanted.keys()].sort((a, b) => wanted[a] - wanted[b]).entries()) {
    widths[column] = Math.min(wanted[column], left / (wanted.length - rank));
    left -= widths[column];
  }
  return widths.map((width) => width * total / (total - left));
}

/** A table of many columns gets smaller type, so that each still holds a few characters. */
export function tableFontSize(columns: number, total: number, usual: number): number {
  return Math.max(2, Math.min(usual, Math.floor(total / columns / 5)));
}

/** Where a PDF finds fonts besides its own. */
export interface FontSources {
  files: { path: string; bytes: Uint8Array }[];
  folders: readonly string[];
}

/** What the writer of one format gives. */
export interface Rendered {
  bytes: Uint8Array;
  pages?: number;
  missingGlyphs?: string[];
  warnings?: string[];
}
