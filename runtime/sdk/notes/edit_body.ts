import { RevealingError, ToolError } from "../../core/result.ts";
import { type Splice, splice } from "../text/splice.ts";
import { readProperties } from "./front_matter.ts";
import { syntaxTree } from "./grammar.ts";
import { type Heading, onlyHeading } from "./headings.ts";
import { isLineEnd, newlineOf, nextLine } from "./lines.ts";
import { type Note, parseNote } from "./parse.ts";

export type BodyEdit =
  | { operation: "append" | "prepend" | "replace"; content: string; heading?: string }
  | { operation: "delete"; heading?: string };

/** `text` with its body, or the section under a heading, edited. Front matter stays. `path` names the note in errors. */
export function editBody(text: string, edit: BodyEdit, path = "The note"): string {
  const note = parseNote(text);
  const heading = edit.heading === undefined ? undefined : onlyHeading(note, edit.heading, path);
  const problem = heading ? sectionProblem(text, heading, edit) : bodyProblem(note, edit);
  if (problem) {
    const { message, code } = refusal(path, problem);
    // The problem with a section names its line.
    throw new RevealingError(message, code, { path, otherwise: message.replace(/ (on|of) line \d+/, "") });
  }
  const whole = heading?.section ?? { start: note.bodyStart, end: text.length };
  if (edit.operation === "delete") return setApart(text, note, { ...whole, text: "" }, path);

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
  }
  return setApart(text, note, { start, end, text: content }, path);
}

function refusal(path: string, problem: string): ToolError {
  return new ToolError(`${path} was not changed: ${problem}`, "INVALID_INPUT");
}

/** What `read_note` gave, handed back whole, would leave the note with its properties twice. */
function bodyProblem(note: Note, edit: BodyEdit): string | undefined {
  if (note.bodyStart <= 1 || (edit.operation !== "replace" && edit.operation !== "prepend")) return;
  if (Object.keys(readProperties(edit.content).properties).length === 0) return;
  return "content starts with front matter, and the note's own stays. Give the body alone, and use set_properties.";
}

function sectionProblem(text: string, heading: Heading, edit: BodyEdit): string | undefined {
  const { section, line } = heading;
  if (text.slice(section.start, heading.start).trim() !== "") {
    return `the heading on line ${line} is inside a quote or a list. Use edit_file.`;
  }
  if (edit.operation !== "prepend" && cutsComment(text.slice(section.start, section.end))) {
    return `the section of line ${line} holds only one end of a %% comment. Use edit_file.`;
  }
  if (edit.operation !== "replace") return;
  const [first] = parseNote(edit.content.trimStart()).headings;
  if (first?.start !== 0 || first.level !== heading.level || first.text.normalize() !== heading.text.normalize()) {
    return;
  }
  return `content starts with the heading itself, which stays. Give only what goes under it.`;
}

/** Half of a comment that is left behind hides the rest of the note. */
function cutsComment(section: string): boolean {
  if (!section.includes("%%")) return false;
  let marks = 0;
  syntaxTree(section).iterate({
    enter({ name, from, to }) {
      if (!/Paragraph|Heading|Table/.test(name)) return true;
      marks += section.slice(from, to).replace(/`[^`]*`/g, "").split("%%").length - 1;
      return false;
    },
  });
  return marks % 2 === 1;
}

/**
 * Makes the edit, with an empty line on either side if its neighbours need one: a `^id` counts only at the end of its
 * paragraph, and a line directly above `---` or `===` is a heading.
 */
function setApart(text: string, note: Note, edit: Splice, path: string): string {
  const newline = newlineOf(text);
  const around = marksAround(text, note, edit.start, edit.end);
  for (const [before, after] of [["", ""], ["", newline], [newline, ""], [newline, newline]]) {
    const put = before + edit.text + after;
    const edited = splice(text, [{ ...edit, text: put }]);
    if (marksAround(edited, parseNote(edited), edit.start, edit.start + put.length) === around) return edited;
  }
  throw refusal(
    path,
    "the headings or block ids around the edit would read differently. Close every code fence, $$ and HTML " +
      "comment that content opens, or use edit_file.",
  );
}

/** The headings and block ids that reach outside `start` to `end`, in a form to compare. */
function marksAround(text: string, { headings, blocks }: Note, start: number, end: number): string {
  return JSON.stringify([
    headings.filter((one) => one.start < start || one.end > end).map((one) => text.slice(one.start, one.end)),
    blocks.filter((one) => one.end <= start || one.end > end).map(({ id }) => id),
  ]);
}
