import { RevealingError, ToolError } from "../../core/result.ts";
import { type Span, splice } from "../text/splice.ts";
import { FRONT_MATTER } from "./front_matter.ts";
import { checkSize, syntaxTree } from "./grammar.ts";
import { onlyHeading } from "./headings.ts";
import { leadingCount, lineEnd, lineFinder } from "./lines.ts";
import { parseNote } from "./parse.ts";
import { foldName } from "./resolver.ts";

/** The span is the character in the box. */
export interface Task extends Span {
  line: number;
  /** Any mark but a space makes a task done. */
  mark: string;
  done: boolean;
  /** What follows the box on its line. */
  text: string;
}

/** Which task is meant. All that is given must fit. */
export interface TaskChoice {
  line?: number;
  /** The task's text, or a part that no other task has. */
  content?: string;
  heading?: string;
}

// Lines are matched, not the tree's list items, since Obsidian also takes an item that is indented too far for a task.
const BOX = /^([ \t>\ufeff]*(?:(?:[-+*]|\d{1,9}[.)])[ \t]+){1,9}\[)([^\]\r\n])\](?=\s|$)/gmu;
const LITERAL_BLOCKS = new Set(["FencedCode", "CodeBlock", "Math", "HTMLBlock", "CommentBlock"]);
/** A note with none of these marks has none of those blocks. */
const LITERAL_MARKS = /```|~~~|\$\$|<| {4}|\t/;
const LINES_NAMED = 10;

/** A note's tasks, in order. Front matter, code, math and HTML hold none. */
export function tasksIn(text: string): Task[] {
  if (text.search(BOX) < 0) return [];
  checkSize(text);
  const bodyStart = FRONT_MATTER.exec(text)?.[0].length ?? Number(text[0] === "\ufeff");
  const literal = [{ start: 0, end: bodyStart }, ...literalBlocks(text.slice(bodyStart), bodyStart)];
  const lineAt = lineFinder(text);
  const tasks: Task[] = [];
  for (const { 1: lead, 2: mark, index } of text.matchAll(BOX)) {
    const start = index + lead.length;
    if (start < literal[leadingCount(literal, (block) => block.start <= start) - 1].end) continue;
    const end = start + mark.length;
    const rest = text.slice(end + 1, lineEnd(text, end));
    tasks.push({ start, end, line: lineAt(start), mark, done: mark.trim() !== "", text: rest.trim() });
  }
  return tasks;
}

function literalBlocks(body: string, offset: number): Span[] {
  const blocks: Span[] = [];
  if (!LITERAL_MARKS.test(body)) return blocks;
  syntaxTree(body).iterate({
    enter({ name, from, to }) {
      if (LITERAL_BLOCKS.has(name)) blocks.push({ start: offset + from, end: offset + to });
    },
  });
  return blocks;
}

/** `text` with one task ticked if it was open, and open otherwise. `done` is its new state. */
export function toggleTask(text: string, choice: TaskChoice, path = "The note"): { text: string; done: boolean } {
  const { start, end, done } = chosenTask(text, choice, path);
  return { text: splice(text, [{ start, end, text: done ? " " : "x" }]), done: !done };
}

function chosenTask(text: string, { line, content = "", heading }: TaskChoice, path: string): Task {
  const wanted = comparable(content.replace(BOX, ""));
  if (line === undefined && wanted === "") {
    throw new ToolError("Give the task's line, its text as content, or both.", "INVALID_INPUT");
  }
  const section = heading === undefined ? undefined : onlyHeading(parseNote(text), heading, path).section;
  const fitting = tasksIn(text)
    .filter((task) => line === undefined || task.line === line)
    .filter((task) => !section || (task.start >= section.start && task.start < section.end))
    .filter((task) => comparable(task.text).includes(wanted));
  const exact = fitting.filter((task) => comparable(task.text) === wanted);
  const found = exact.length > 0 ? exact : fitting;
  if (found.length === 1) return found[0];

  const described = [
    wanted && `with ${JSON.stringify(content)}`,
    line && `on line ${line}`,
    heading && `under ${JSON.stringify(heading)}`,
  ].filter(Boolean).join(" ");
  if (found.length === 0) {
    throw new ToolError(`${path} has no task ${described}. list_tasks shows its tasks as they are now.`, "NOT_FOUND");
  }
  const lines = found.slice(0, LINES_NAMED).map((task) => task.line).join(", ");
  const problem = `${path} has several tasks ${described}. Give line as well`;
  throw new RevealingError(`${problem}: ${lines}.`, "INVALID_INPUT", { path, otherwise: `${problem}.` });
}

function comparable(text: string): string {
  return foldName(text).replace(/\s+/g, " ").trim();
}
