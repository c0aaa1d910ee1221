// Obsidian's templates, and the dates in them and in the names of daily notes.
import type moment from "npm:moment@2.31.0";
import { ToolError } from "../../core/result.ts";
import { editBody } from "./edit_body.ts";
import { setProperties } from "./edit_properties.ts";
import { readProperties, validFrontMatter } from "./front_matter.ts";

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
  const added = readProperties(content);
  // What only looks like front matter is text between two rules.
  const hasProperties = Object.keys(added.properties).length > 0;
  if (!hasProperties) return editBody(text, { operation: "append", content }, path);
  const { properties } = validFrontMatter(text, path);
  const merged = Object.entries(added.properties).map(([name, value]) => {
    const old = properties[name];
    return [name, Array.isArray(old) ? [...new Set([...old, ...[value ?? []].flat()])] : value];
  });
  const withProperties = setProperties(text, { set: Object.fromEntries(merged) }, path);
  return editBody(withProperties, { operation: "append", content: content.slice(added.bodyStart) }, path);
}
