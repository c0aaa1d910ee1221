// Divides a note into the blocks, sections and tasks that the operators of those names look in.
import { FRONT_MATTER } from "../notes/front_matter.ts";
import { checkSize, syntaxTree } from "../notes/grammar.ts";
import type { Span } from "../text/splice.ts";
import type { Scope } from "./query.ts";

const TASK_BOX = /^(?:[-*+]|\d+[.)])[ \t]+\[([^\]\n])\](?!\S)/u;

/** The spans of each kind are in order, and do not overlap. */
export function markdownSpans(text: string): Record<Exclude<Scope, "line">, Span[]> {
  checkSize(text);
  const offset = FRONT_MATTER.exec(text)?.[0].length ?? 0;
  const spans: ReturnType<typeof markdownSpans> = {
    block: [],
    section: [],
    task: [],
    "task-todo": [],
    "task-done": [],
  };
  if (offset > 0) spans.block.push({ start: 0, end: offset });
  spans.section.push({ start: 0, end: text.length });
  // A quote or callout is one block, whatever it holds, and so is a list item without the lists nested in it.
  const addBlock = (span: Span) => {
    if (span.start >= (spans.block.at(-1)?.end ?? 0)) spans.block.push(span);
  };
  for (const cursor = syntaxTree(text.slice(offset)).cursor(); cursor.next();) {
    const { name, node } = cursor;
    const start = offset + node.from;
    if (name.includes("Heading") && !node.parent?.parent && start > 0) {
      spans.section.at(-1)!.end = start;
      spans.section.push({ start, end: text.length });
    }
    if (name === "ListItem") {
      const nested = [node.getChild("BulletList"), node.getChild("OrderedList")];
      const end = offset + Math.min(...nested.map((list) => list?.from ?? node.to));
      addBlock({ start, end });
      const item = text.slice(start, end).trimStart();
      const [box, mark] = TASK_BOX.exec(item) ?? [];
      if (box === undefined) continue;
      const task = { start: end - item.length + box.length, end: end - item.length + item.trimEnd().length };
      spans.task.push(task);
      spans[mark === " " ? "task-todo" : "task-done"].push(task);
    } else if (node.type.is("Block") && !name.endsWith("List") || name === "Math") {
      addBlock({ start, end: offset + node.to });
    }
  }
  return spans;
}
