/** The character that ends lines: a CR only in text with no LF at all, as from the classic Mac OS. */
export function breakOf(text: string): "\n" | "\r" {
  return text.includes("\r") && !text.includes("\n") ? "\r" : "\n";
}

/** The lines, each with its end. */
export function linesOf(text: string, lineBreak = breakOf(text)): string[] {
  const lines: string[] = [];
  for (let start = 0; start < text.length;) {
    const end = text.indexOf(lineBreak, start) + 1 || text.length;
    lines.push(text.slice(start, end));
    start = end;
  }
  return lines;
}

function endOf(line: string): string {
  return line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : line.endsWith("\r") ? "\r" : "";
}

export function withoutEnd(line: string): string {
  return line.slice(0, line.length - endOf(line).length);
}

/** The line, counting from 1, of each offset. */
export function lineNumbers(text: string, offsets: number[]): number[] {
  const lineBreak = breakOf(text);
  const lines = new Map<number, number>();
  let line = 1, next = text.indexOf(lineBreak);
  for (const offset of offsets.toSorted((a, b) => a - b)) {
    for (; next >= 0 && next < offset; line++) next = text.indexOf(lineBreak, next + 1);
    lines.set(offset, line);
  }
  return offsets.map((offset) => lines.get(offset)!);
}

/**
 * Joins `lines`, which end in LF, to take the place of `old`. A line that `old` has too (by `key`) keeps its old bytes;
 * any other takes the end of the old line whose place it has, or else `usual`.
 */
export function joinOver(old: string[], lines: string[], usual: string, key = (line: string) => line): string {
  const places = Map.groupBy([...old.keys()].reverse().filter((i) => endOf(old[i])), (i) => key(withoutEnd(old[i])));
  let place = 0;
  return lines.map((line) => {
    if (!line.endsWith("\n")) return line;
    const body = line.slice(0, -1);
    const same = places.get(key(body))?.pop();
    place = (same ?? place) + 1;
    return same === undefined ? body + (endOf(old[place - 1] ?? "") || usual) : old[same];
  }).join("");
}

/** `text` with the line ends of the file that it replaces, unless it has a CR and so speaks for itself. */
export function withLineEndsOf(old: string, text: string): string {
  if (text.includes("\r") || !old.includes("\r")) return text;
  const lines = linesOf(old);
  const usual = lines.map(endOf).findLast((end) => end === "\r\n" || end === breakOf(old)) ?? "\n";
  return /(?<!\r)\n/.test(old) ? joinOver(lines, linesOf(text), usual) : text.replaceAll("\n", usual);
}
