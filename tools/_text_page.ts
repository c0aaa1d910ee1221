/** About 15,000 tokens at worst, which every client takes. */
const PAGE_BYTES = 48_000;

export interface Position {
  /** Both count from 1. */
  line: number;
  column: number;
}

export interface Page {
  text: string;
  /** Where the next page starts; absent at the end of the text. */
  next?: Position;
  /** The lines that the text has, if the page reaches its end. */
  total?: number;
}

/** Up to `lines` lines from `start`, holding no more of the text than a piece and the page. */
export async function pageOf(pieces: AsyncIterable<string>, start: Position, lines: number): Promise<Page> {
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
