/** Offsets into a text. `end` is not included. */
export interface Span {
  start: number;
  end: number;
}

/** `text` replaces the span. */
export interface Splice extends Span {
  text: string;
}

/** `text` with each span replaced. The spans may come in any order, and must not overlap. */
export function splice(text: string, splices: Splice[]): string {
  const pieces: string[] = [];
  let at = 0;
  for (const { start, end, text: replacement } of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (!(at <= start && start <= end && end <= text.length)) {
      throw new RangeError(`The edit of ${start} to ${end} overlaps another, or is outside 0 to ${text.length}.`);
    }
    pieces.push(text.slice(at, start) + replacement);
    at = end;
  }
  pieces.push(text.slice(at));
  // `join` makes a copy. With `+`, the result would refer to the old text and keep it in memory.
  return pieces.join("");
}
