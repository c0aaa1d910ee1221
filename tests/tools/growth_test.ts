// Each input here is one that ran out of time or memory while some step was worse than linear.
import assert from "node:assert/strict";
import { repaired } from "../../runtime/core/schema/branches.ts";
import { checker } from "../../runtime/core/schema/check.ts";
import { editTags, findHeading, parseNote, readProperties, renameTag, Vault } from "../../runtime/sdk/notes/mod.ts";
import { foldedMatches, FoldedText } from "../../runtime/sdk/text/edit.ts";
import { seeded } from "../support/random.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i)).join("");
const withFrontMatter = (yaml) => `---\n${yaml}---\nneedle #tag\n`;

Deno.test("arguments with a great many values are refused before they are checked", async () => {
  await using s = scratch({ "a.txt": "one" });
  await using crib = await runtimeIn(s, { answer: true });
  const edits = Array(5_000_000).fill({});
  assert.match(await crib.fails("LIMIT", "edit_file", { path: "a.txt", edits }), /more than 1000000 values/);
  await crib.fails("LIMIT", "edit_file", { path: "a.txt", edits: `[${"0,".repeat(1_000_000)}0]` });
  await crib.fails("INVALID_INPUT", "edit_file", { path: "a.txt", edits: edits.slice(0, 1000) });
  await crib.ok("edit_file", { path: "a.txt", edits: JSON.stringify([{ old: "one", new: "two" }]) });
  assert.equal(s.read("a.txt"), "two");
});

Deno.test("an object with a great many wrong fields gets the first few named", () => {
  const check = checker({ type: "object", properties: { a: { type: "object", additionalProperties: false } } });
  const problems = check({ a: Object.fromEntries(Array.from({ length: 100_000 }, (_, i) => [`k${i}`, 1])) });
  assert.equal(problems.length, 8);
  assert.match(problems[0], /"a.k0" is not a known field/);
});

Deno.test("a union that refers to itself cannot make a check go on for ever", () => {
  const branch = (name) => ({ type: "object", properties: { inner: { $ref: "#" } }, required: [name] });
  const schema = { anyOf: [branch("a"), branch("b")] };
  const nested = (depth) => depth === 0 ? { a: 1 } : { a: 1, inner: nested(depth - 1) };
  assert.deepEqual(checker(schema)(nested(8)), []);
  assert.deepEqual(repaired(schema, nested(50)), nested(50));
  assert.throws(() => checker(schema)(nested(50)), { code: "LIMIT", message: /more than \d+ steps/ });
});

Deno.test("a file of 64 MB is edited, read and replaced within the default memory limit", async () => {
  const line = "a short line → b\n";
  const count = Math.floor((64 * 2 ** 20 - 100) / new Blob([line]).size);
  const rest = line.repeat(count);
  await using s = scratch({ "big.md": `first word\n${rest}`, ".obsidian/app.json": "{}" });
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", limits: { timeoutMs: 180_000 } } });
  const path = "big.md";
  const edits = [{ old: "word", new: "term" }, { old: "first", new: "one" }];
  assert.deepEqual((await crib.ok("edit_file", { path, edits })).lines, ["1"]);
  assert.ok(s.read(path) === `one term\n${rest}`);
  assert.match(await crib.fails("NOT_FOUND", "edit_file", { path, edits }), /Use search_files/);
  assert.equal((await crib.ok("read_file", { path, offset: count + 1 })).content, line);
  assert.equal((await crib.ok("read_note", { path, limit: 1 })).content, "one term\n");
  assert.match(await crib.fails("LIMIT", "read_note", { path, outline: true }), /limit of 500000 lines/);
  assert.equal((await crib.ok("write_file", { path, content: line })).removed.lines, count);
});

