import { ToolError } from "toolcrib";
import { foldedMatches, FoldedText } from "./_folded_text.ts";
import { breakOf, joinOver, lineNumbers, linesOf } from "./_line_ends.ts";
import { nearMiss } from "./_near_miss.ts";
import { occurrences } from "./_occurrences.ts";

const LISTED = 20;
const MOST_REPLACEMENTS = 1_000_000;
const LONGEST_TEXT = 64 * 2 ** 20;

export interface Edit {
  old: string;
  new: string;
  replaceAll?: boolean;
}

/** Where an edit's `old` is. What lies between `from` and `to` is the part that `new` does not repeat. */
interface Place {
  start: number;
  end: number;
  from: number;
  to: number;
}

/** `text` takes the place of all from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/**
 * The least that must change in `text` for an edit, in order. `label` names the edit's `old` in an error, which tells
 * of the text's lines only if `mayShow`.
 */
export function splicesFor(text: string, edit: Edit, label: string, mayShow = true): Splice[] {
  if (edit.old === "") {
    const advice = "Give the text to replace; to insert, give the text beside the place and repeat it in new.";
    throw new ToolError(`${label} is empty, and so occurs on every line. ${advice}`, "INVALID_INPUT");
  }
  if (!edit.old.isWellFormed()) throw new ToolError(`${label} holds half of a character.`, "INVALID_INPUT");
  const lineBreak = breakOf(text);
  const loneCr = lineBreak === "\r";
  const [old, now] = [edit.old, edit.new].map((one) => new FoldedText(one, loneCr));
  const [head, tail] = commonEnds(old, now);

  const foldedPlaces = () =>
    foldedMatches(text, old.text, loneCr).map(({ start, end, offsetOf }) => (
      { start, end, from: offsetOf(head), to: offsetOf(old.text.length - tail) }
    ));
  const literalPlaces = () =>
    occurrences(text, edit.old).map((start) => {
      const end = start + edit.old.length;
      return { start, end, from: start, to: end };
    });

  // An edit of nothing but line ends or accents' forms means them exactly.
  const exact = old.text === now.text && edit.old !== edit.new;
  const folded = exact ? [] : chosen(foldedPlaces(), edit);
  const literal = folded.length === 0 && (exact || edit.old.includes("\r"));
  const found = literal ? chosen(literalPlaces(), edit) : folded;
  if (found.length === 0) {
    const hint = mayShow ? nearMiss(text, old.text) : "The policy does not let you see the file's lines.";
    throw new ToolError(`${label} was not found. ${hint}`, "NOT_FOUND");
  }
  if (found.length > 1 && !edit.replaceAll) {
    const advice = "Add the text around the one that you mean, or set replaceAll.";
    if (!mayShow) throw new ToolError(`${label} occurs more than once. ${advice}`, "INVALID_INPUT");
    const lines = new Set(lineNumbers(text, found.slice(0, LISTED).map(({ start }) => start)));
    throw new ToolError(
      `${label} occurs ${found.length > LISTED ? `more than ${LISTED}` : found.length} times, ` +
        `${found.length > LISTED ? "first " : ""}on line${lines.size > 1 ? "s" : ""} ${[...lines].join(", ")}. ` +
        advice,
      "INVALID_INPUT",
    );
  }
  const length = text.length + found.length * (edit.new.length - edit.old.length);
  if (found.length > MOST_REPLACEMENTS || length > LONGEST_TEXT) {
    throw new ToolError(
      `${label} occurs too often: an edit makes at most ${MOST_REPLACEMENTS} replacements, and a text of at most ` +
        `${LONGEST_TEXT} characters.`,
      "LIMIT",
    );
  }
  if (literal) return found.map(({ start, end }) => ({ start, end, text: edit.new }));

  const middle = edit.new.slice(now.originalOffset(head), now.originalOffset(now.text.length - tail));
  const lines = linesOf(middle.replace(lineBreak === "\r" ? /\r\n?/g : /\r\n/g, "\n"), "\n");
  const lineEndAt = lineEndFinder(text, lineBreak);
  return found.map(({ from: start, to: end }) => {
    if (!lines[0]?.endsWith("\n")) return { start, end, text: middle };
    const usual = lineEndAt(head === old.text.length ? start - 1 : start);
    const key = (line: string) => new FoldedText(line, false).text;
    return { start, end, text: joinOver(text.slice(start, end), lineBreak, lines, usual, key) };
  });
}

export function spliced(text: string, splices: Splice[]): string {
  const pieces = splices.map((splice, i) => text.slice(splices[i - 1]?.end ?? 0, splice.start) + splice.text);
  // A join copies, while `+` would keep the old text alive as a part of the new.
  return [...pieces, text.slice(splices.at(-1)?.end ?? 0)].join("");
}

/** Where `offset` is once the splices are made. */
export function shifted(offset: number, splices: Splice[]): number {
  let shift = 0;
  for (const { start, end, text } of splices) {
    if (start > offset) break;
    if (end > offset) return start + shift;
    shift += text.length - (end - start);
  }
  return offset + shift;
}

/** For `replaceAll`, the matches from left to right with no overlap; otherwise enough of them to report. */
function chosen(matches: Iterable<Place>, { replaceAll }: Edit): Place[] {
  const found: Place[] = [];
  for (const place of matches) {
    if (replaceAll && place.start < (found.at(-1)?.end ?? 0)) continue;
    if (found.push(place) > (replaceAll ? MOST_REPLACEMENTS : LISTED)) break;
  }
  return found;
}

/** How much the two share at the start and at the end. That is context, and the file's own bytes for it stay. */
function commonEnds(old: FoldedText, now: FoldedText): [number, number] {
  const [a, b] = [old.text, now.text];
  const most = Math.min(a.length, b.length);
  // Never between a letter and its accents, whichever form each of the three texts has them in.
  const cuts = (side: FoldedText, at: number) =>
    side.originalOffset(at) !== undefined && !/^[\p{M}\u1160-\u11ff]/u.test(side.text.slice(at, at + 2));
  let head = 0, tail = 0;
  while (head < most && a[head] === b[head]) head++;
  while (head > 0 && !(cuts(old, head) && cuts(now, head))) head--;
  while (tail < most - head && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  while (tail > 0 && !(cuts(old, a.length - tail) && cuts(now, b.length - tail))) tail--;
  return [head, tail];
}

/** Gives the end of the line at an offset, or on an open last line that of the line before. Offsets must not fall. */
function lineEndFinder(text: string, lineBreak: string): (offset: number) => string {
  const last = text.lastIndexOf(lineBreak);
  let next = -1;
  return (offset) => {
    if (next < offset) next = offset > last ? last : text.indexOf(lineBreak, offset);
    return lineBreak === "\n" && text[next - 1] === "\r" ? "\r\n" : lineBreak;
  };
}
