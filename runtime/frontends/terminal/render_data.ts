import { isObject, type JsonObject, own } from "../../core/json.ts";
import { printable, printableLine } from "../../core/printable.ts";
import type { Palette } from "./palette.ts";
import { indent, table } from "./table.ts";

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
