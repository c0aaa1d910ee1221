import { ToolError } from "../../core/result.ts";
import { breakOf, joinOver, lineNumbers, linesOf, withoutLineEnd } from "./lines.ts";
import type { Splice } from "./splice.ts";

const LISTED = 20;
const MOST_REPLACEMENTS = 1_000_000;
const LONGEST_TEXT = 64 * 2 ** 20;

export interface TextEdit {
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

/**
 * The least that must change in `text` for an edit, in order. `label` names the edit's `old` in an error, which tells
 * of the text's lines only if `mayShow`.
 */
export function splicesFor(text: string, edit: TextEdit, label: string, mayShow = true): Splice[] {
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

/** For `replaceAll`, the matches from left to right with no overlap; otherwise enough of them to report. */
function chosen(matches: Iterable<Place>, { replaceAll }: TextEdit): Place[] {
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

/** A CRLF, a letter with its accents (or a Hangul syllable in parts), or a sign that NFC replaces on its own. */
const FOLDABLE =
  /\r\n?|[^\r\n]?[\p{M}\u1160-\u11ff]{1,30}|[\u0374\u037e\u0387\u1f71-\u1ffd\u2126\u212a\u212b\uf900-\ufaff]/gu;

const MAY_COMPOSE = /[\p{M}\u1160-\u11ff\u0374\u037e\u0387\u1f71-\u1ffd\u2126\u212a\u212b\uf900-\ufaff]/u;
/** A character that is never folded together with the one before it. */
const FRESH_START = /[^\n\p{M}\u1160-\u11ff]|(?<!\r)\n/gu;
const WINDOW = 32 * 1024;
/** Folding makes one character of at most this many. */
const MOST_FOLDED = 4;

/** A match in a window of the text. `offsetOf` takes an offset in the folded match to one in the whole original. */
interface FoldedMatch {
  start: number;
  end: number;
  offsetOf(at: number): number;
}

/** Where the folded text `wanted` occurs in `text`, overlaps included. Only a window of `text` is folded at a time. */
export function* foldedMatches(text: string, wanted: string, loneCr: boolean, window = WINDOW): Generator<FoldedMatch> {
  const longestMatch = wanted.length * MOST_FOLDED;
  const cutFrom = (at: number) => {
    // An offset in the middle of a surrogate pair would be moved back.
    FRESH_START.lastIndex = text.codePointAt(at - 1)! > 0xffff ? at + 1 : at;
    return FRESH_START.exec(text)?.index ?? text.length;
  };
  for (let next = 0; next < text.length;) {
    const base = next;
    next = cutFrom(base + Math.max(window, longestMatch));
    const folded = new FoldedText(text.slice(base, cutFrom(next + longestMatch)), loneCr);
    for (const at of occurrences(folded.text, wanted)) {
      const [start, end] = [folded.originalOffset(at), folded.originalOffset(at + wanted.length)];
      if (start === undefined || end === undefined) continue;
      if (base + start >= next) break;
      yield { start: base + start, end: base + end, offsetOf: (inner) => base + folded.originalOffset(at + inner)! };
    }
  }
}

/** Text with LF for each line end and its accents composed, and the way back to offsets in the original. */
export class FoldedText {
  readonly text: string;
  /** For each piece that folding changed: where it starts and ends here, and where it ends in the original. */
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  readonly #originalEnds: number[] = [];

  /** A CR alone ends a line only if `loneCr`; elsewhere it is a character like any other. */
  constructor(readonly original: string, loneCr: boolean) {
    let shift = 0;
    // Most text needs no slow search for accents.
    const pattern = MAY_COMPOSE.test(original) ? FOLDABLE : /\r\n?/g;
    this.text = original.replace(pattern, (piece: string, at: number) => {
      const folded = piece === "\r\n" || (piece === "\r" && loneCr) ? "\n" : piece.normalize("NFC");
      if (folded === piece) return piece;
      this.#starts.push(at + shift);
      this.#ends.push(at + shift + folded.length);
      this.#originalEnds.push(at + piece.length);
      shift += folded.length - piece.length;
      return folded;
    });
  }

  /** The offset in the original; `undefined` inside a folded piece or a surrogate pair, where there is no cutting. */
  originalOffset(at: number): number | undefined {
    if (at > 0 && this.text.codePointAt(at - 1)! > 0xffff) return undefined;
    let low = 0, high = this.#starts.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#starts[middle] < at) low = middle + 1;
      else high = middle;
    }
    if (low === 0) return at;
    return at < this.#ends[low - 1] ? undefined : this.#originalEnds[low - 1] + at - this.#ends[low - 1];
  }
}

const SHOWN_LINES = 8;
const WIDTH = 200;
/** The search holds each line several times over. */
const LONGEST_SEARCHED = 4_000_000;

/** Where `text` comes closest to `wanted`, which it does not hold, in words that help to correct the call. */
function nearMiss(text: string, wanted: string): string {
  if (text.length > LONGEST_SEARCHED) {
    return `Near lines are not looked for in more than ${LONGEST_SEARCHED} characters. Use search_files.`;
  }
  const lines = linesOf(new FoldedText(text, breakOf(text) === "\r").text).map(withoutLineEnd);
  if (lines.length === 0) return "The file is empty: use write_file.";
  const show = (indexes: number[]) => indexes.map((i) => `\n${i + 1}: ${quoted(lines[i])}`).join("");
  const squeezed = lines.map(squeeze);
  const joined = squeezed.join("");
  const target = squeeze(wanted);
  const [at] = target === "" ? [] : occurrences(joined, target);
  if (at !== undefined) {
    const found: number[] = [];
    for (let i = 0, end = 0; end < at + target.length && found.length < SHOWN_LINES; i++) {
      if ((end += squeezed[i].length) > at) found.push(i);
    }
    return `Only white space differs here; copy it exactly:${show(found)}`;
  }
  // The first line that the file lacks is the one to correct.
  const parts = linesOf(wanted).map(squeeze).filter(Boolean);
  const lacking = parts.slice(0, 20).find((part) => occurrences(joined, part).next().done) ?? parts[0] ?? "";
  const pairs = pairsOf(lacking);
  const nearest = squeezed
    .map((line, index) => ({ index, score: likeness(pairs, line) }))
    .filter(({ score }) => score >= 0.4)
    .sort((a, b) => b.score - a.score)
    .slice(0, 3);
  return nearest.length === 0
    ? "Nothing in it is near. Read the file again."
    : `The nearest lines:${show(nearest.map(({ index }) => index))}`;
}

function squeeze(text: string): string {
  return text.replace(/[\s\u200b]+/g, "");
}

/** With odd spaces spelt out, since they look like the plain one. */
function quoted(line: string): string {
  const shown = JSON.stringify(line.slice(0, WIDTH))
    .replace(/[^\S ]|\u200b/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return line.length > WIDTH ? `${shown}...` : shown;
}

function pairsOf(text: string): Set<number> {
  const lower = text.slice(0, WIDTH).toLowerCase();
  const pairs = new Set<number>();
  for (let i = 1; i < lower.length; i++) pairs.add((lower.charCodeAt(i - 1) << 14) ^ lower.charCodeAt(i));
  return pairs;
}

/** The share of `wanted` pairs of letters that the line has, less a little for all else that it has. */
function likeness(wanted: Set<number>, line: string): number {
  const pairs = pairsOf(line);
  let common = 0;
  for (const pair of pairs) if (wanted.has(pair)) common++;
  return common / (wanted.size + (pairs.size - common) / 10 || 1);
}

/** Above this length `indexOf` can take quadratic time on repetitive text. */
const LONGEST_PLAIN = 200;

/** Every offset at which `wanted` starts in `text`, overlaps included, in linear time. */
function* occurrences(text: string, wanted: string): Generator<number> {
  if (wanted.length <= LONGEST_PLAIN) {
    for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0 && at < text.length;) yield at;
    return;
  }
  // Knuth, Morris and Pratt.
  const borders = new Int32Array(wanted.length);
  const extend = (matched: number, code: number) => {
    while (matched > 0 && wanted.charCodeAt(matched) !== code) matched = borders[matched - 1];
    return wanted.charCodeAt(matched) === code ? matched + 1 : 0;
  };
  for (let i = 1; i < wanted.length; i++) borders[i] = extend(borders[i - 1], wanted.charCodeAt(i));
  for (let i = 0, matched = 0; i < text.length; i++) {
    matched = extend(matched, text.charCodeAt(i));
    if (matched === wanted.length) yield i + 1 - matched;
  }
}
