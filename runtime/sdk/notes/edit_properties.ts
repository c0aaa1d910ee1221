import { isMap, isScalar, isSeq, type ParsedNode, parseDocument } from "npm:yaml@2.9.1";
import { ToolError } from "../../core/result.ts";
import { type Span, type Splice, splice } from "../text/splice.ts";
import { type FrontMatter, frontMatterOf, validFrontMatter } from "./front_matter.ts";
import { lineEnd, lineStart, newlineOf, nextLine } from "./lines.ts";
import { propertiesOf, type Property, propertyName } from "./parse.ts";

/** `text` with properties removed, then set to JSON values. Every other byte stays. `path` names the note in errors. */
export function setProperties(
  text: string,
  { set = {}, remove = [] }: { set?: Record<string, unknown>; remove?: string[] },
  path = "note",
): string {
  for (const given of remove) {
    const frontMatter = validFrontMatter(text, path);
    const property = named(frontMatter, given);
    if (!property) continue;
    const edit = removal(text, propertySpan(property, text, frontMatter.yaml!.start), isFlow(frontMatter));
    text = checked(splice(text, [edit]), frontMatter, propertyName(property), undefined, path);
  }
  for (const [key, given] of Object.entries(set)) {
    const value: unknown = JSON.parse(JSON.stringify(given ?? null));
    const frontMatter = validFrontMatter(text, path);
    const property = named(frontMatter, key);
    const name = property ? propertyName(property) : key;
    if (property && isDeepStrictEqual(frontMatter.properties[name], value)) continue;
    const edits = property ? replacing(text, frontMatter, property, value) : adding(text, frontMatter, name, value);
    text = checked(splice(text, edits), frontMatter, name, value, path);
  }
  return text;
}

/** `edited`, if it reads back with `name` at `value` (or at whatever `value` accepts) and all else as it was. */
export function checked(edited: string, before: FrontMatter, name: string, value: unknown, path: string): string {
  const after = frontMatterOf(edited);
  const others = ({ properties }: FrontMatter) => Object.entries(properties).filter(([key]) => key !== name);
  const written = Object.hasOwn(after.properties, name) ? after.properties[name] : undefined;
  const isRight = typeof value === "function" ? value(written) : isDeepStrictEqual(written, value);
  if (isRight && !after.propertiesError && isDeepStrictEqual(others(after), others(before))) return edited;
  throw new ToolError(
    `${path}: ${JSON.stringify(name)} cannot be changed alone, because of YAML such as an anchor or a type tag. ` +
      "Edit the front matter as text.",
    "INVALID_INPUT",
  );
}

function named(frontMatter: FrontMatter, name: string): Property | undefined {
  const properties = propertiesOf(frontMatter);
  return properties.find(({ key }) => isScalar(key) && String(key.value) === name) ??
    properties.find(({ key }) => isScalar(key) && key.source.normalize() === name.normalize());
}

function isFlow({ document }: FrontMatter): boolean {
  return isMap(document?.contents) && document.contents.flow === true;
}

/** The spaces that start the line which holds `offset`. */
function indentAt(text: string, offset: number): string {
  return /^ */.exec(text.slice(lineStart(text, offset)))![0];
}

/** What goes after the colon, and what on the lines below. Lists are written as Obsidian writes them. */
function written(value: unknown, lineBefore: string, spell = inlineYaml): { beside: string; below: string } {
  if (!Array.isArray(value) || value.length === 0) {
    return { beside: value === null ? "" : ` ${inlineYaml(value)}`, below: "" };
  }
  return { beside: "", below: value.map((item) => `${lineBefore}- ${spell(item)}`).join("") };
}

function adding(text: string, frontMatter: FrontMatter, name: string, value: unknown): Splice[] {
  const { yaml, bodyStart, document } = frontMatter;
  const last = propertiesOf(frontMatter).at(-1);
  const lastSpan = last && propertySpan(last, text, yaml!.start);
  if (isFlow(frontMatter)) {
    const entry = `${JSON.stringify(name)}: ${JSON.stringify(value)}`;
    if (lastSpan) return [insertion(lastSpan.end, `, ${entry}`)];
    return [insertion(yaml!.start + document!.contents!.range[0] + 1, entry)];
  }
  const newline = newlineOf(text);
  const indent = lastSpan ? indentAt(text, lastSpan.start) : "";
  const { beside, below } = written(value, `${newline}${indent}  `);
  const entry = `${indent}${inlineYaml(name)}:${beside}${below}${newline}`;
  return [yaml ? insertion(yaml.end, entry) : insertion(bodyStart, `---${newline}${entry}---${newline}`)];
}

function replacing(text: string, frontMatter: FrontMatter, property: Property, value: unknown): Splice[] {
  const base = frontMatter.yaml!.start;
  const { start, end } = propertySpan(property, text, base);
  const colon = afterColon(property.key, text, base);
  if (isFlow(frontMatter)) return [{ start: colon, end, text: ` ${JSON.stringify(value)}` }];
  const old = property.value;
  const oldStart = end > colon ? spanOf(old!, text, base).start : colon;
  const indent = isSeq(old) && !old.flow ? indentAt(text, oldStart) : `${indentAt(text, start)}  `;
  const spell = speller(text, base, old);
  const { beside, below } = isSeq(old) && old.flow && old.items.length > 0 && Array.isArray(value)
    ? { beside: ` [${value.map((item) => spell(item)).join(", ")}]`, below: "" }
    : written(value, newlineOf(text) + indent, spell);
  // Two edits, so that a comment on the name's line stays between them.
  const keyLineEnd = lineEnd(text, colon);
  return oldStart <= keyLineEnd
    ? [{ start: colon, end, text: beside }, insertion(lineEnd(text, end), below)]
    : [insertion(colon, beside), { start: keyLineEnd, end: lineEnd(text, end), text: below }];
}

/** Writes list items. One that `old` has too keeps its spelling, such as `007`, and in a list of lines its comment. */
function speller(text: string, base: number, old: ParsedNode | null): (item: unknown) => string {
  const kept = new Map<unknown, string[]>();
  for (const item of (isSeq(old) ? old.items : [old]).toReversed()) {
    if (!isScalar(item) || item.value === null || item.tag || item.type?.startsWith("BLOCK")) continue;
    const { start, end } = spanOf(item as ParsedNode, text, base);
    if (/[\r\n]/.test(text.slice(start, end))) continue;
    if (!kept.has(item.value)) kept.set(item.value, []);
    kept.get(item.value)!.push(text.slice(start, isSeq(old) && !old.flow ? lineEnd(text, end) : end));
  }
  return (item) => kept.get(item)?.pop() ?? inlineYaml(item);
}

/** Loaded on first use: node:util would slow the start of every tool that only reads notes. */
function isDeepStrictEqual(a: unknown, b: unknown): boolean {
  return process.getBuiltinModule("node:util").isDeepStrictEqual(a, b);
}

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

export function propertySpan(property: Property, text: string, base: number): Span {
  const { key, value } = property;
  const written = value && spanOf(value, text, base);
  const end = written && written.end > written.start ? written.end : afterColon(key, text, base);
  return { start: base + key.range[0], end };
}

function afterColon(key: ParsedNode, text: string, base: number): number {
  const end = base + key.range[1];
  return end + (/^[ \t]*:/.exec(text.slice(end))?.[0].length ?? 0);
}

/** Takes an entry out of a collection: with its comma from `[ ]` or `{ }`, and otherwise with its lines. */
export function removal(text: string, { start, end }: Span, flow: boolean | undefined): Splice {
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

export function insertion(at: number, text: string): Splice {
  return { start: at, end: at, text };
}
