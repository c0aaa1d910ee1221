import { isMap, isSeq, type ParsedNode, parseDocument } from "npm:yaml@2.9.1";
import { lineStart, nextLine } from "./lines.ts";
import type { Property } from "./property_marks.ts";
import type { Edit, Span } from "./splice.ts";

/** A value as one line of YAML that means the same inside `[ ]` as outside. */
export function inlineYaml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineYaml).join(", ")}]`;
  return typeof value === "string" && mayBePlain(value) ? value : JSON.stringify(value ?? null);
}

function mayBePlain(value: string): boolean {
  // Readers of YAML 1.1 take these words for true and false.
  if (
    !/^[^\s\p{C}"'[\]{},#]+( [^\s\p{C}"'[\]{},#]+)*$/u.test(value) || /^(yes|no|on|off|---.*|\.\.\..*)$/i.test(value)
  ) {
    return false;
  }
  const { errors, contents } = parseDocument(`- ${value}`, { prettyErrors: false, logLevel: "error" });
  const item = isSeq(contents) ? contents.items[0] : undefined;
  return errors.length === 0 && item !== undefined && "value" in item && item.value === value;
}

/** Where a value is written, without the comments and line ends that its range may take in. */
export function spanOf(node: ParsedNode, text: string, base: number): Span {
  const start = base + node.range[0];
  if (isSeq(node) && !node.flow) return { start, end: spanOf(node.items.at(-1) as ParsedNode, text, base).end };
  if (isMap(node) && !node.flow) return { start, end: propertySpan(node.items.at(-1) as Property, text, base).end };
  return { start, end: start + text.slice(start, base + node.range[1]).trimEnd().length };
}

export function propertySpan({ key, value }: Property, text: string, base: number): Span {
  const written = value && spanOf(value, text, base);
  const end = written && written.end > written.start ? written.end : afterColon(key, text, base);
  return { start: base + key.range[0], end };
}

export function afterColon(key: ParsedNode, text: string, base: number): number {
  const end = base + key.range[1];
  return end + (/^[ \t]*:/.exec(text.slice(end))?.[0].length ?? 0);
}

/** Takes an entry out of a collection: with its comma from `[ ]` or `{ }`, and otherwise with its lines. */
export function removal(text: string, { start, end }: Span, flow: boolean | undefined): Edit {
  if (!flow) return { start: lineStart(text, start), end: nextLine(text, end), text: "" };
  const after = /^\s*,[ \t]*/.exec(text.slice(end));
  const line = { start: lineStart(text, start), end: nextLine(text, end) };
  const isAlone = /^\s*$/.test(text.slice(line.start, start)) && /^\s*,\s*$/.test(text.slice(end, line.end));
  if (isAlone) return { ...line, text: "" };
  if (after) return { start, end: end + after[0].length, text: "" };
  const before = text.slice(0, start).trimEnd();
  const isComment = /(^|\s)#/.test(before.slice(lineStart(before, before.length)));
  return { start: before.endsWith(",") && !isComment ? before.length - 1 : start, end, text: "" };
}

export function insertion(at: number, text: string): Edit {
  return { start: at, end: at, text };
}
