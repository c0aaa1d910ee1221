import assert from "node:assert/strict";
import {
  type BodyEdit,
  editBody,
  editTags,
  parseNote,
  renameTag,
  setProperties,
} from "../../../../runtime/sdk/notes/mod.ts";
import { seeded } from "../../../support/random.ts";

const note = (yaml: string) => `---\n${yaml}\n---\nx`;

Deno.test("a property is set in place, and comments stay", () => {
  for (
    const [before, value, after] of [
      ["p: 1 # c", "007", 'p: "007" # c'],
      ["p: # c\n- a\n# d\nq: 1", ["b", "[[N]]"], 'p: # c\n- b\n- "[[N]]"\n# d\nq: 1'],
      ["p: [a]", ["a", "b, c"], 'p: [a, "b, c"]'],
      ["p: |\n  a\nq: 1", true, "p: true\nq: 1"],
      ['{"q": 1}', "a", '{"q": 1, "p": "a"}'],
    ] as const
  ) assert.equal(setProperties(note(before), { set: { p: value } }), note(after));
});

Deno.test("an edit that would change another property is refused", () => {
  assert.throws(() => setProperties(note("a: &x 1\nb: *x"), { set: { a: 2 } }), /cannot be changed alone/);
});

Deno.test("adding a tag leaves one front-matter block, in the style that it had", () => {
  for (
    const [before, after] of [
      ["x", "---\ntags:\n  - t\n---\nx"],
      ["---\n---\nx", "---\ntags:\n  - t\n---\nx"],
      ["---\nk: 1\n---", "---\nk: 1\ntags:\n  - t\n---"],
      ["---\r\nk: 1\n---\r\nx", "---\r\nk: 1\ntags:\r\n  - t\r\n---\r\nx"],
      [note("tags: a b"), note("tags: a b t")],
      [note("tags: a, b"), note("tags: a, b, t")],
      [note("tags: [a] # c"), note("tags: [a, t] # c")],
      [note("tags: [T]"), note("tags: [T]")],
    ]
  ) assert.equal(editTags(before, { add: ["#t"] }), after);
});

Deno.test("a rename onto a listed tag lists it once, and quotes what YAML would misread", () => {
  assert.equal(renameTag(note("tags: [a, b]"), "a", "b").text, note("tags: [b]"));
  assert.equal(renameTag(note("tags: [a]"), "a", "null").text, note('tags: ["null"]'));
});

Deno.test("body edits land on their own lines", () => {
  const text = "# A\n\na\n\n# B\nb";
  const cases: [string, BodyEdit, string][] = [
    [text, { operation: "append", heading: "A", content: "n" }, "# A\n\na\nn\n\n# B\nb"],
    [text, { operation: "prepend", heading: "A", content: "n" }, "# A\n\nn\na\n\n# B\nb"],
    [text, { operation: "replace", heading: "A", content: "n" }, "# A\n\nn\n\n# B\nb"],
    [text, { operation: "delete", heading: "A" }, "# B\nb"],
    ["# A", { operation: "append", heading: "A", content: "n" }, "# A\nn"],
    ["a\r\n", { operation: "append", content: "n\nm" }, "a\r\nn\r\nm\r\n"],
    ["---\nk: 1\n---", { operation: "prepend", content: "n" }, "---\nk: 1\n---\nn"],
    [note("k: 1"), { operation: "delete" }, "---\nk: 1\n---\n"],
  ];
  for (const [before, edit, after] of cases) assert.equal(editBody(before, edit), after);
  assert.throws(() => editBody("# A\n# A", { operation: "delete", heading: "A" }), /lines 1 and 2/);
});

Deno.test("property and tag edits change what they name, and keep the rest", () => {
  const random = seeded();
  const olds = ["", " # c", " 1", " 'a' # c", " [a, b]", "\n  - a # c\n  -", "\n- a", " >\n  a\n", "\n  k:\n  l: 1"];
  const lists = ["", " a", " a, b", ' "#a #b"', " [b, a]", " []", "\n  - a # c\n  - 'b'", "\n- a", " [\n  a,\n  b\n ]"];
  const values = [null, 1, "", "a: b", "- a", "yes", "a\n---\nb", "*a", "a:", "?", [], ["-", ["b"]], { k: [1] }, "É é"];
  const names = (text: string) => new Set(parseNote(text).tags.map(({ name }) => name));
  for (let i = 0; i < 400; i++) {
    const newline = random.pick(["\n", "\r\n"]);
    const text = note(`p:${random.pick(olds)}\nzip: 007 # keep\ntags:${random.pick(lists)}`)
      .concat(" #a #a/b #a\n").replaceAll("\n", newline);
    const [name, value] = [random.pick(["p", "new", "a: b"]), random.pick(values)];
    const set = setProperties(text, { set: { [name]: value } });
    assert.deepEqual(parseNote(set).properties, { ...parseNote(text).properties, [name]: value }, set);
    const removed = setProperties(set, { remove: [name] });
    if (name !== "p") assert.equal(removed, text);
    const tagged = editTags(text, { add: ["n"], remove: ["a"] });
    assert.deepEqual(names(tagged), names(text).difference(new Set("a")).add("n"), tagged);
    assert.equal(renameTag(renameTag(text, "a", "z/y").text, "z/y", "a").text, text);
    for (const result of [set, removed, tagged]) {
      assert.ok(result.includes(`${newline}zip: 007 # keep${newline}`), result);
      assert.doesNotMatch(result.replaceAll(newline, ""), /[\r\n]/);
    }
  }
});

