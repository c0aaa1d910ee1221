import assert from "node:assert/strict";
import { tasksIn, toggleTask } from "../../../../runtime/sdk/notes/mod.ts";

const TASKS = ["- [ ] t", "* [x] t", "12) [?] t", "> - [ ] t", "- a\n\t\t- [ ] t", "- - [🔥] t", "+  [X]\tt"];
const OTHERS = [
  "[ ] no",
  "- [] no",
  "- [a](no)",
  "- [ ]no",
  "```\n- [ ] no\n```",
  "text\n\n    - [ ] no",
  "$$\n- [ ] no\n$$",
  "<!--\n- [ ] no\n-->",
];

Deno.test("every task is found, and nothing else, and a toggle changes only its box", () => {
  let seed = 1;
  const below = (count) => (seed = seed * 48271 % 2147483647) % count;
  for (let round = 0; round < 200; round++) {
    const blocks = Array.from({ length: 6 }, () => [...TASKS, ...OTHERS][below(TASKS.length + OTHERS.length)]);
    const start = ["", "\ufeff", "---\nlist:\n- [ ] \n---\n"][below(3)];
    const text = (start + blocks.join("\n\n# H\n")).replaceAll("\n", ["\n", "\r\n", "\r"][below(3)]);
    const tasks = tasksIn(text);
    const expected = blocks.filter((block) => TASKS.includes(block)).map(() => "t");
    assert.deepEqual(tasks.map((task) => task.text), expected, JSON.stringify(text));
    for (const { line, start, end, done } of tasks) {
      assert.equal(toggleTask(text, { line }).text, text.slice(0, start) + (done ? " " : "x") + text.slice(end));
    }
  }
});
