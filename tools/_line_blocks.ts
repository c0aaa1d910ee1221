const BLOCK = 128 * 1024;
const LONGEST_LINE = 1024 * 1024;
const OVERLAP = 2048;
const SHOWN = 300;

/** Whole lines, or one part of a line that is too long to hold. The parts overlap, and have the same `line`. */
export interface Block {
  text: string;
  /** The number of its first line, from 1. */
  line: number;
  last: boolean;
}

/** Regroups text so that it breaks at line ends. Most files are one block. */
export async function eachBlock(pieces: AsyncIterable<string>, visit: (block: Block) => void): Promise<void> {
  let held = "";
  let line = 1;
  for await (const piece of pieces) {
    const end = held.length < BLOCK ? 0 : piece.indexOf("\n") + 1;
    if (end > 0) {
      const text = held + piece.slice(0, end);
      visit({ text, line, last: false });
      line += lineEndsIn(text, 0, text.length);
      held = piece.slice(end);
    } else if ((held += piece).length > LONGEST_LINE) {
      visit({ text: held, line, last: false });
      line += lineEndsIn(held, 0, held.length);
      held = held.slice(Math.max(held.lastIndexOf("\n") + 1, held.length - OVERLAP));
    }
  }
  visit({ text: held, line, last: true });
}

/** Visits each line once, without its line end. Of an endless line it gives only the start. */
export function eachLine(pieces: AsyncIterable<string>, visit: (text: string, line: number) => void): Promise<void> {
  let done = 0;
  return eachBlock(pieces, (block) =>
    linesOf(block.text).forEach((text, i) => {
      if (block.line + i > done) visit(text, done = block.line + i);
    }));
}

export function linesOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

export function lineEndsIn(text: string, from: number, to: number): number {
  let count = 0;
  for (let at = from; (at = text.indexOf("\n", at) + 1) > 0 && at <= to;) count++;
  return count;
}

/** The line, or if it is long the part of it around `column`. */
export function excerpt(line: string, column = 0): string {
  if (line.length <= SHOWN) return line;
  const start = Math.max(0, Math.min(column - SHOWN / 3, line.length - SHOWN));
  const part = line.slice(start, start + SHOWN).replace(/^\p{Cs}|\p{Cs}$/gu, "");
  return `${start > 0 ? "…" : ""}${part}${start + SHOWN < line.length ? "…" : ""}`;
}
