// Divides a note into the blocks, sections and tasks that the operators of those names look in.
import { FRONT_MATTER } from "../notes/front_matter.ts";
import { checkSize, syntaxTree } from "../notes/grammar.ts";
import { tasksIn } from "../notes/tasks.ts";
import type { Span } from "../text/splice.ts";
import type { Scope } from "./query.ts";

/** The rest of a task's line, and the indented lines after it up to an empty one or the next list item. */
const TASK_TEXT = /[^\n]*(?:\n(?=[> ]{0,99}(?: {2}|\t))(?![ \t>]*(?:\n|$|(?:[-+*]|\d{1,9}[.)])[ \t]))[^\n]*){0,999}/y;

/** The spans are in order, and do not overlap. */
export function spansOf(text: string, scope: Exclude<Scope, "line">): Span[] {
  checkSize(text);
  if (scope === "block") return blocksIn(text);
  if (scope === "section") return sectionsIn(text);
  return tasksIn(text)
    .filter(({ done }) => scope === "task" || done === (scope === "task-done"))
    .map(({ end }) => taskText(text, end + "]".length));
}

function taskText(text: string, start: number): Span {
  TASK_TEXT.lastIndex = start;
  return { start, end: start + TASK_TEXT.exec(text)![0].length };
}

/** A quote or callout is one block, whatever it holds, and so is a list item without the lists nested in it. */
function blocksIn(text: string): Span[] {
  const offset = bodyStartOf(text);
  const blocks: Span[] = offset > 0 ? [{ start: 0, end: offset }] : [];
  syntaxTree(text.slice(offset)).iterate({
    enter({ name, from, to, node }) {
      if (name === "Document" || name.endsWith("List")) return;
      const isItem = name === "ListItem";
      const nested = isItem ? [node.getChild("BulletList"), node.getChild("OrderedList")] : [];
      const end = Math.min(to, ...nested.map((list) => list?.from ?? to));
      if (offset + from >= (blocks.at(-1)?.end ?? 0)) blocks.push({ start: offset + from, end: offset + end });
      return isItem;
    },
  });
  return blocks;
}

function sectionsIn(text: string): Span[] {
  const offset = bodyStartOf(text);
  const starts = [0];
  for (let node = syntaxTree(text.slice(offset)).topNode.firstChild; node; node = node.nextSibling) {
    if (node.name.includes("Heading") && offset + node.from > 0) starts.push(offset + node.from);
  }
  return starts.map((start, index) => ({ start, end: starts[index + 1] ?? text.length }));
}

function bodyStartOf(text: string): number {
  return FRONT_MATTER.exec(text)?.[0].length ?? 0;
}
