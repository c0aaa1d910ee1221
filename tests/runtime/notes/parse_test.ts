import assert from "node:assert/strict";
import { findHeading, parseNote, readProperties, splice } from "../../../runtime/notes/mod.ts";
import { seeded } from "../../support/random.ts";

const paths = (text: string) => parseNote(text).links.map(({ path }) => path);

Deno.test("links are found in every form", () => {
  for (
    const text of [
      "| a |\n| - |\n| [[N\\|a]] |",
      "[[ N |a]]",
      "![[N#h]]",
      "[a](<N>)",
      '[`a]`](%4E "t")',
      "[[N|`a`]]",
      "[see [1]](N)",
      "[r]: N",
      "[^1]: [[N]]",
      "$5 and [[N]] and $6",
      "%% [[N]] %%",
      "> $$\n> x\n\n[[N]]",
      "a $$\nx\n$$\n\n[[N]]",
      '---\nup: "[[N]]"\n---',
      "---\nup: |\n      [[N]]\n---",
    ]
  ) {
    for (const newline of ["\n", "\r\n"]) assert.deepEqual(paths(text.replaceAll("\n", newline)), ["N"], text);
  }
});

Deno.test("code, math, HTML comments and other sites hold no links or tags", () => {
  for (
    const text of [
      "    X",
      "> ```\n> X\n> ```",
      "````\n```\nX\n```\n````",
      "$$\n\nX\n$$",
      "a $X$ b",
      "`X`",
      "<!-- X -->",
      "[a #t](https://example.com/#t) \\#t #12 a#t",
      "---\ntitle: a #t\n---",
    ]
  ) {
    const { links, tags } = parseNote(text.replace("X", "[[N]] #t"));
    assert.deepEqual([links, tags], [[], []], text);
  }
});

Deno.test("tags come from lists, strings and the text", () => {
  const { tags } = parseNote('---\ntags: [a, "#b/c"]\ntag: d, e f\n---\n#Планы, #🙂 #y1984');
  assert.deepEqual(tags.map(({ name }) => name), ["a", "b/c", "d", "e", "f", "Планы", "🙂", "y1984"]);
});

Deno.test("headings are matched as links match them", () => {
  const note = parseNote("# A\n## B\n# C++\n# C\n## B\n## C# tips: more?\nSet\n===\n");
  const lines = ["b", "C#B", "C", "C tips more", "C# tips: more?", "Set", "A#C"].map((s) => findHeading(note, s)?.line);
  assert.deepEqual(lines, [2, 5, 4, 6, 6, 7, undefined]);
  assert.deepEqual(note.headings[0].section, { start: 0, end: 9 });
});

Deno.test("a block id stands for its paragraph or item, or for what is above it", () => {
  const blocks = ["a\nb ^p", "> q\n\n^q", "| a |\n| - |\n| b |\n^t", "- x\n- y\n^l"];
  const text = `${blocks.join("\n\n")}\n\nnot ^this one\n\n1. one ^i\n2. two`;
  assert.deepEqual(parseNote(text).blocks.map(({ start, end }) => text.slice(start, end)), [...blocks, "1. one ^i"]);
});

Deno.test("invalid front matter is reported with its line, and the body is still read", () => {
  const text = "---\na: 1\np: [1\n---\n[[N]]";
  assert.equal(readProperties(text).propertiesError?.line, 3);
  assert.deepEqual(paths(text), ["N"]);
  assert.ok(readProperties("---\na: &x [*x]\n---").propertiesError);
});

Deno.test("any text parses, with spans that hold what they say", () => {
  const random = seeded();
  const pieces = "[[|]]|[|](|)|N| |#|#t|\n|\r\n|\r|---\n|$$|$|`|> |- |\\|^i|<|>|a: |'|\"|===|\t".split("|");
  for (let i = 0; i < 2000; i++) {
    const text = random.list(25, () => random.pick([...pieces, "|"])).join("");
    const { links, tags } = parseNote(text);
    for (const { start, end, name } of tags) assert.equal(text.slice(start, end), `#${name}`);
    for (const { start, end, pathSpan } of links) assert.ok(start < pathSpan.start && pathSpan.end <= end, text);
    assert.equal(splice(text, tags.map((tag) => ({ ...tag, text: `#${tag.name}` }))), text);
  }
});
