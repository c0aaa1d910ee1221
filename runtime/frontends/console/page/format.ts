// Numbers, times, callers and outcomes in words.
import type { Origin } from "../api.ts";

const numbers = new Intl.NumberFormat("en");
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function number(count: number): string {
  return numbers.format(count);
}

/** `1 file`, `2,000 files`. */
export function amount(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The time of day for today, and with the date otherwise. A damaged record's time stays as it is written. */
export function timeOf(iso: string, whole = false): string {
  const date = new Date(iso);
  if (Number.isNaN(date.getTime())) return iso;
  if (whole) return full.format(date);
  return (date.toDateString() === new Date().toDateString() ? clock : day).format(date);
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
  return ms < 5_400_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`;
}

/** `claude-ai (mcp) as ci, through run_script`. A person comes first, since a list cuts the end off. */
export function callerOf(
  { frontend = "unknown", client, principal, person, through = [] }: Origin,
): string {
  const who = client ? `${client} (${frontend})` : frontend;
  const asToken = principal ? `${who} as ${principal}` : who;
  return `${person ? `${person}, from ${who}` : asToken}${through.length > 0 ? `, through ${through.join(", ")}` : ""}`;
}

/** Not for a text that may start with a name, as a policy's reason does. */
export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `APPROVAL_REQUIRED` becomes `Approval required`. */
export function outcomeInWords(outcome: string): string {
  return sentence(outcome.toLowerCase().replaceAll("_", " "));
}

export function toneOf(outcome: string): Tone {
  if (outcome === "success") return "good";
  if (["running", "APPROVAL_REQUIRED", "CANCELLED"].includes(outcome)) return "info";
  return ["DENIED", "DECLINED", "NOT_PERMITTED"].includes(outcome) ? "warn" : "bad";
}
