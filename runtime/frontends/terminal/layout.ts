const GAP = 2;
// One long cell overflows its column, so that it does not push every other row apart.
const WIDEST_COLUMN = 60;
const NARROWEST_CLIP = 20;

/** Aligns rows of printable cells. With `columns`, the last cell of each row is cut to fit. */
export function table(rows: readonly (readonly string[])[], columns = Infinity): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, i) => widths[i] = Math.max(widths[i] ?? 0, Math.min(widthOf(cell), WIDEST_COLUMN)));
  }
  return rows.map((row) => {
    const padded = row.slice(0, -1).map((cell, i) => cell + " ".repeat(Math.max(0, widths[i] - widthOf(cell)) + GAP));
    const start = padded.join("");
    const room = Math.max(NARROWEST_CLIP, columns - widthOf(start));
    return (start + clip(row.at(-1) ?? "", room)).trimEnd();
  });
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => line === "" ? "" : `  ${line}`);
}

// These ranges approximate the `string-width` package, which is too slow to load in every command.
const NO_WIDTH = /[\p{Mn}\p{Me}\u200c\u200d]/u;
const DOUBLE_WIDTH =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

/** The columns that a line of printable text takes in most terminals. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const char of text) {
    if (NO_WIDTH.test(char)) continue;
    width += DOUBLE_WIDTH.test(char) ? 2 : 1;
  }
  return width;
}

/** `text`, ending in an ellipsis if it had to be cut to fit. */
export function clip(text: string, columns: number): string {
  if (widthOf(text) <= columns) return text;
  let kept = "";
  let width = 0;
  for (const char of text) {
    width += widthOf(char);
    if (width >= columns) break;
    kept += char;
  }
  return `${kept}…`;
}

/** `text` as rows that fit, broken after a space where there is one. */
export function wrap(text: string, columns: number): string[] {
  const rows: string[] = [];
  let row = "";
  let width = 0;
  for (const char of text) {
    if (width + widthOf(char) > columns && row !== "") {
      const end = row.lastIndexOf(" ") + 1 || row.length;
      rows.push(row.slice(0, end).trimEnd());
      row = row.slice(end);
      width = widthOf(row);
    }
    row += char;
    width += widthOf(char);
  }
  return [...rows, row];
}
