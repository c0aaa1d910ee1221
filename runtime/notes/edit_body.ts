import { ToolError } from "../shared/result.ts";
import { findHeading, type Heading, requireHeading } from "./headings.ts";
import { isLineEnd, newlineOf, nextLine } from "./lines.ts";
import { type Note, parseNote } from "./parse.ts";
import { splice } from "./splice.ts";

export type BodyEdit =
  | { operation: "append" | "prepend" | "replace"; content: string; heading?: string }
  | { operation: "delete"; heading?: string };

/** `text` with its body, or the section under a heading, edited. Front matter stays. `path` names the note in errors. */
export function editBody(text: string, edit: BodyEdit, path = "The note"): string {
  const note = parseNote(text);
  const heading = edit.heading === undefined ? undefined : onlyHeading(note, edit.heading, path);
  const whole = heading?.section ?? { start: note.bodyStart, end: text.length };
  if (edit.operation === "delete") return splice(text, [{ ...whole, text: "" }]);

  // Blank lines after a heading, and before the next one, are layout and stay where they are.
  const top = heading ? nextLine(text, heading.end) : whole.start;
  const old = text.slice(top, whole.end);
  const isBlank = old.trim() === "";
  const first = heading && !isBlank ? top + /^(?:\s*[\r\n])?/.exec(old)![0].length : top;
  const last = !heading ? whole.end : isBlank ? top : nextLine(text, top + old.trimEnd().length);
  const [start, end] = { append: [last, last], prepend: [first, first], replace: [first, last] }[edit.operation];

  const newline = newlineOf(text);
  let content = /[\r\n]/.test(text) ? edit.content.replace(/\r\n?|\n/g, newline) : edit.content;
  if (content !== "") {
    const startsLine = start === 0 || isLineEnd(text[start - 1]) || text.slice(0, start) === "\ufeff";
    const needsEnd = end < text.length || (isLineEnd(text.at(-1)) && (heading || edit.operation !== "replace"));
    if (!startsLine && !isLineEnd(content[0])) content = newline + content;
    if (needsEnd && !isLineEnd(content.at(-1))) content += newline;
    // Directly above an underlined heading, text would become a part of it.
    if (note.headings.some(({ start }) => start === end && text[start] !== "#")) content += newline;
  }
  return splice(text, [{ start, end, text: content }]);
}

/** A link takes the first of two like headings. An edit must not guess. */
function onlyHeading(note: Note, subpath: string, path: string): Heading {
  const heading = requireHeading(note, subpath, path);
  const twin = findHeading({ headings: note.headings.filter((other) => other !== heading) }, subpath);
  if (twin?.text !== heading.text) return heading;
  throw new ToolError(
    `${path} has the heading ${JSON.stringify(subpath)} on lines ${heading.line} and ${twin.line}. ` +
      `Name the heading above it too, as in "Parent#${heading.text}", or edit the note as text.`,
    "INVALID_INPUT",
  );
}
