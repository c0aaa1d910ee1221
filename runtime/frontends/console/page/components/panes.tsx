/** @jsxImportSource preact */
// A list beside the detail of one of its rows. A narrow window shows one of them at a time.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import type { Pages } from "../query.ts";
import { linkTo, route } from "../route.ts";
import { Icon } from "./icon.tsx";
import type { Parent } from "./parts.tsx";

/** The address of the list alone. */
function listLink(): string {
  return linkTo({ ...route.value, id: undefined });
}

export function Panes({ list, children, wide }: Parent & { list: ComponentChildren; wide?: boolean }): VNode {
  const panes = useRef<HTMLDivElement>(null);
  const lastRow = useRef<HTMLElement | null>(null);
  const { id, chosen } = route.value;
  useEffect(() => {
    if (id) lastRow.current = panes.current?.querySelector(".row[aria-current]") ?? null;
    else if (chosen) lastRow.current?.focus();
  }, [id]);
  const backOnEscape = (event: KeyboardEvent) => {
    if (event.key === "Escape" && !(event.target as Element).matches("input, textarea")) location.hash = listLink();
  };
  return (
    <div ref={panes} class={`panes ${id ? "opened" : ""} ${wide ? "wide" : ""}`}>
      <div class="list-pane">{list}</div>
      {children && <div class="detail-pane" onKeyDown={backOnEscape}>{children}</div>}
    </div>
  );
}

export interface Row {
  id: string;
  content: ComponentChildren;
  faded?: boolean;
}

/** The list is one stop for the Tab key, and the arrow keys move within it. */
export function Rows({ label, rows, current }: { label: string; rows: Row[]; current?: string }): VNode {
  const stop = rows.find(({ id }) => id === current) ?? rows[0];
  return (
    <ul class="rows" aria-label={label} onKeyDown={moveFocus}>
      {rows.map((row) => (
        <li key={row.id}>
          <a
            class={`row ${row.faded ? "faded" : ""}`}
            href={linkTo({ ...route.value, id: row.id })}
            tabIndex={row === stop ? 0 : -1}
            aria-current={row.id === current ? "true" : undefined}
          >
            {row.content}
          </a>
        </li>
      ))}
    </ul>
  );
}

function moveFocus(event: KeyboardEvent): void {
  const links = [...(event.currentTarget as Element).querySelectorAll("a")];
  const at = links.indexOf(event.target as HTMLAnchorElement);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  links[next]?.focus();
}

export function Pager({ pages, next }: { pages: Pages; next?: string }): VNode | null {
  if (!pages.before && !next) return null;
  return (
    <span class="pager">
      <button type="button" aria-disabled={!pages.before} onClick={pages.newer}>Newer</button>
      <button type="button" aria-disabled={!next} onClick={() => next && pages.older(next)}>Older</button>
    </span>
  );
}

interface DetailProps extends Parent {
  title: ComponentChildren;
  badges?: ComponentChildren;
  /** It stays at the bottom, whatever loads or unfolds above it. */
  footer?: ComponentChildren;
  onKeyDown?(event: KeyboardEvent): void;
}

/** It takes the focus when the user opens it, and not when the page does. */
export function Detail({ title, badges, footer, onKeyDown, children }: DetailProps): VNode {
  const body = useRef<HTMLDivElement>(null);
  const id = useId();
  const place = route.value;
  useEffect(() => {
    if (place.chosen && place.id) body.current?.focus();
  }, [place]);
  return (
    <div class="detail" onKeyDown={onKeyDown}>
      <div class="detail-head">
        <h2 id={id}>{title}</h2>
        {badges}
        <a class="button quiet back" href={listLink()} aria-label="Back to the list">
          <Icon name="close" />
        </a>
      </div>
      <div ref={body} class="detail-body" role="region" aria-labelledby={id} tabIndex={0}>{children}</div>
      {footer}
    </div>
  );
}
