import type { Span } from "./blocks.ts";
import type { Measure } from "./wrap.ts";

/** Shares out a table's width, padding included. Narrow columns get what they need, and the others split the rest. */
export function columnWidths(rows: Span[][][], total: number, padding: number, measure: Measure): number[] {
  const widthOf = (cell: Span[]) => cell.reduce((sum, span) => sum + measure(span), 0);
  const wanted = rows[0].map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 1) + 2 * padding + 2
  );
  const widths = [...wanted];
  let left = total;
  for (const [rank, column] of [...wanted.keys()].sort((a, b) => wanted[a] - wanted[b]).entries()) {
    widths[column] = Math.min(wanted[column], left / (wanted.length - rank));
    left -= widths[column];
  }
  return widths.map((width) => width * total / (total - left));
}

/** A table of many columns gets smaller type, so that each still holds a few characters. */
export function tableFontSize(columns: number, total: number, usual: number): number {
  return Math.max(2, Math.min(usual, Math.floor(total / columns / 5)));
}
