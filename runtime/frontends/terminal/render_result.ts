import type { DryRun } from "../../calls/caller.ts";
import { printable, printableLine } from "../../core/printable.ts";
import type { Content, Success } from "../../core/result.ts";
import type { Palette } from "./palette.ts";
import { renderData, textLines } from "./render_data.ts";

export function renderSuccess({ data, content = [] }: Success, paint: Palette): string[] {
  const lines = data === null || data === undefined ? [] : renderData(data, paint);
  return lines.concat(content.flatMap(renderContent));
}

export function renderDryRun({ permission, reason, args, grants, diff, result }: DryRun, paint: Palette): string[] {
  const facts = { permission, reason, arguments: args, grants, ...(result === undefined ? {} : { result }) };
  const changes = diff === undefined
    ? []
    : diff === ""
    ? ["", "No file would change."]
    : ["", ...renderDiff(diff, paint)];
  return [paint.bold("Dry run: nothing was changed."), ...renderData(facts, paint), ...changes];
}

function renderDiff(diff: string, paint: Palette): string[] {
  // Carriage returns stay visible here: they may be all that a line changes.
  return printable(diff).replace(/\n$/, "").split("\n").map((line) => {
    if (/^(---|\+\+\+) /.test(line)) return paint.bold(line);
    if (line.startsWith("@@")) return paint.cyan(line);
    return line.startsWith("+") ? paint.green(line) : line.startsWith("-") ? paint.red(line) : line;
  });
}

function renderContent(content: Content): string[] {
  if (content.type === "text") return textLines(content.text);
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
  return Math.floor(base64.length * 3 / 4) - (base64.endsWith("==") ? 2 : base64.endsWith("=") ? 1 : 0);
}