Deno.test("the note tools keep up with a construct that is repeated", async (t) => {
  await using s = scratch({ ".obsidian/app.json": "{}" });
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", limits: { timeoutMs: 30_000 } } });

  await t.step("headings of one name", async () => {
    s.write("Same.md", times(10_000, (i) => `# P${i}\n## Same\n[[#Same]] [[#P${i}#Same]] [x](#same-${i})\n`));
    assert.equal((await crib.ok("list_links", { path: "Same.md", direction: "broken" })).total, 10_000);
    Deno.removeSync(s.at("Same.md"));
  });

  await t.step("the levels of a tag", async () => {
    const deep = `${"a/".repeat(10_000)}z`;
    s.write("Deep.md", `#${deep} #b/c`);
    const { data, notice } = await crib.call("list_tags", {});
    assert.equal(data.total, 53);
    assert.deepEqual(data.tags.filter(({ direct }) => direct).map(({ tag }) => tag), [deep, "b/c"]);
    assert.match(notice, /depth of 50/);
  });

  await t.step("front-matter keys", async () => {
    s.write("Keys.md", withFrontMatter(times(20_000, (i) => `key${i}: v\n`)));
    assert.deepEqual((await crib.ok("search_notes", { query: "[key19999]" })).notes[0].path, "Keys.md");
    assert.equal((await crib.ok("list_tags", { under: "tag" })).total, 1);
    const { data, notice } = await crib.call("read_note", { path: "Keys", limit: 2 });
    assert.equal(data.content, "---\nkey0: v\n");
    assert.match(notice, /properties are too large/);
  });

  await t.step("changes in one call", async () => {
    const names = Array.from({ length: 201 }, (_, i) => `n${i}`);
    assert.match(await crib.fails("LIMIT", "edit_tags", { paths: ["Deep"], add: names }), /at most 200 tags/);
    await crib.fails("LIMIT", "set_properties", { path: "Deep", remove: names });
    await crib.ok("set_properties", { path: "Deep", remove: names.slice(1) });
  });

  await t.step("notes that are named without their folder", async () => {
    const paths = Array.from({ length: 1_100 }, (_, i) => `Note ${i}`);
    for (const name of paths) s.write(`many/${name}.md`, "text\n");
    assert.deepEqual((await crib.ok("edit_tags", { paths, remove: ["absent"] })).changed, []);
  });
});

Deno.test("front matter past a bound is invalid, and says which", () => {
  const errorOf = (yaml) => readProperties(withFrontMatter(yaml)).propertiesError;
  const aliases = (count) => times(count, (i) => `k${i}: &a${i} v\nj${i}: *a${i}\n`);
  assert.equal(errorOf(aliases(200)), undefined);
  assert.match(errorOf(aliases(201)).message, /limit of 200 YAML aliases/);
  assert.match(errorOf(`a: ${"x".repeat(1_000_000)}\n`).message, /limit of 1000000 characters/);
  assert.deepEqual(errorOf("a: 1\nb:\n  c: 1\n  c: 2\n"), { line: 5, message: "Map keys must be unique" });
});

Deno.test("a great many tags are removed and renamed", () => {
  assert.equal(editTags("a #t #t b\n#t\n".repeat(50_000), { remove: ["t"] }), "a b\n".repeat(50_000));
  const listed = (name) => `---\ntags: ${times(20_000, (i) => `${name}/${i} `)}\n---\n`;
  assert.equal(renameTag(listed("t"), "t", "u").text, listed("u"));
  assert.throws(() => editTags(`---\ntags: ${"t ".repeat(1_001)}\n---\n`, { remove: ["t"] }), /at most 1000 tags/);
});

Deno.test("links are resolved among a great many files of one name", () => {
  const paths = Array.from({ length: 30_000 }, (_, i) => `site/p${i}/index.md`);
  const vault = new Vault(paths);
  assert.ok(paths.every((path) => vault.resolve("index", path) === path));
  assert.ok(paths.every((path, i) => vault.resolve(`P${i}/Index`, "top.md") === path));
});

Deno.test("a link reaches the first heading that lies under the names before it", () => {
  const random = seeded();
  const name = () => random.pick(["a", "b", "c"]);
  for (let round = 0; round < 300; round++) {
    const text = random.list(12, () => `${random.pick(["", "", "> "])}${"#".repeat(random.int(1, 4))} ${name()}\n`);
    const note = parseNote(text.join(""));
    const names = [name(), ...random.list(2, name)];
    const fits = (heading) => {
      const above = note.headings.filter(({ start, section }) => start < heading.start && heading.start < section.end);
      const left = above.reduce((rest, { text }) => rest[0] === text ? rest.slice(1) : rest, names.slice(0, -1));
      return heading.text === names.at(-1) && left.length === 0;
    };
    assert.equal(findHeading(note, names.join("#")), note.headings.find(fits), `seed ${random.seed}: ${names} ${text}`);
  }
});

Deno.test("matches do not depend on where the windows of a text are cut", () => {
  const random = seeded();
  const piece = () => random.pick(["a", "e", "\u0301", "é", "\r\n", "\n", "\r", "😀", "\u1100\u1161\u11a8", "\u212b"]);
  for (let round = 0; round < 1_000; round++) {
    const text = random.list(60, piece).join("");
    const loneCr = random.chance();
    const wanted = new FoldedText(piece() + random.list(1, piece).join(""), loneCr).text;
    const found = (window) => Array.from(foldedMatches(text, wanted, loneCr, window), ({ start, end }) => [start, end]);
    assert.deepEqual(found(random.int(1, 9)), found(1_000), `seed ${random.seed}: ${JSON.stringify([text, wanted])}`);
  }
});
