/** @jsxImportSource preact */
// A workspace's history.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { ChangeRow } from "../../api.ts";
import { Detail, Pager, Panes, Rows } from "../components/panes.tsx";
import { Badge, Empty, Facts, Loaded, Time } from "../components/parts.tsx";
import { Block, Line } from "../components/text.tsx";
import { InWorkspace, type WorkspaceProps } from "../components/workspace.tsx";
import { session } from "../connection.ts";
import { Files } from "../diff/files.tsx";
import { callerOf, number } from "../format.ts";
import { usePages, useQuery } from "../query.ts";
import { linkTo, route } from "../route.ts";
import { usePointerOver, useSteadyRows } from "../steady.ts";
import { type Undo, UndoDialog } from "./changes_undo.tsx";

export function Changes(): VNode {
  return <InWorkspace view={History} />;
}

function History({ workspace, picker }: WorkspaceProps): VNode {
  const pages = usePages(workspace);
  const query = useQuery("GET /api/changes", { workspace, before: pages.before }, { topic: "changes" });
  const changes = query.data?.changes ?? [];
  const [held, overList] = usePointerOver();
  const [rows, heldBack] = useSteadyRows(changes, ({ id }) => id, { held, listKey: query.key });
  // The change that was newest at first stays open, so that a later one cannot take over its Undo button.
  const first = useRef({ workspace, id: changes.at(0)?.id });
  if (first.current.workspace !== workspace || !first.current.id) first.current = { workspace, id: changes.at(0)?.id };
  const id = route.value.id ?? first.current.id;

  const list = (
    <>
      <div class="list-head">
        <h1>Changes</h1>
        {picker}
      </div>
      <div class="scroll" {...overList}>
        <Loaded query={query}>
          {() => (
            <Rows
              label="Changes"
              current={id}
              rows={rows.map(({ row }) => ({ id: row.id, faded: !!row.undoneBy, content: <Entry change={row} /> }))}
            />
          )}
        </Loaded>
        {query.data && !id && <NoChanges />}
      </div>
      <div class="list-foot" hidden={!id}>
        <span class="muted">{heldBack > 0 ? `${number(heldBack)} new` : "Newest first"}</span>
        <Pager pages={pages} next={query.data?.next} />
      </div>
    </>
  );
  return <Panes list={list}>{id && <ChangeDetail key={workspace + id} workspace={workspace} id={id} />}</Panes>;
}

function Entry({ change }: { change: ChangeRow }): VNode {
  return (
    <>
      <span class="row-line">
        <strong class="cut">
          <span class="muted">{change.id}</span> <Line value={change.tool} />
        </strong>
        {change.undoneBy && <Badge>Undone</Badge>}
      </span>
      <span class="cut mono">
        <Line value={change.summary} />
      </span>
      <span class="row-line muted small">
        <span class="cut">{change.frontend && <Line value={callerOf(change)} />}</span>
        <Time iso={change.time} />
      </span>
    </>
  );
}

function ChangeDetail({ workspace, id }: { workspace: string; id: string }): VNode {
  const before = String(Number(id) + 1);
  const row = useQuery("GET /api/changes", { workspace, before, limit: 1 }, { topic: "changes" });
  const change = row.data?.changes.find((change) => change.id === id);
  const files = useQuery("GET /api/changes/files", { workspace, id });
  const usePatch = (index: number) => useQuery("GET /api/changes/patch", { workspace, id, index });
  const [undo, setUndo] = useState<Undo>();
  const links = (ids: string[]) => (
    <span class="links">
      {ids.map((id) => <a key={id} href={linkTo({ view: "changes", id, params: { workspace } })}>Change {id}</a>)}
    </span>
  );
  const member = session.value?.member;
  const footer = change && (!member || member.principal === change.principal) && (
    <div class="detail-foot choices">
      <button
        type="button"
        onClick={() => setUndo(change.undoneBy ? { kind: "redo", id: change.undoneBy } : { kind: "undo", id })}
      >
        {change.undoneBy ? "Redo" : "Undo"}…
      </button>
      <button type="button" onClick={() => setUndo({ kind: "since", id })}>Undo everything since here…</button>
    </div>
  );
  return (
    <>
      <Detail
        title={<Line value={`Change ${id}`} />}
        badges={change?.undoneBy && <Badge>Undone</Badge>}
        footer={footer}
      >
        {change && (
          <Facts
            facts={{
              "Tool": change.tool,
              "Called by": change.frontend && callerOf(change),
              "Time": <Time iso={change.time} whole />,
              "Command": change.command && <Block value={change.command} />,
              "Call": change.record && <a href={linkTo({ view: "activity", id: change.record })}>Show in Activity</a>,
              "Takes back": change.undoes && links(change.undoes),
              "Undone by": change.undoneBy && links([change.undoneBy]),
            }}
          />
        )}
        <Loaded query={files}>
          {({ files }) => <Files title="What it changed" files={files} usePatch={usePatch} />}
        </Loaded>
      </Detail>
      {undo && <UndoDialog {...undo} workspace={workspace} shown={id} onClose={() => setUndo(undefined)} />}
    </>
  );
}

function NoChanges(): VNode {
  return (
    <Empty icon="changes" title="No changes in this workspace">
      <p>When a tool or a command changes files here, the change appears with its diff, and you can take it back.</p>
      <p>If your client works in another folder, choose that above.</p>
    </Empty>
  );
}
