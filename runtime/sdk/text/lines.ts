/** The character that ends lines: a CR only in text with no LF at all, as from the classic Mac OS. */
export function breakOf(text: string): "\n" | "\r" {
  return text.includes("\r") && !text.includes("\n") ? "\r" : "\n";
}

/** The lines, each with its end. */
export function linesOf(text: string, lineBreak = breakOf(text)): string[] {
  return [...splitLines(text, lineBreak)];
}

/** The same one at a time, since a list of short lines takes many times the memory of their text. */
export function* splitLines(text: string, lineBreak = breakOf(text)): Generator<string> {
  for (let start = 0; start < text.length;) {
    const end = text.indexOf(lineBreak, start) + 1 || text.length;
    yield text.slice(start, end);
    start = end;
  }
}

function endOf(line: string): string {
  return line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : line.endsWith("\r") ? "\r" : "";
}

export function withoutLineEnd(line: string): string {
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
export function joinOver(
  old: string,
  lineBreak: "\n" | "\r",
  lines: string[],
  usual: string,
  key = (line: string) => line,
): string {
  const starts = startsOfTwins(old, lineBreak, lines, key);
  const oldLineAt = (start: number) => old.slice(start, old.indexOf(lineBreak, start) + 1 || old.length);
  let next = 0;
  return lines.map((line) => {
    if (!line.endsWith("\n")) return line;
    const body = line.slice(0, -1);
    const twin = starts.get(key(body))?.pop();
    const replaced = oldLineAt(twin ?? next);
    next = (twin ?? next) + replaced.length;
    return twin === undefined ? body + (endOf(replaced) || usual) : replaced;
  }).join("");
}

/** For each key among `lines`, where the old lines with that key start, last first. No more are kept than are needed. */
function startsOfTwins(old: string, lineBreak: "\n" | "\r", lines: string[], key: (line: string) => string) {
  const needed = new Map<string, number>();
  for (const line of lines) {
    const name = key(line.slice(0, -1));
    needed.set(name, (needed.get(name) ?? 0) + 1);
  }
  const starts = new Map<string, number[]>();
  let start = 0;
  for (const line of splitLines(old, lineBreak)) {
    const name = key(withoutLineEnd(line));
    const found = starts.get(name) ?? [];
    if (endOf(line) && found.length < (needed.get(name) ?? 0)) {
      found.push(start);
      starts.set(name, found);
    }
    start += line.length;
  }
  for (const found of starts.values()) found.reverse();
  return starts;
}

/** `text` with the line ends of the file that it replaces, unless it has a CR and so speaks for itself. */
export function withLineEndsOf(old: string, text: string): string {
  if (text.includes("\r") || !old.includes("\r")) return text;
  const lineBreak = breakOf(old);
  const usual = old.endsWith("\r\n", old.lastIndexOf("\n") + 1) ? "\r\n" : lineBreak;
  return /(?<!\r)\n/.test(old) ? joinOver(old, lineBreak, linesOf(text), usual) : text.replaceAll("\n", usual);
}