Deno.test("a body edit leaves the headings and block ids around it as they were", () => {
  const cases: [string, BodyEdit, string][] = [
    ["p ^id\n", { operation: "append", content: "n" }, "p ^id\n\nn\n"],
    ["p ^id", { operation: "append", content: "n" }, "p ^id\n\nn"],
    ["- p ^id\n", { operation: "append", content: "- n" }, "- p ^id\n- n\n"],
    ["p\n", { operation: "append", content: "---\nn" }, "p\n\n---\nn\n"],
    ["p\n# A\nx\n\nB\n===\n", { operation: "delete", heading: "A" }, "p\n\nB\n===\n"],
    ["# A\n---\nx", { operation: "prepend", heading: "A", content: "n" }, "# A\nn\n\n---\nx"],
    ["B\n===\n", { operation: "prepend", content: "n" }, "n\n\nB\n===\n"],
    ["# A\n# B", { operation: "append", heading: "A", content: "<div>n</div>" }, "# A\n<div>n</div>\n\n# B"],
    ["# A\n> # In\n\nx\n# B", { operation: "replace", heading: "A", content: "n" }, "# A\nn\n# B"],
    ["# A\n## A\ny\n", { operation: "delete", heading: "## A" }, "# A\n"],
    ["# C\n# C#\n", { operation: "delete", heading: "C#" }, "# C\n"],
    ["# **Cafe\u0301**: a\n# B", { operation: "delete", heading: "café a" }, "# B"],
    ["# A\n```\n%% x\n```\n`%%` %% c %%\n# B", { operation: "delete", heading: "A" }, "# B"],
  ];
  for (const [before, edit, after] of cases) assert.equal(editBody(before, edit), after);
});

Deno.test("a body edit that would have to guess, or would garble the note, is refused", () => {
  const cases: [string, BodyEdit, RegExp][] = [
    ["# C++\n# C\n", { operation: "delete", heading: "C#" }, /no heading "C#"/],
    ["# ???\n", { operation: "delete", heading: "" }, /no heading ""/],
    ["# Todo\n# TODO\n", { operation: "delete", heading: "todo" }, /lines 1 and 2/],
    ["# Café\n# Cafe\u0301\n", { operation: "delete", heading: "Café" }, /lines 1 and 2/],
    ["> # In\n", { operation: "append", heading: "In", content: "n" }, /inside a quote/],
    ["# A\n%%\n# Old\n%%\n", { operation: "delete", heading: "A" }, /%% comment/],
    ["# A\n# B\n", { operation: "append", heading: "A", content: "```\nn" }, /code fence/],
    ["# A\nx\n", { operation: "replace", heading: "A", content: "# A\ny" }, /heading itself/],
    [note("k: 1"), { operation: "replace", content: note("k: 2") }, /starts with front matter/],
  ];
  for (const [text, edit, error] of cases) assert.throws(() => editBody(text, edit), error);
});

Deno.test("a property is found in either normal form, and the items that stay in a list keep their spelling", () => {
  const set = (yaml: string, set: Record<string, unknown>) => setProperties(note(yaml), { set });
  assert.equal(set("e\u0301: 1\n1.10: a", { é: 2, "1.10": "b" }), note("e\u0301: 2\n1.10: b"));
  assert.equal(setProperties(note("e\u0301: 1\nk: 1"), { remove: ["é"] }), note("k: 1"));
  assert.equal(set("p:\n- 007 # why\n- 'x'", { p: ["n", 7, "x"] }), note("p:\n- n\n- 007 # why\n- 'x'"));
  assert.equal(set("p: [007, 'x']", { p: [7, "x", "n"] }), note("p: [007, 'x', n]"));
  assert.equal(editTags(note("tags: 007"), { add: ["t"] }), note("tags:\n  - 007\n  - t"));
});

Deno.test("several tags leave a property at once, with their commas and lines", () => {
  for (
    const [before, after] of [
      ["tags: [\n  a,\n  k,\n  b\n ]", "tags: [\n  k\n ]"],
      ["tags: a, k, b, a\ntag: 'a b'", "tags: k\ntag: ''"],
      ["tags: a b\nk: 1", "tags:\nk: 1"],
    ]
  ) assert.equal(editTags(note(before), { remove: ["a", "b"] }), note(after));
});
