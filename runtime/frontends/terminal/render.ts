import type { DryRun } from "../../calls/caller.ts";
import { isObject, type JsonObject, own } from "../../core/json.ts";
import { printable, printableLine } from "../../core/printable.ts";
import type { Content, Success } from "../../core/result.ts";
import { indent, table } from "./layout.ts";
import type { Palette } from "./output.ts";

export function renderSuccess({ data, content = [] }: Success, paint: Palette): string[] {
  const lines = data === null || data === undefined ? [] : renderData(data, paint);
  return lines.concat(content.flatMap((item) => {
    // With no data, a resource's text is the result itself.
    const text = item.type === "resource" && lines.length === 0 ? item.resource.text : undefined;
    return text ? renderContent(item).concat(textLines(text)) : renderContent(item);
  }));
}

export function renderDryRun({ permission, reason, args, grants, diff, result }: DryRun, paint: Palette): string[] {
  const facts = { permission, reason, arguments: args, grants, ...(result === undefined ? {} : { result }) };
  const lines = [paint.bold("Dry run: nothing was changed."), ...renderData(facts, paint)];
  if (diff === undefined) return lines;
  const changes = diff === "" ? ["No file would change."] : renderDiff(diff, paint);
  return [...lines, "", ...changes];
}

function renderDiff(diff: string, paint: Palette): string[] {
  // Carriage returns stay visible here: they may be all that a line changes.
  return printable(diff).replace(/\n$/, "").split("\n").map((line) => {
    if (/^(---|\+\+\+) /.test(line)) return paint.bold(line);
    if (line.startsWith("@@")) return paint.cyan(line);
    if (line.startsWith("+")) return paint.green(line);
    return line.startsWith("-") ? paint.red(line) : line;
  });
}

function renderContent(content: Content): string[] {
  if (content.type === "text") return textLines(content.text);
  if (content.type === "resource_link") return [printableLine(`[link to ${content.name}, ${content.uri}]`)];
  if (content.type !== "resource") return [summary(content.type, content.mimeType, decodedSize(content.data))];
  const { uri, mimeType, text, blob } = content.resource;
  const bytes = blob === undefined ? new TextEncoder().encode(text).length : decodedSize(blob);
  return [summary(`resource ${uri}`, mimeType, bytes)];
}

function summary(what: string, mimeType: string | undefined, bytes: number): string {
  const size = bytes < 1024 ? `${bytes} bytes` : `${Math.round(bytes / 1024)} KB`;
  return printableLine(`[${[what, mimeType, size].filter(Boolean).join(", ")}]`);
}

function decodedSize(base64: string): number {
  const padding = base64.slice(-2).match(/=*$/)![0].length;
  return Math.floor(base64.length * 3 / 4) - padding;
}

const MOST_COLUMNS = 10;

/** JSON data as lines for a person: text as text, fields one to a line, lists of flat objects as tables. */
export function renderData(value: unknown, paint: Palette): string[] {
  if (typeof value === "string") return textLines(value);
  if (fitsOneLine(value)) return [oneLine(value)];
  if (Array.isArray(value)) return renderTable(value, paint) ?? value.flatMap((item) => renderItem(item, paint));
  return Object.entries(value as JsonObject).flatMap(([key, item]) => {
    const label = paint.dim(`${printableLine(key)}:`);
    return fitsOneLine(item) ? [`${label} ${oneLine(item)}`] : [label, ...indent(renderData(item, paint))];
  });
}

/** The printable lines of raw text. A final line end does not start another line. */
export function textLines(text: string): string[] {
  return text === "" ? [] : printable(text.replaceAll("\r\n", "\n")).replace(/\n$/, "").split("\n");
}

/** JSON with the same meaning as `JSON.stringify` gives, and nothing in it that a terminal would act on. */
export function renderJson(value: unknown): string {
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, Deno.stdout.isTerminal() ? 2 : 0)
    .replace(/[^ -~\n]/gu, (char) => printable(char) === char ? char : char.split("").map(escape).join(""));
}

/** An ISO time as `2026-01-31 09:00:00` in the local time zone. Text that is not a time is returned as it is. */
export function localTime(iso: string): string {
  const time = new Date(iso);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 19).replace("T", " ") ?? iso;
}

function renderItem(item: unknown, paint: Palette): string[] {
  const [first, ...rest] = fitsOneLine(item) ? [oneLine(item)] : renderData(item, paint);
  return [`- ${first}`, ...indent(rest)];
}

function renderTable(rows: unknown[], paint: Palette): string[] | undefined {
  if (!rows.every(isObject) || !rows.every((row) => Object.values(row).every(fitsOneLine))) return;
  const keys = [...new Set(rows.flatMap(Object.keys))];
  if (keys.length === 0 || keys.length > MOST_COLUMNS) return;
  const cells = rows.map((row) => keys.map((key) => own(row, key) === undefined ? "" : oneLine(row[key])));
  const [head, ...body] = table([keys.map(printableLine), ...cells]);
  return [paint.dim(head), ...body];
}

function fitsOneLine(value: unknown): boolean {
  if (typeof value === "string") return !value.includes("\n");
  return typeof value !== "object" || value === null || Object.keys(value).length === 0;
}

function oneLine(value: unknown): string {
  return typeof value === "string" && value !== "" ? printableLine(value) : JSON.stringify(value ?? null);
}
