// Keeps a live list still while the pointer is on it, so that a click lands on what it was aimed at.
import { useRef, useState } from "preact/hooks";

/** A pointer on its way from one list to the next still counts as being on them. */
const CROSSING_MS = 400;

export interface SteadyRow<Row> {
  key: string;
  row: Row;
  /** It has left the list, and keeps its place only until the pointer leaves. */
  gone: boolean;
}

/** Whether the pointer is on the elements that get the handlers. */
export function usePointerOver(): [boolean, { onPointerMove(): void; onPointerLeave(): void }] {
  const [isOver, setOver] = useState(false);
  const leaving = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const onPointerMove = () => {
    clearTimeout(leaving.current);
    setOver(true);
  };
  const onPointerLeave = () => {
    clearTimeout(leaving.current);
    leaving.current = setTimeout(() => setOver(false), CROSSING_MS);
  };
  return [isOver, { onPointerMove, onPointerLeave }];
}

interface Options {
  held: boolean;
  /** New rows come last and move nothing, so they need not wait. */
  appends?: boolean;
  /** Another value means that the user has asked for another list, which is shown at once. */
  listKey?: string;
}

/** The rows to show, and how many new ones are held back. */
export function useSteadyRows<Row>(
  rows: Row[],
  keyOf: (row: Row) => string,
  { held, appends, listKey }: Options,
): [SteadyRow<Row>[], number] {
  const shown = useRef({ listKey, rows: [] as SteadyRow<Row>[] });
  const fresh = new Map(rows.map((row) => [keyOf(row), { key: keyOf(row), row, gone: false }]));
  const holds = held && shown.current.listKey === listKey && shown.current.rows.length > 0;
  const kept = holds ? shown.current.rows.map((old) => fresh.get(old.key) ?? { ...old, gone: true }) : [];
  for (const { key } of kept) fresh.delete(key);
  const showsNew = !holds || appends;
  shown.current = { listKey, rows: showsNew ? [...kept, ...fresh.values()] : kept };
  return [shown.current.rows, showsNew ? 0 : fresh.size];
}
