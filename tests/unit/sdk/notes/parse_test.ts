import assert from "node:assert/strict";
import { findHeading, parseNote, readProperties, splice } from "../../../../runtime/sdk/notes/mod.ts";
import { seeded } from "../../../support/random.ts";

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
      "[fix [#12]](N)",
      "[see [`x`]](N)",
      "[m[i][j]](N)",
      "[a [b](c d) e](N)",
      "[1][source](N)",
      "[a [b](N) c](other)",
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

Deno.test("a heading in a callout or a list item divides that alone", () => {
  const text = "# A\n> [!note]\n> # In\n> t\n\n- # Item\n\nrest\n# B\n";
  const sections = parseNote(text).headings.map(({ section }) => text.slice(section.start, section.end));
  assert.deepEqual(sections, [text.slice(0, -4), "> # In\n> t\n", "- # Item\n", "# B\n"]);
  assert.equal(findHeading(parseNote("# C\n# C#\n"), "C#")?.line, 2);
});

Deno.test("links that are planted among other Markdown are all found, and no others", () => {
  const random = seeded();
  const forms = [
    "[[P]]",
    "![[P#h|a]]",
    "[a](P)",
    '[`]`](<P> "t")',
    "![a [1]](P 't')",
    "[a]( P#h (t) )",
    "[![](P)](//x)",
  ];
  const noise = [
    "`[[X]]`",
    "`` ` [a](X) ``",
    "$[[X]]$",
    "\\[a\\](X)",
    "a <!-- [[X]] -->",
    'a <b c="[[X]]">',
    "[1]",
    "é",
  ];
  const unclosed = ["[", "]", "a <", "(", "5$", "[a](x y", "![", "*"];
  const breaks = [" ", " ", "\n", "\r\n", "\n\n", "\n\n> ", "\n\n- ", "\n\n## ", "\n\n```\n[[X]]\n```\n"];
  for (let i = 0; i < 1000; i++) {
    const planted: string[] = [];
    const piece = () => {
      if (random.chance()) return random.pick(random.chance() ? noise : unclosed);
      planted.push(`n${planted.length}`);
      return random.pick(forms).replace("P", planted.at(-1)!);
    };
    const text = random.list(12, () => `${piece()} and${random.pick(breaks)}`).join("");
    const { links } = parseNote(text);
    assert.deepEqual(links.map(({ pathSpan }) => text.slice(pathSpan.start, pathSpan.end)), planted, text);
    assert.deepEqual(links.map(({ path }) => path), planted, text);
  }
});

// Nothing is timed, but at this size a quadratic parse takes minutes.
Deno.test("marks that are never closed, or nested without end, hide no link", () => {
  for (const mark of ["[a](", "[a](b (", "[[", "![", "`a``", "$a ", "<ab:", "<!--", "<?", "$$ x\n$$ "]) {
    assert.deepEqual(paths(`[[A]] ${mark.repeat(30_000)}\n\n[[B]]`), ["A", "B"], mark);
  }
  for (const mark of [">", "- ", "> 1. "]) assert.deepEqual(paths(`${mark.repeat(30_000)}[[A]]`), ["A"], mark);
  assert.deepEqual(paths(`[a]: b "${"c\n".repeat(30_000)}[[A]]`), ["A"]);
  assert.equal(findHeading(parseNote("# A\n".repeat(10_000)), "A#B"), undefined);
});
