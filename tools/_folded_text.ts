import { occurrences } from "./_occurrences.ts";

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
export interface FoldedMatch {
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
