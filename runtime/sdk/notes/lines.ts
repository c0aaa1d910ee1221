/** `text` with LF alone for line ends. A CRLF becomes a space and an LF, so that every offset stays true. */
export function withPlainLineEnds(text: string): string {
  return text.includes("\r") ? text.replaceAll("\r\n", " \n").replaceAll("\r", "\n") : text;
}

/** Gives the line, counting from 1, of an offset in `text`. */
export function lineFinder(text: string): (offset: number) => number {
  const plain = withPlainLineEnds(text);
  const starts = [0];
  for (let at = 0; (at = plain.indexOf("\n", at) + 1) > 0;) starts.push(at);
  return (offset) => Math.max(1, leadingCount(starts, (start) => start <= offset));
}

export function lineStart(text: string, offset: number): number {
  while (offset > 0 && !isLineEnd(text[offset - 1])) offset--;
  return offset;
}

/** Where the text of the line that holds `offset` ends. */
export function lineEnd(text: string, offset: number): number {
  while (offset < text.length && !isLineEnd(text[offset])) offset++;
  return offset;
}

export function nextLine(text: string, offset: number): number {
  const end = lineEnd(text, offset);
  return Math.min(text.length, end + (text.startsWith("\r\n", end) ? 2 : 1));
}

/** The line end for new lines: the text's first. */
export function newlineOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}

export function isLineEnd(character: string | undefined): boolean {
  return character === "\n" || character === "\r";
}

/** How many of `items` pass `test`, by binary search. Those that pass must come before those that do not. */
export function leadingCount<T>(items: readonly T[], test: (item: T) => boolean): number {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
