import assert from "node:assert/strict";
import { type BodyEdit, editBody, editTags, parseNote, renameTag, setProperties } from "../../../runtime/notes/mod.ts";
import { seeded } from "../../support/random.ts";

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
