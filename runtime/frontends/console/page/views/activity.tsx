/** @jsxImportSource preact */
// The audit log.
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ActivityFilter, ActivityPage, ActivityRow } from "../../api.ts";
import { Pager, Panes, Rows } from "../components/panes.tsx";
import { Badge, Empty, Loaded, Outcome, SearchBox, Select, Time } from "../components/parts.tsx";
import { Line } from "../components/text.tsx";
import { session } from "../connection.ts";
import { folderLabel } from "../components/workspace.tsx";
import { amount, callerOf, duration, number, outcomeInWords } from "../format.ts";
import { usePages, useQuery } from "../query.ts";
import { replaceRoute, route } from "../route.ts";
import { usePointerOver, useSteadyRows } from "../steady.ts";
import { Chart } from "./activity_chart.tsx";
import { ChainStatus, RecordDetail } from "./activity_record.tsx";

const TYPING_MS = 200;
const PERIODS = [["", "All time"], ["1", "Last hour"], ["24", "Last 24 hours"], ["168", "Last 7 days"]];
const FACETS = [
  { name: "outcome", label: "outcome", all: "All outcomes", inWords: outcomeInWords },
  { name: "tool", label: "tool", all: "All tools", inWords: String },
  { name: "frontend", label: "front end", all: "All front ends", inWords: String },
  { name: "principal", label: "caller", all: "All callers", inWords: String },
  { name: "workspace", label: "workspace", all: "All workspaces", inWords: folderLabel },
] as const;

export function Activity(): VNode {
  const { id, params } = route.value;
  const filterKey = JSON.stringify(params);
  const filter = useMemo((): ActivityFilter => {
    const { search, outcome, tool, frontend, principal, workspace } = params;
    const start = new Date(Date.now() - Number(params.hours) * 3_600_000);
    return { search, outcome, tool, frontend, principal, workspace, since: start.toJSON() ?? undefined };
  }, [filterKey]);
  const pages = usePages(filterKey);
  const query = useQuery("GET /api/activity", { ...filter, before: pages.before }, { topic: "activity", keep: true });
  const [held, overList] = usePointerOver();
  const [rows, heldBack] = useSteadyRows(query.data?.records ?? [], ({ key }) => key, { held, listKey: query.key });
  if (query.data?.facets.tool.length === 0) return <NoActivity />;

  const list = (
    <>
      <div class="list-head">
        <h1>Activity</h1>
        {/* The check reads the whole log, and would slow the first page down. */}
        {query.key && session.value?.member?.isApprover !== false && <ChainStatus />}
      </div>
      <Filters facets={query.data?.facets} />
      <Chart filter={filter} />
      <div key={query.key} class="scroll log" aria-busy={query.loading} {...overList}>
        <Loaded query={query}>
          {() =>
            rows.length === 0 ? <NoMatch /> : (
              <Rows
                label="Records"
                current={id}
                rows={rows.map(({ row }) => ({ id: row.key, content: <RecordRow record={row} /> }))}
              />
            )}
        </Loaded>
      </div>
      <div class="list-foot">
        <span class="muted">
          {query.data && amount(query.data.total, "record")}
          {heldBack > 0 && `. ${number(heldBack)} new, shown when the pointer leaves the list`}
        </span>
        <Pager pages={pages} next={query.data?.next} />
      </div>
    </>
  );
  return <Panes list={list} wide>{id && <RecordDetail key={id} recordKey={id} />}</Panes>;
}

function setFilter(name: string, value: string): void {
  replaceRoute({ ...route.value, params: { ...route.value.params, [name]: value } });
}

function Filters({ facets }: { facets?: ActivityPage["facets"] }): VNode {
  const { params } = route.value;
  const search = params.search ?? "";
  const [typed, setTyped] = useState(search);
  // The box follows the address, but not its own search, which would take back the keys that were typed meanwhile.
  const sent = useRef(search);
  useEffect(() => {
    if (search !== sent.current) setTyped(sent.current = search);
  }, [search]);
  useEffect(() => {
    if (typed === search) return;
    const timer = setTimeout(() => setFilter("search", sent.current = typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const useful = FACETS.filter(({ name }) =>
    params[name] || (facets?.[name].length ?? 0) > (name === "principal" ? 0 : 1)
  );
  const optionsOf = ({ name, all, inWords }: typeof FACETS[number]) => {
    const values = facets?.[name].toSorted() ?? [];
    return [["", all], ...values.map((value) => [value, inWords(value)])];
  };
  return (
    <div class="filters" role="search">
      <SearchBox label="Search the log" value={typed} onChange={setTyped} />
      <Select label="period" value={params.hours ?? ""} options={PERIODS} onChange={(to) => setFilter("hours", to)} />
      {useful.map((facet) => (
        <Select
          key={facet.name}
          label={facet.label}
          value={params[facet.name] ?? ""}
          options={optionsOf(facet)}
          onChange={(to) => setFilter(facet.name, to)}
        />
      ))}
    </div>
  );
}

function RecordRow({ record }: { record: ActivityRow }): VNode {
  return (
    <>
      <span class="log-time muted">
        <Time iso={record.time} />
      </span>
      <span class="log-outcome cut">
        <Outcome outcome={record.outcome} />
      </span>
      <strong class="log-tool cut">
        <Line value={record.tool} />
      </strong>
      <span class="log-summary cut mono">
        {record.dryRun && <Badge>Dry run</Badge>}
        <Line value={record.summary} />
      </span>
      <span class="log-caller cut muted">
        <Line value={callerOf(record)} />
      </span>
      <span class="log-duration muted">{record.durationMs !== undefined && duration(record.durationMs)}</span>
    </>
  );
}

function NoActivity(): VNode {
  return (
    <Empty icon="activity" title="No calls yet" level="h1">
      <p>Every call of a tool appears here as it happens, from any client, whether it ran, failed or was refused.</p>
      <p>
        Connect an MCP client to <code>toolcrib mcp</code>, or <a href="#/tools">try a tool</a>.
      </p>
    </Empty>
  );
}

function NoMatch(): VNode {
  return (
    <Empty icon="search" title="No record matches">
      <a class="button" href="#/activity">Clear the filters</a>
    </Empty>
  );
}
