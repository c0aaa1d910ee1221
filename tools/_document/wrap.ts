import type { Span } from "./blocks.ts";

/** The width of a span, in points. */
export type Measure = (span: Span) => number;

/** A word and the spaces after it. A very long one comes in pieces, which keeps measuring cheap. */
const WORD = /[^ ]{1,200} {0,200}| {1,200}/gu;
const CHARACTER = /\P{M}\p{M}*|\p{M}+/gu;

/** Breaks at spaces, and inside a word that no line can hold. The lines, joined, have all the text, breaks included. */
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
  let ended = true;
  for (const span of spans) {
    for (const text of span.text.match(WORD) ?? []) {
      if (ended || text === "\n") words.push([]);
      words[words.length - 1].push({ span, text });
      ended = text === "\n" || text.endsWith(" ");
    }
  }
  return words;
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
