// Obsidian's templates, and the dates in them and in the names of daily notes.
import type moment from "npm:moment@2.31.0";
import { isScalar, type ParsedNode, type Scalar, visit } from "npm:yaml@2.9.1";
import { ToolError } from "../../core/result.ts";
import { splice } from "../text/splice.ts";
import { editBody } from "./edit_body.ts";
import { setProperties, spanOf } from "./edit_properties.ts";
import { editTags } from "./edit_tags.ts";
import { type FrontMatter, frontMatterOf, validFrontMatter } from "./front_matter.ts";
import { propertiesOf, propertyName } from "./parse.ts";

/** Writes one point in time in any of Moment's formats. */
export type DateFormatter = (format: string) => string;

const DAYS_FROM_TODAY = new Map([["yesterday", -1], ["today", 0], ["tomorrow", 1]]);

/** For the present time on `day`, in the user's time zone. `locale` sets the names and how weeks are counted. */
export async function dateFormatter(day = "today", locale = "en"): Promise<DateFormatter> {
  // Obsidian itself uses Moment, so every token gives the same text here.
  const library: typeof moment = (await import("npm:moment@2.31.0/min/moment-with-locales.js")).default;
  if (!library.locales().includes(locale.toLowerCase())) {
    const problem = `${JSON.stringify(locale)} is not one of Moment's locales, such as "de" or "zh-cn".`;
    throw new ToolError(problem, "INVALID_INPUT");
  }
  const now = library().locale("en");
  const offset = DAYS_FROM_TODAY.get(day.toLowerCase());
  const date = offset === undefined ? library(day, "YYYY-MM-DD", "en", true) : now.clone().add(offset, "days");
  if (!date.isValid()) {
    const problem = `${JSON.stringify(day)} is not a day. Give YYYY-MM-DD, "today", "yesterday" or "tomorrow".`;
    throw new ToolError(problem, "INVALID_INPUT");
  }
  date.set({ hour: now.hour(), minute: now.minute(), second: now.second() }).locale(locale.toLowerCase());
  return (format) => date.format(format);
}

export interface TemplateValues {
  title: string;
  date: DateFormatter;
  dateFormat: string;
  timeFormat: string;
  /** Goes after the template's body, as it is. Its properties join the template's. */
  content?: string;
}

const VARIABLE = /\{\{([^{}\r\n]{1,200})\}\}|<%/g;

/** A new note's text. `unfilled` holds what only a plugin could fill in, which stays as it is written. */
export function fillTemplate(
  template: string,
  { title, date, dateFormat, timeFormat, content = "" }: TemplateValues,
  path = "The note",
): { text: string; unfilled: string[] } {
  const unfilled = new Set<string>();
  const text = template.replace(VARIABLE, (written, inner = "") => {
    if (inner.trim().toLowerCase() === "title") return title;
    const [, name, format] = /^(date|time)\s*(?::(.*))?$/i.exec(inner.trim()) ?? [];
    if (name) return date(format?.trim() || (name.toLowerCase() === "date" ? dateFormat : timeFormat));
    unfilled.add(inner ? written : "<% %>");
    return written;
  });
  return { text: appendContent(text, content, path), unfilled: [...unfilled] };
}

/** `text` with the body of `content` at its end. Properties are merged: lists are joined, and other values replaced. */
export function appendContent(text: string, content: string, path = "The note"): string {
  if (text === "" || content === "") return text + content;
  const added = frontMatterOf(content);
  // What only looks like front matter is text between two rules.
  const hasProperties = Object.keys(added.properties).length > 0;
  if (!hasProperties) return editBody(text, { operation: "append", content }, path);
  const { properties } = validFrontMatter(text, path);
  for (const [name, value] of Object.entries(added.properties)) {
    text = withProperty(text, name, properties[name], value, path);
  }
  return editBody(withNumbersOf(added, text), { operation: "append", content: content.slice(added.bodyStart) }, path);
}

function withProperty(text: string, name: string, old: unknown, value: unknown, path: string): string {
  const items = [value ?? []].flat();
  // Older notes list their tags in one string.
  if (name === "tags" && typeof old === "string") {
    return editTags(text, { add: items.flatMap((item) => String(item).match(/[^\s,]+/g) ?? []) }, path);
  }
  const merged = Array.isArray(old) ? [...old, ...items.filter((item) => !old.includes(item))] : value;
  return setProperties(text, { set: { [name]: merged } }, path);
}

/** `text` with the numbers that came from `added` spelled as they are there, since `007` and `1.10` are often names. */
function withNumbersOf(added: FrontMatter, text: string): string {
  const merged = frontMatterOf(text);
  const values = new Map(propertiesOf(merged).map((property) => [propertyName(property), property.value]));
  const edits = propertiesOf(added).flatMap((property) => {
    const spellings = Map.groupBy(numbersIn(property.value), ({ value }) => value);
    // What was added to a list is at its end.
    return numbersIn(values.get(propertyName(property))).toReversed().flatMap((number) => {
      const source = spellings.get(number.value)?.pop()?.source;
      return source ? [{ ...spanOf(number, text, merged.yaml!.start), text: source }] : [];
    });
  });
  return splice(text, edits);
}

function numbersIn(value: ParsedNode | null = null): Scalar.Parsed[] {
  const numbers: Scalar.Parsed[] = [];
  visit(value, (_role, node) => {
    if (isScalar(node) && typeof node.value === "number") numbers.push(node as Scalar.Parsed);
  });
  return numbers;
}
