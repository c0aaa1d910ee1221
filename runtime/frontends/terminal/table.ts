import { clip, widthOf } from "./text_width.ts";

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
    const start = row.slice(0, -1).map((cell, i) => cell + " ".repeat(Math.max(0, widths[i] - widthOf(cell)) + GAP))
      .join("");
    return (start + clip(row.at(-1) ?? "", Math.max(NARROWEST_CLIP, columns - widthOf(start)))).trimEnd();
  });
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => line === "" ? "" : `  ${line}`);
}
