// The Activity view: the audit log, filtered, counted and verified.
import { join } from "node:path";
import * as z from "npm:zod@4.6.7";
import { verifying } from "../../audit/chain.ts";
import { withPauses } from "../../changes/digest.ts";
import { makePrivateFolder } from "../../state/private_file.ts";
import { type ActivityIndex, byNewest, type Indexed, searchable } from "./activity_index.ts";
import type { ActivityCounts, ActivityFilter, ActivityPage, ActivityRow, ChainVerdict } from "./api.ts";
import { forbidden, type Handlers, isoTime, RouteError, taking, whole } from "./route.ts";
import { OWNER, sees, type Viewer } from "./viewer.ts";

const FACETS = ["tool", "outcome", "frontend", "principal", "workspace"] as const;
const MOST_FACET_VALUES = 200;

const text = z.string().optional();
const time = z.string().refine((one) => one === "" || Date.parse(one) >= 0, "This is not a time").optional();
const FILTER = {
  search: text,
  tool: text,
  outcome: text,
  frontend: text,
  principal: text,
  workspace: text,
  since: time,
  until: time,
};

const [SECOND, MINUTE, HOUR, DAY] = [1_000, 60_000, 3_600_000, 86_400_000];
/** Round spans keep the chart's bars in their places while time passes. */
const SPANS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 3, 4, 6, 12].map((count) => count * HOUR),
].sort((a, b) => a - b);

export function activityHandlers(index: ActivityIndex): Handlers<"activity"> {
  const rowsFor = async (viewer: Viewer) => {
    await index.refresh();
    return viewer === OWNER ? index.rows : index.rows.filter((row) => sees(viewer, row));
  };
  return {
    "GET /api/activity": taking({
      ...FILTER,
      before: z.string().regex(/^-?\d+ /, "This is not an earlier reply's next").optional(),
      limit: whole(1, 500).default(100),
    }, async ({ before, limit, ...filter }, { viewer }) => {
      const rows = await rowsFor(viewer);
      return { ...pageOf(rows.filter(matcherFor(filter)), before, limit), facets: facetsOf(rows) };
    }),
    "GET /api/activity/counts": taking(
      { ...FILTER, buckets: whole(1, 500).default(48) },
      async ({ buckets, ...filter }, { viewer }) =>
        countsOf((await rowsFor(viewer)).filter(matcherFor(filter)), filter, buckets),
    ),
    "GET /api/activity/record": taking({ key: z.string() }, async ({ key }, { viewer }) => {
      await index.refresh();
      const row = index.find(key);
      const record = row && sees(viewer, row) && index.recordOf(row);
      if (!record) throw new RouteError("NOT_FOUND", "The log does not have this record, or no longer does.");
      return { ...shown(row), record: { ...record } };
    }),
    "GET /api/activity/verify": (_, { viewer }) => {
      if (viewer !== OWNER && !viewer.isApprover) throw forbidden("Only an approver can verify the whole log.");
      return verify(index.folder);
    },
  };
}

/** Counts the writes to the log. A poll would have to look at each of its files, and there may be thousands. */
export class ActivityWatch implements Disposable {
  version = 0;
  readonly #watcher?: Deno.FsWatcher;

  constructor(folder: string, notify: (line: string) => void) {
    const warn = (error: unknown) =>
      notify(`The console's Activity is not live, since ${folder} cannot be watched: ${error}`);
    try {
      makePrivateFolder(join(folder, "pending"));
      this.#watcher = Deno.watchFs([folder, join(folder, "pending")], { recursive: false });
      this.#follow(this.#watcher).catch(warn);
    } catch (error) {
      warn(error);
    }
  }

  [Symbol.dispose](): void {
    this.#watcher?.close();
  }

  async #follow(watcher: Deno.FsWatcher): Promise<void> {
    for await (const { kind } of watcher) if (kind !== "access") this.version++;
  }
}

/** An empty field filters nothing. */
function matcherFor({ search = "", outcome, since, until, ...exact }: ActivityFilter): (row: Indexed) => boolean {
  const words = searchable(search).split(/\s+/).filter(Boolean);
  const outcomes = outcome ? outcome.split(",") : undefined;
  const [from, to] = [since ? Date.parse(since) : -Infinity, until ? Date.parse(until) : Infinity];
  const fields = Object.entries(exact).filter(([, value]) => value) as [keyof typeof exact, string][];
  return (row) =>
    row.at >= from && row.at <= to && (outcomes?.includes(row.outcome) ?? true) &&
    fields.every(([name, value]) => row[name] === value || facetOf(row, name) === value) &&
    words.every((word) => row.text.includes(word));
}

/** A page starts after a time and a key, so that records that come or go meanwhile do not shift it. */
function pageOf(rows: Indexed[], before: string | undefined, limit: number): Omit<ActivityPage, "facets"> {
  const after = before && { at: parseInt(before), key: before.slice(before.indexOf(" ") + 1) };
  const start = after ? rows.findLastIndex((row) => byNewest(row, after) <= 0) + 1 : 0;
  const page = rows.slice(start, start + limit);
  const last = start + limit < rows.length ? page.at(-1) : undefined;
  return { records: page.map(shown), total: rows.length, next: last && `${last.at} ${last.key}` };
}

function shown({ at, text: _text, place: _place, ...row }: Indexed): ActivityRow {
  return { ...row, time: isoTime(at) };
}

const knownFacets = new WeakMap<Indexed[], ActivityPage["facets"]>();

function facetsOf(rows: Indexed[]): ActivityPage["facets"] {
  if (!knownFacets.has(rows)) {
    const facets = Object.fromEntries(FACETS.map((name) => [name, commonest(rows, name)]));
    knownFacets.set(rows, facets as ActivityPage["facets"]);
  }
  return knownFacets.get(rows)!;
}

/** A person is chosen by name. */
function facetOf(row: Indexed, name: typeof FACETS[number]): string | undefined {
  return name === "principal" ? row.person ?? row.principal : row[name];
}

function commonest(rows: Indexed[], name: typeof FACETS[number]): string[] {
  const counts = new Map<string, number>();
  for (const row of rows) {
    const value = facetOf(row, name);
    if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_FACET_VALUES).map(([value]) => value);
}

function countsOf(rows: Indexed[], { since, until }: ActivityFilter, wanted: number): ActivityCounts {
  if (rows.length === 0) return { bucketMs: SECOND, buckets: [], totals: {} };
  const from = since ? Date.parse(since) : rows.at(-1)!.at;
  const to = until ? Date.parse(until) : Math.max(Date.now(), rows[0].at);
  const least = (to - from) / wanted;
  const bucketMs = SPANS.find((span) => span >= least) ?? Math.ceil(least / DAY) * DAY;
  const first = Math.floor(from / bucketMs);
  const buckets = Array.from({ length: Math.floor(to / bucketMs) - first + 1 }, (_, i) => ({
    start: isoTime((first + i) * bucketMs),
    counts: Object.create(null),
  }));
  const totals = Object.create(null);
  for (const { at, outcome } of rows) {
    const { counts } = buckets[Math.floor(at / bucketMs) - first];
    counts[outcome] = (counts[outcome] ?? 0) + 1;
    totals[outcome] = (totals[outcome] ?? 0) + 1;
  }
  return { bucketMs, buckets, totals };
}

async function verify(folder: string): Promise<ChainVerdict> {
  const { faults, ...verdict } = await withPauses(verifying(folder));
  const explained = faults.map(({ file, line, problem }) => ({
    file,
    message: line ? `Line ${line}: ${problem}` : problem,
  }));
  return { ...verdict, faults: explained, checked: isoTime(Date.now()) };
}
