/** @jsxImportSource preact */
// One file's diff, unified or side by side.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Text, visible } from "../components/text.tsx";
import { amount, number } from "../format.ts";
import { type DiffLine, linesOf, piecesOf, sideBySideRows } from "./lines.ts";

const FIRST_ROWS = 300;
const MORE_ROWS = 1000;
/** A long diff keeps its end in sight, since the start of a rewrite holds only what goes. */
const LAST_ROWS = 20;
const SIGNS = { same: "", note: "", removed: "−", added: "+" };

type Row = (DiffLine | undefined)[];

export function PatchView({ patch, split }: { patch: string; split: boolean }): VNode {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const rows: Row[] = useMemo(() => split ? sideBySideRows(lines) : lines.map((line) => [line]), [lines, split]);
  const [room, setRoom] = useState(FIRST_ROWS);
  const folded = rows.length - room - LAST_ROWS;
  const end = folded > 0 ? room : rows.length;
  const starts = Array.from({ length: Math.ceil(end / 100) }, (_, index) => index * 100);
  return (
    <div class={`patch ${split ? "split" : "unified"}`}>
      {starts.map((start) => <Chunk key={start} rows={rows} start={start} end={Math.min(start + 100, end)} />)}
      {folded > 0 && (
        <>
          <button type="button" class="more" onClick={() => setRoom(room + MORE_ROWS)}>
            {amount(folded, "line")} folded. Show {folded > MORE_ROWS ? number(MORE_ROWS) + " more" : "all"}
          </button>
          <Chunk rows={rows} start={rows.length - LAST_ROWS} end={rows.length} />
        </>
      )}
    </div>
  );
}

/** Rows that are drawn once, so that unfolding costs the same however much is shown already. */
function Chunk({ rows, start, end }: { rows: Row[]; start: number; end: number }): VNode {
  return useMemo(() => <div>{rows.slice(start, end).map(drawRow)}</div>, [rows, start, end]);
}

function drawRow(row: Row, index: number): VNode {
  const [first, second] = row;
  if (first?.kind === "note") {
    return (
      <div key={index} class="line note-line">
        <Text value={first.text} />
      </div>
    );
  }
  const isSplit = row.length === 2;
  return (
    <div key={index} class="line">
      <span class={`number ${first?.kind ?? "none"}`}>{first?.oldNumber}</span>
      {isSplit && drawCode(first)}
      <span class={`number ${row.at(-1)?.kind ?? "none"}`}>{row.at(-1)?.newNumber}</span>
      {drawCode(isSplit ? second : first)}
    </div>
  );
}

function drawCode(line: DiffLine | undefined): VNode {
  if (!line) return <span class="code none" />;
  const Mark = line.kind === "added" ? "ins" : "del";
  const pieces = piecesOf(line)?.map(({ text, changed }, index) =>
    changed ? <Mark key={index}>{visible(text, true)}</Mark> : visible(text, true)
  );
  return (
    <span class={`code ${line.kind}`} data-sign={SIGNS[line.kind]}>{pieces ?? <Text value={line.text} lines />}</span>
  );
}
