/** About 15,000 tokens at worst, which every client takes. */
const PAGE_BYTES = 48_000;

export interface Position {
  /** Both count from 1. */
  line: number;
  column: number;
}

export interface TextPage {
  text: string;
  /** Where the next page starts; absent at the end of the text. */
  next?: Position;
  /** The lines that the text has, if the page reaches its end. */
  total?: number;
}

/** Up to `lines` lines from `start`, holding no more of the text than a piece and the page. */
export async function readPage(pieces: AsyncIterable<string>, start: Position, lines: number): Promise<TextPage> {
  let line = 1;
  let skip = start.column - 1;
  let taken = "";
  let endsLine = true;
  for await (const piece of pieces) {
    let at = 0;
    for (let end; line < start.line && (end = piece.indexOf("\n", at)) >= 0; line++) at = end + 1;
    if (piece !== "") endsLine = piece.endsWith("\n");
    if (line < start.line) continue;
    const lineEnd = piece.indexOf("\n", at);
    const skipped = Math.min(skip, (lineEnd < 0 ? piece.length : lineEnd) - at);
    skip = lineEnd < 0 ? skip - skipped : 0;
    taken += piece.slice(at + skipped);
    if (taken.length > PAGE_BYTES) break;
  }
  const text = taken.slice(0, pageEnd(taken, lines));
  const ended = text.split("\n").length - 1;
  if (text.length === taken.length) return { text, total: line + ended - (endsLine ? 1 : 0) };
  return { text, next: { line: line + ended, column: ended > 0 ? 1 : start.column + text.length } };
}

/** Tells the caller which encoding a file was taken to have, where that is not UTF-8. */
export function encodingNotice(found: string): string {
  const name = found.startsWith("utf") ? found.toUpperCase() : "Windows-1252";
  return `The file is not UTF-8, and was read as ${name}. If the text looks wrong, name another in \`encoding\`, ` +
    `such as "gbk", "shift_jis" or "windows-1251".`;
}

/** The page ends with a whole line, unless its first line alone is too long. */
function pageEnd(text: string, lines: number): number {
  let end = 0;
  for (let count = 0; count < lines && end < text.length; count++) end = text.indexOf("\n", end) + 1 || text.length;
  let room = Math.min(end, PAGE_BYTES);
  // A character takes up to six bytes of JSON.
  for (let size; room * 6 > PAGE_BYTES && (size = jsonBytes(text.slice(0, room))) > PAGE_BYTES;) {
    room = Math.floor(room * PAGE_BYTES / size) - 1;
  }
  if (room === end) return end;
  return text.lastIndexOf("\n", room - 1) + 1 || (/[\ud800-\udbff\r]/.test(text[room - 1]) ? room - 1 : room);
}

function jsonBytes(text: string): number {
  return new TextEncoder().encode(JSON.stringify(text)).length;
}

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

/** Counts runs of characters that are not white space, in text that arrives in pieces. */
export async function countWords(pieces: AsyncIterable<string>): Promise<number> {
  let words = 0;
  let inWord = false;
  for await (const piece of pieces) {
    if (piece === "") continue;
    words += (piece.match(/\S+/g)?.length ?? 0) - (inWord && /\S/.test(piece[0]) ? 1 : 0);
    inWord = /\S/.test(piece.at(-1)!);
  }
  return words;
}

/** Well under the default memory limit, and well over what a tool's process holds for a file of ordinary size. */
const WORTH_COLLECTING_BYTES = 200 * 2 ** 20;

let collect: (() => void) | undefined;

/**
 * Collects garbage now, if the process has grown large. V8 does not know the tool's memory limit, and would let several
 * dead copies of a large file pile up past it, those of the process's last call among them.
 */
export function releaseMemory(): void {
  if (Deno.memoryUsage().rss < WORTH_COLLECTING_BYTES) return;
  if (!collect) {
    process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
    collect = process.getBuiltinModule("node:vm").runInNewContext("gc");
  }
  collect!();
}
