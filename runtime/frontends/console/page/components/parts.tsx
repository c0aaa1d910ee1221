/** @jsxImportSource preact */
// The small pieces that every view is made of.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { printableLine } from "../../../../core/printable.ts";
import type { Classification } from "../../api.ts";
import { outcomeInWords, sentence, timeOf, type Tone, toneOf } from "../format.ts";
import type { Query } from "../query.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Line, Text } from "./text.tsx";

export interface Parent {
  children?: ComponentChildren;
}

const CLASS_TONES: Record<Classification, Tone> = {
  READ: "plain",
  WRITE: "info",
  DESTRUCTIVE: "bad",
  EXTERNAL: "warn",
};

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Classes({ classes }: { classes: Classification[] }): VNode {
  return <>{classes.map((name) => <Badge key={name} tone={CLASS_TONES[name]}>{name}</Badge>)}</>;
}

export function Outcome({ outcome }: { outcome: string }): VNode {
  return (
    <span class={`outcome ${toneOf(outcome)}`}>
      <Line value={outcomeInWords(outcome)} />
    </span>
  );
}

export function Time({ iso, whole }: { iso: string; whole?: boolean }): VNode {
  return <time dateTime={iso} title={printableLine(timeOf(iso, true))}>{printableLine(timeOf(iso, whole))}</time>;
}

export function Note({ tone = "info", children }: Parent & { tone?: Tone }): VNode {
  return <div class={`note ${tone}`} role={tone === "bad" ? "alert" : undefined}>{children}</div>;
}

export function Problem({ message }: { message: string }): VNode {
  return (
    <Note tone="bad">
      <Text value={message} lines />
    </Note>
  );
}

export function Empty(props: Parent & { icon: IconName; title: string; level?: "h1" | "h2" }): VNode {
  const Heading = props.level ?? "h2";
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <Heading>{props.title}</Heading>
      {props.children}
    </div>
  );
}

/** What a query has loaded, or else why there is nothing. */
export function Loaded<Data>({ query, children }: { query: Query<Data>; children: (data: Data) => VNode }): VNode {
  if (query.data) return children(query.data);
  if (!query.error) return <p class="loading">Loading…</p>;
  return (
    <div class="failed">
      <Problem message={query.error.message} />
      <button type="button" onClick={query.reload}>Try again</button>
    </div>
  );
}

export function Section({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="section">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

/** Labelled facts. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, string | VNode | undefined | false> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).filter(([, value]) => value).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{typeof value === "string" ? <Text value={value} /> : value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Bullets({ items }: { items: string[] }): VNode {
  return (
    <ul class="bullets">
      {items.map((item, index) => (
        <li key={index}>
          <Text value={item} />
        </li>
      ))}
    </ul>
  );
}

export function Disclosure({ title, children }: Parent & { title: string }): VNode {
  return (
    <details class="disclosure">
      <summary>
        <Icon name="chevron" />
        {title}
      </summary>
      {children}
    </details>
  );
}

interface Control {
  label: string;
  value: string;
  onChange(value: string): void;
}

export function SearchBox({ label, value, onChange }: Control): VNode {
  return (
    <span class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </span>
  );
}

/** `options` are values and their labels. */
export function Select({ label, value, onChange, options }: Control & { options: string[][] }): VNode {
  const all = options.some(([option]) => option === value) ? options : [...options, [value]];
  return (
    <select aria-label={sentence(label)} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {all.map(([option, text = option]) => <option key={option} value={option}>{printableLine(text)}</option>)}
    </select>
  );
}

interface DialogProps extends Parent {
  title: string;
  /** It has room for a diff. */
  large?: boolean;
  onClose(): void;
}

/** A modal dialog. The browser keeps the focus inside it, and closes it on Escape. */
export function Dialog({ title, large, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => void setTimeout(() => opener?.focus());
  }, []);
  return (
    <dialog
      ref={dialog}
      class={large ? "large" : undefined}
      aria-labelledby={id}
      onClose={onClose}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      {children}
    </dialog>
  );
}
