export function percentile(samples: readonly number[], percent: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(sorted.length * percent / 100) - 1)] ?? NaN;
}

export function median(samples: readonly number[]): number {
  return percentile(samples, 50);
}

export interface Comparison {
  label: string;
  unit: string;
  ours: number;
  theirs: number;
}

/** Prints toolcrib beside a peer. Less is better, so a ratio under 1 is in toolcrib's favour. */
export function printComparison(peer: string, comparisons: readonly Comparison[]): void {
  const rows = [
    ["", "toolcrib", peer, "ratio"],
    ...comparisons.map(({ label, unit, ours, theirs }) => [
      label,
      figure(ours, unit),
      figure(theirs, unit),
      figure(ours / theirs, "x"),
    ]),
  ];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  for (const row of rows) {
    console.log("  " + row.map((cell, n) => n === 0 ? cell.padEnd(widths[n]) : cell.padStart(widths[n])).join("   "));
  }
}

function figure(value: number, unit: string): string {
  return Number.isFinite(value) ? `${value.toFixed(value < 10 ? 2 : 0)} ${unit}` : "n/a";
}
