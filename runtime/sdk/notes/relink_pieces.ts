import { FRONT_MATTER } from "./front_matter.ts";
import { lineFinder } from "./lines.ts";
import { type LinkChange, relink, type Relinked, type Shift } from "./relink.ts";
import { type Span, splice } from "./splice.ts";

const LANDMARKS = /\n\r?\n(?=[A-Za-z#\xc0-\ud7ff])|^(`{3,}|~{3,})(.*)|```|~~~|\$\$|^[-+*>.)\d \t\ufeff]*</gm;
const ODD_LINE_END = /\r(?!\n)|[\u2028\u2029]/;

/**
 * The pieces of a note that must be parsed to find every mention, each of which reads the same by itself. No Markdown
 * depends on what follows an empty line; and after one, a line that starts with a letter depends on nothing before it,
 * unless it is within a fence, math or HTML.
 */
export function piecesWith(text: string, mentions: (path: string, text: string) => boolean): Span[] {
  const bodyStart = text.match(FRONT_MATTER)?.[0].length ?? 0;
  const starts = [0];
  let fence: string | undefined;
  for (const { 0: found, 1: marks, 2: rest, index } of ODD_LINE_END.test(text) ? [] : text.matchAll(LANDMARKS)) {
    if (index < bodyStart) continue;
    if (found.trim() === "") {
      if (!fence) starts.push(index + found.length);
    } else if (fence) {
      if (marks?.startsWith(fence) && /^[ \t]*$/.test(rest)) fence = undefined;
      else if (/`{3}|~{3}/.test(found)) break;
    } else if (marks && !rest.includes("`")) fence = marks;
    // It takes the parser to tell where this one ends.
    else break;
  }
  const pieces = starts.map((start, n) => ({ start, end: starts[n + 1] ?? text.length }));
  return pieces.filter(({ start, end }) => mentions("", text.slice(start, end)));
}

export function relinkPieces(text: string, pieces: Span[], source: string, shift: Shift): Relinked {
  if (pieces.length === 0) return { text, changes: [] };
  const lineAt = lineFinder(text);
  const changes: LinkChange[] = [];
  const edits = pieces.map(({ start, end }) => {
    const piece = relink(text.slice(start, end), source, shift);
    for (const change of piece.changes) changes.push({ ...change, line: change.line + lineAt(start) - 1 });
    return { start, end, text: piece.text };
  });
  return { text: splice(text, edits), changes };
}
