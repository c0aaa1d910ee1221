/** @jsxImportSource preact */
// Calls over time, stacked by how they ended.
import type { VNode } from "preact";
import type { ActivityFilter } from "../../api.ts";
import { number, timeOf, type Tone, toneOf } from "../format.ts";
import { useQuery } from "../query.ts";

const GROUPS: [Tone, string][] = [["good", "succeeded"], ["warn", "refused"], ["bad", "failed"], ["info", "other"]];

function grouped(counts: Record<string, number>): { tone: Tone; label: string; count: number }[] {
  return GROUPS.map(([tone, label]) => {
    const count = Object.entries(counts).reduce((sum, [outcome, n]) => toneOf(outcome) === tone ? sum + n : sum, 0);
    return { tone, label, count };
  }).filter(({ count }) => count > 0);
}

function inWords(counts: Record<string, number>): string {
  return grouped(counts).map(({ label, count }) => `${number(count)} ${label}`).join(", ") || "no calls";
}

export function Chart({ filter }: { filter: ActivityFilter }): VNode {
  const { data } = useQuery("GET /api/activity/counts", filter, { topic: "activity", keep: true });
  const { buckets = [], totals = {} } = data ?? {};
  const highest = Math.max(1, ...buckets.map(({ counts }) => Object.values(counts).reduce((sum, n) => sum + n, 0)));
  return (
    <div class="chart">
      <div class="bars" role="img" aria-label={`Calls over time: ${inWords(totals)}`}>
        {buckets.map(({ start, counts }) => (
          <div key={start} class="bar" title={`From ${timeOf(start)}: ${inWords(counts)}`}>
            {grouped(counts).map(({ tone, count }) => (
              <span key={tone} class={tone} style={{ height: `${100 * count / highest}%` }} />
            ))}
          </div>
        ))}
      </div>
      <div class="legend small muted">
        <span class="since">{buckets.length > 0 && `Since ${timeOf(buckets[0].start)}`}</span>
        {grouped(totals).map(({ tone, label, count }) => (
          <span key={tone} class={`outcome ${tone}`}>{number(count)} {label}</span>
        ))}
      </div>
    </div>
  );
}
