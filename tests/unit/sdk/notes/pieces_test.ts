import assert from "node:assert/strict";
import { parseNote } from "../../../../runtime/sdk/notes/mod.ts";
import { mentionTest } from "../../../../runtime/sdk/notes/move.ts";
import { piecesWith } from "../../../../runtime/sdk/notes/relink.ts";
import { seeded } from "../../../support/random.ts";

const LINES = [
  ...["", "", "", "", "text [[N]]", "Text [a](N.md)", "# [[N]]", "plain", "é [[N]]", "    [[N]]", "- [[N]]", "> [[N]]"],
  ...["```", "```js", "````", "~~~", " ```", "> ```", "- ```", "``` `", "a `", "$$", "a $$", "---", "===", "a: [[N]]"],
  ...["<!--", "-->", "<pre>", "</pre>", "<div>", "- <pre>", "| a |", "| - |", "[r]:", "N", "[a](", "N)", "%%"],
  ...["----", "[a](x) [b](", "[a](x)", "> [r]:", "> N", "> [a](", "> N)", "[[a]("],
];

Deno.test("the pieces of a note hold the same links as the whole of it", () => {
  const random = seeded();
  const mentions = mentionTest(["N.md"]);
  const places = (text, offset = 0) =>
    parseNote(text).links.filter(({ path }) => /^N(\.md)?$/.test(path)).map(({ start }) => start + offset);
  let split = 0;
  for (let round = 0; round < 5000; round++) {
    const text = random.list(14, () => random.pick(random.chance() ? LINES.slice(0, 8) : LINES)).join(
      random.pick(["\n", "\n", "\r\n", "\r"]),
    );
    const pieces = piecesWith(text, mentions);
    if (pieces.some(({ start }) => start > 0)) split++;
    const found = pieces.flatMap(({ start, end }) => places(text.slice(start, end), start));
    assert.deepEqual(found, places(text), `seed ${random.seed}: ${JSON.stringify(text)}`);
  }
  assert.ok(split > 100);
});

Deno.test("a destination on the line after its label is a mention, whatever links come before", () => {
  const mentions = mentionTest(["Note.md"]);
  for (const text of ["[a](x.md) and [b](\nNote.md)", "[a](x)\n> [r]:\n> Note.md", "[a](\nx) [b]( \n Note.md)"]) {
    for (const newline of ["\n", "\r\n", "\r"]) assert.ok(mentions("a.md", text.replaceAll("\n", newline)), text);
  }
});

Deno.test("a rule at the top of a note is not front matter, so a fence after it is not cut", () => {
  const text = "----\n```\n---\na: 1\n\nup: [[N]]\n```\n";
  assert.deepEqual(piecesWith(text, () => true), [{ start: 0, end: text.length }]);
});
