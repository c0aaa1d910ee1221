/** @jsxImportSource preact */
// Whatever a model or a tool wrote is shown through these, as text in which nothing can hide.
import type { ComponentChild, VNode } from "preact";
import { useState } from "preact/hooks";
import { isObject } from "../../../../core/json.ts";
import { HIDDEN, printable, printableLine } from "../../../../core/printable.ts";
import { amount } from "../format.ts";

const HIDDEN_RUN = new RegExp(`((?:${HIDDEN.source})+)`, "u");
const HIDDEN_RUN_IN_LINES = new RegExp(`((?:(?![\\n\\t])${HIDDEN.source})+)`, "u");

/** How many characters of a long text are shown at first. */
const FOLD_AT = 5000;

/** The text with a marked escape for each control and direction character. With `lines`, line feeds and tabs stay. */
export function visible(text: string, lines = false): ComponentChild[] {
  return text.split(lines ? HIDDEN_RUN_IN_LINES : HIDDEN_RUN).map((part, index) =>
    index % 2 === 0 ? part : <span key={index} class="escape">{lines ? printable(part) : printableLine(part)}</span>
  );
}

/** One line, for a place that cannot hold a button. The layout cuts it. */
export function Line({ value }: { value: string }): VNode {
  return <bdi dir="ltr">{visible(value.slice(0, 500))}</bdi>;
}

/** A whole text. The middle of a long one is folded. */
export function Text({ value, lines = false }: { value: string; lines?: boolean }): VNode {
  const [room, setRoom] = useState(FOLD_AT);
  if (value.length <= room * 1.2) return <bdi dir="ltr">{visible(value, lines)}</bdi>;
  const tail = FOLD_AT / 5;
  return (
    <bdi dir="ltr">
      {visible(value.slice(0, room - tail), lines)}
      <button type="button" class="fold" onClick={() => setRoom(room * 10)}>
        {amount(value.length - room, "more character")}
      </button>
      {visible(value.slice(-tail), lines)}
    </bdi>
  );
}

/** Text of several lines. A wide gap would push what follows out of sight, so its size is given in its place. */
export function Block({ value }: { value: string }): VNode {
  const closed = value.replace(/[ \t\n]{6,}/g, (gap) => {
    const breaks = gap.split("\n").length - 1;
    if (breaks > 5) return `\n[${amount(breaks - 1, "blank line")}]\n`;
    return gap.length > 120 ? `${breaks > 0 ? "\n" : " "}[${amount(gap.length, "space")}] ` : gap;
  });
  return <pre class="block"><Text value={closed} lines /></pre>;
}

/** A string as itself, and anything else as JSON. */
export function Value({ value }: { value: unknown }): VNode {
  return <Block value={typeof value === "string" && value.trim() ? value : JSON.stringify(value ?? null, null, 2)} />;
}

/** An object's fields one under another, so that a text with line breaks reads as it would in a file. */
export function Fields({ value }: { value: unknown }): VNode {
  const entries = isObject(value) ? Object.entries(value) : [];
  if (entries.length === 0 || entries.length > 100) return <Value value={value} />;
  return (
    <dl class="fields">
      {entries.map(([name, item]) => (
        <div key={name}>
          <dt>
            <Text value={name} />
          </dt>
          <dd>
            <Value value={item} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
