/** @jsxImportSource preact */
// A workspace's tools, and the files that failed to become one.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ToolDetail, ToolList, ToolRow } from "../../api.ts";
import { Detail, Panes, type Row, Rows } from "../components/panes.tsx";
import {
  Badge,
  Bullets,
  Classes,
  Disclosure,
  Empty,
  Facts,
  Loaded,
  Note,
  SearchBox,
  Section,
} from "../components/parts.tsx";
import { Block, Line, Text, Value } from "../components/text.tsx";
import { InWorkspace, type WorkspaceProps } from "../components/workspace.tsx";
import { amount, duration, number } from "../format.ts";
import { useQuery } from "../query.ts";
import { linkTo, route } from "../route.ts";
import { usePointerOver, useSteadyRows } from "../steady.ts";
import { isTeam } from "../team.ts";
import { ToolForm } from "./tools_form.tsx";

const PERMISSIONS = { APPROVE: ["good", "Runs"], ASK_USER: ["warn", "Asks"], DENY: ["bad", "Denied"] };

export function Tools(): VNode {
  return <InWorkspace view={ToolsOf} />;
}

function ToolsOf({ workspace, picker }: WorkspaceProps): VNode {
  const query = useQuery("GET /api/tools", { workspace }, { topic: "tools" });
  const [search, setSearch] = useState("");
  const [held, overList] = usePointerOver();
  const all = query.data ? rowsOf(query.data, search.toLowerCase()) : [];
  const [rows] = useSteadyRows(all, ({ id }) => id, { held, appends: true, listKey: query.key + search });
  const { id } = route.value;
  const list = (
    <>
      <div class="list-head">
        <h1>Tools</h1>
        {picker}
      </div>
      <div class="filters">
        <SearchBox label="Find a tool" value={search} onChange={setSearch} />
      </div>
      <div class="scroll" {...overList}>
        <Loaded query={query}>
          {({ notices }) => (
            <>
              {notices.map((notice) => (
                <Note key={notice} tone="warn">
                  <Text value={notice} />
                </Note>
              ))}
              <Rows
                label="Tools"
                current={id}
                rows={rows.map(({ row, gone }) => gone ? { ...row, faded: true } : row)}
              />
              {rows.length === 0 && <p class="list-note">No tool matches.</p>}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
  const problems = query.data?.problems.filter(({ file }) => file === id) ?? [];
  return (
    <Panes list={list}>
      {query.data && (
        <>
          {!id && <Overview {...query.data} />}
          {id && problems.length > 0 && <Broken key={id} problems={problems} />}
          {id && problems.length === 0 && (
            query.data.tools.some(({ name }) => name === id)
              ? <Tool key={workspace + id} workspace={workspace} name={id} />
              : <Absent name={id} />
          )}
        </>
      )}
    </Panes>
  );
}

/** Broken files come first, then the user's own tools, and last the built-in ones that cannot run. */
function rowsOf({ tools, problems }: ToolList, search: string): Row[] {
  const matches = (...texts: string[]) => texts.some((text) => text.toLowerCase().includes(search));
  const row = (id: string, name: string, description: string, badges: VNode, faded = false): Row => ({
    id,
    faded,
    content: (
      <>
        <span class="row-line">
          <strong class="cut">
            <Line value={name} />
          </strong>
          {badges}
        </span>
        <span class="cut muted small">
          <Line value={description.replace(/\n+/g, " ")} />
        </span>
      </>
    ),
  });
  return [
    ...problems.filter(({ file }) => matches(file))
      .map(({ file, message }) => row(file, fileName(file), message, <Badge tone="bad">Broken</Badge>)),
    ...tools.filter(({ name, description }) => matches(name, description))
      .toSorted((a, b) => rankOf(a) - rankOf(b))
      .map((tool) => row(tool.name, tool.name, tool.description, <ToolBadges tool={tool} />, !tool.enabled)),
  ];
}

function rankOf({ builtIn, enabled, permission }: ToolRow): number {
  if (!builtIn) return 0;
  return enabled && permission !== "DENY" ? 1 : 2;
}

function fileName(path: string): string {
  return path.split(/[\\/]/).at(-1)!;
}

function ToolBadges({ tool }: { tool: ToolRow & Partial<ToolDetail> }): VNode {
  const [tone, words] = tool.enabled ? PERMISSIONS[tool.permission] : ["plain", "Off"];
  return (
    <>
      {tool.server?.confined === false && <Badge tone="bad">Unconfined</Badge>}
      <Classes classes={tool.classes ?? [tool.classification]} />
      <span class={`outcome permission ${tone}`}>{words}</span>
    </>
  );
}

function Overview({ tools, policy }: ToolList): VNode {
  const count = (permission: string) =>
    number(tools.filter((one) => one.enabled && one.permission === permission).length);
  return (
    <Empty icon="tools" title={amount(tools.length, "tool")}>
      <p>
        Under the policy <Text value={policy} />, {count("APPROVE")} run unasked, {count("ASK_USER")} ask first and{" "}
        {count("DENY")} are denied. Choose one to see what it can do, and to try it.
      </p>
      <p hidden={isTeam}>
        <code>toolcrib new NAME</code> starts a tool of your own.
      </p>
    </Empty>
  );
}

function Broken({ problems }: Pick<ToolList, "problems">): VNode {
  const [{ file }] = problems;
  return (
    <Detail title={<Line value={fileName(file)} />} badges={<Badge tone="bad">Broken</Badge>}>
      <Facts facts={{ File: file }} />
      <Section title="Why it did not load">
        {problems.map(({ message }) => <Block key={message} value={message} />)}
      </Section>
      <p class="muted">It loads by itself once you have fixed and saved it.</p>
    </Detail>
  );
}

function Absent({ name }: { name: string }): VNode {
  return (
    <Detail title={<Line value={fileName(name)} />}>
      <p class="muted">No tool here has this name. If it was a broken file, that has been fixed or removed.</p>
    </Detail>
  );
}

function Tool({ workspace, name }: { workspace: string; name: string }): VNode {
  const query = useQuery("GET /api/tools/tool", { workspace, name }, { topic: "tools" });
  return (
    <Detail title={<Line value={name} />} badges={query.data && <ToolBadges tool={query.data} />}>
      <Loaded query={query}>{(tool) => <ToolFacts workspace={workspace} tool={tool} />}</Loaded>
    </Detail>
  );
}

function ToolFacts({ workspace, tool }: { workspace: string; tool: ToolDetail }): VNode {
  const { timeoutMs, memoryMb, outputBytes } = tool.limits;
  const outputKb = Math.ceil(outputBytes / 1000);
  return (
    <>
      <p class="prose">
        <Text value={tool.description} lines />
      </p>
      {tool.server?.confined === false && (
        <Note tone="warn">This tool's server runs outside the wall, so nothing enforces its class.</Note>
      )}
      <Facts
        facts={{
          "Permission": tool.reason,
          "It can": tool.grants.length > 0 && <Bullets items={tool.grants} />,
          "Limits": `${duration(timeoutMs)}, ${number(memoryMb)} MB, ${number(outputKb)} KB of output`,
          "From": tool.server ? `The server ${tool.server.name}` : tool.builtIn ? "Built in" : tool.file,
          "Calls": <a href={linkTo({ view: "activity", params: { tool: tool.name } })}>Show in Activity</a>,
        }}
      />
      {tool.source !== undefined && (
        <Disclosure title="Source">
          <pre class="block"><Text value={tool.source.replaceAll("\r\n", "\n")} lines /></pre>
        </Disclosure>
      )}
      <Disclosure title="Schemas">
        <Value value={{ input: tool.inputSchema, output: tool.outputSchema }} />
      </Disclosure>
      <Section title="Try it">
        <ToolForm workspace={workspace} tool={tool} />
      </Section>
    </>
  );
}
