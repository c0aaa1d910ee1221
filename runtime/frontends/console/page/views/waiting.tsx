/** @jsxImportSource preact */
// The calls that wait for an answer.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { WaitingRow } from "../../api.ts";
import { Panes, Rows } from "../components/panes.tsx";
import { Classes, Empty, Time } from "../components/parts.tsx";
import { Line } from "../components/text.tsx";
import { waiting } from "../connection.ts";
import { amount, callerOf } from "../format.ts";
import { linkTo, replaceRoute, route } from "../route.ts";
import { usePointerOver, useSteadyRows } from "../steady.ts";
import { CallDetail } from "./waiting_call.tsx";

export function Waiting(): VNode {
  const calls = waiting.value;
  const [held, overList] = usePointerOver();
  const aim = usePointerOver();
  const [rows] = useSteadyRows(calls, ({ id }) => id, { held, appends: true });
  const id = useShownCall(calls, aim[0]);
  if (!id && rows.length === 0) return <NothingWaits />;
  const list = (
    <>
      <div class="list-head">
        <h1>Waiting</h1>
        <span class="muted">{amount(calls.length, "call")}</span>
      </div>
      <div class="scroll" {...overList}>
        <Rows
          label="Waiting calls"
          current={id}
          rows={rows.map(({ row, gone }) => ({ id: row.id, faded: gone, content: <CallRow call={row} gone={gone} /> }))}
        />
        {rows.length === 0 && <p class="list-note">Nothing is waiting. The next call appears here.</p>}
      </div>
    </>
  );
  const next = calls.find((call) => call.id !== id);
  return <Panes list={list}>{id && <CallDetail key={id} id={id} next={next?.id} aim={aim} />}</Panes>;
}

/**
 * The call to show. One that no longer waits stays, until the user picks another or a new one arrives. Even a new one
 * does not take its place while the pointer rests where the answers are.
 */
function useShownCall(calls: WaitingRow[], isAiming: boolean): string | undefined {
  const place = route.value;
  const [followed, setFollowed] = useState({ place, id: calls.at(0)?.id });
  const id = place.id ?? (followed.place === place ? followed.id : undefined);
  const known = useRef(calls);
  useEffect(() => {
    if (calls.some((call) => call.id === id)) return void (known.current = calls);
    const next = id ? calls.find((call) => !known.current.some((old) => isSame(old, call))) : calls[0];
    if (!next || (id && isAiming)) return;
    if (!place.id) setFollowed({ place, id: next.id });
    // The address may have changed already, if the pointer left the answers to click on a link.
    else if (location.hash === linkTo(place)) replaceRoute({ view: "waiting", id: next.id });
  }, [calls, id, isAiming, place]);
  return id;
}

function isSame(one: WaitingRow, other: WaitingRow): boolean {
  return one.id === other.id && one.asked === other.asked;
}

function CallRow({ call, gone }: { call: WaitingRow; gone: boolean }): VNode {
  return (
    <>
      <span class="row-line">
        <strong class="cut">
          <Line value={call.tool} />
        </strong>
        <Classes classes={call.classes} />
      </span>
      <span class="cut mono">
        <Line value={call.summary || (call.fileCount > 0 ? amount(call.fileCount, "file") : call.reason)} />
      </span>
      <span class="row-line muted small">
        <span class="cut">{gone ? "No longer waiting" : <Line value={callerOf(call)} />}</span>
        <Time iso={call.asked} />
      </span>
    </>
  );
}

function NothingWaits(): VNode {
  return (
    <Empty icon="waiting" title="Nothing is waiting" level="h1">
      <p>
        When a call needs your approval and its client cannot ask you, it appears here with its diff. Say yes, and the
        call goes on by itself.
      </p>
      <p>
        Keep this tab open while you work. To see an example, <a href="#/tools/write_file">try a tool</a>.
      </p>
    </Empty>
  );
}
