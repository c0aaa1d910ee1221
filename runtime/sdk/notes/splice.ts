/** Offsets into a note's text as it was given; `end` is not included. */
export interface Span {
  start: number;
  end: number;
}

export type Edit = Span & { text: string };

/** `text` with each span replaced. The spans may come in any order, and must not overlap. */
export function splice(text: string, edits: Edit[]): string {
  let result = "", at = 0;
  for (const { start, end, text: put } of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (!(at <= start && start <= end && end <= text.length)) {
      throw new RangeError(`The edit of ${start} to ${end} overlaps another, or is outside 0 to ${text.length}.`);
    }
    result += text.slice(at, start) + put;
    at = end;
  }
  return result + text.slice(at);
}
