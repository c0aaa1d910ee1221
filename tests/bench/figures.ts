export function percentile(samples: readonly number[], percent: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(sorted.length * percent / 100) - 1)] ?? NaN;
}

export function median(samples: readonly number[]): number {
  return percentile(samples, 50);
}

/** The median of each field. */
export function medians<T extends Record<string, number>>(rounds: readonly T[]): T {
  return Object.fromEntries(Object.keys(rounds[0]).map((key) => [key, median(rounds.map((one) => one[key]))])) as T;
}

/** Less is better. A target is the highest ratio to the other figure, or a figure to stay under. */
export type Row = [label: string, unit: string, ours: number, theirs?: number, target?: Target];
type Target = { ratio: number } | { under: number };

/** Prints toolcrib's figures beside another's. */
export function printTable(other: string, rows: readonly Row[]): void {
  const lines = [
    ["", "toolcrib", other, "ratio", "target"],
    ...rows.map(([label, unit, ours, theirs = NaN, target]) => [
      label,
      figure(ours, unit),
      figure(theirs, unit),
      figure(ours / theirs, "x"),
      target ? verdict(ours, theirs, unit, target) : "",
    ]),
  ];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  for (const line of lines) {
    console.log("  " + line.map((cell, n) => n === 0 ? cell.padEnd(widths[n]) : cell.padStart(widths[n])).join("   "));
  }
  console.log();
}

function verdict(ours: number, theirs: number, unit: string, target: Target): string {
  const [bound, met] = "ratio" in target
    ? [figure(target.ratio, "x"), ours / theirs <= target.ratio]
    : [figure(target.under, unit), ours < target.under];
  return `${bound} ${met ? "   met" : "MISSED"}`;
}

function figure(value: number, unit: string): string {
  return Number.isFinite(value) ? `${value.toFixed(value < 0.1 ? 3 : value < 10 ? 2 : 0)} ${unit}` : "";
}
