import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const PLAN = "---\nk: 1\n---\n# Top\nfirst ^id\n## Планы\na\n\n## Last";
const ZIP = "---\nzip: 007 # keep\ntags: [ Old, 'old/x', older ]\n---\r\n#old `#old` #x/old\n";
const INVALID = "---\ntags: old\np: [1\n---\n";

Deno.test("the tools for one note", async (t) => {
  await using s = scratch({
    ".obsidian/app.json": "{}",
    "dir/Plan.md": PLAN,
    "Zip.md": ZIP,
    "Invalid.md": INVALID,
    "Binary.md": new Uint8Array([0, 1, 2, 255, 0, 0, 3]),
    "Colour.md": '[[#fff]] <b style="color:#fff">x</b> #fff\n',
    "data.json": "{}",
  });
  await using crib = await runtimeIn(s, { answer: true });

  await t.step("read_note gives a note whole, in pages, or in part", async () => {
    const read = (args = {}) => crib.ok("read_note", { path: "plan", ...args });
    const { hash } = await crib.ok("read_file", { path: "dir/Plan.md", hash: true });
    assert.deepEqual(await read(), { path: "dir/Plan.md", content: PLAN, line: 1, properties: { k: 1 }, hash });
    assert.deepEqual((await read({ limit: 2 })).next, { offset: 3 });
    assert.equal((await read({ outline: true })).content, "4: # Top\n6: ## Планы\n9: ## Last\n");
    assert.equal((await read({ heading: "Top#планы" })).content, "## Планы\na\n\n");
    assert.equal((await read({ block: "^id" })).content, "first ^id");
    assert.match(await crib.fails("NOT_FOUND", "read_note", { path: "Plan", heading: "Lsat" }), /mean "Last"/);
    s.write("Odd.md", "---\nn: .inf\n---\n");
    assert.deepEqual((await read({ path: "Odd" })).properties, { n: "Infinity" });
  });

  await t.step("edit_note lands after the front matter, and under headings", async () => {
    await crib.ok("edit_note", { path: "Plan", operation: "prepend", content: "p" });
    await crib.ok("edit_note", { path: "Plan", operation: "append", heading: "## Планы", content: "b" });
    await crib.ok("edit_note", { path: "Plan", operation: "append", heading: "Last", content: "c" });
    assert.equal(s.read("dir/Plan.md"), "---\nk: 1\n---\np\n# Top\nfirst ^id\n## Планы\na\nb\n\n## Last\nc");
    await crib.fails("INVALID_INPUT", "edit_note", { path: "Plan", operation: "replace" });
    const error = await crib.fails("INVALID_INPUT", "edit_note", { path: "[[Plan#Last]]", operation: "delete" });
    assert.match(error, /a part of a note/);
  });

  await t.step("set_properties sets and removes, and refuses invalid YAML and attachments", async () => {
    await crib.ok("set_properties", { path: "Plan", set: { up: "[[Zip]]" }, remove: ["k"] });
    assert.ok(s.read("dir/Plan.md").startsWith('---\nup: "[[Zip]]"\n---\np\n'));
    const error = await crib.fails("INVALID_INPUT", "set_properties", { path: "Invalid", set: { a: 1 } });
    assert.match(error, /Invalid\.md:3/);
    assert.equal(s.read("Invalid.md"), INVALID);
    await crib.fails("INVALID_INPUT", "set_properties", { path: "data.json", set: { a: 1 } });
  });

  await t.step("edit_tags removes tags, and not what looks like them", async () => {
    const { changed, skipped } = await crib.ok("edit_tags", { paths: ["Colour", "Invalid"], remove: ["fff"] });
    assert.deepEqual([changed, skipped.length], [["Colour.md"], 1]);
    assert.equal(s.read("Colour.md"), '[[#fff]] <b style="color:#fff">x</b>\n');
    await crib.fails("INVALID_INPUT", "edit_tags", { paths: ["Colour"], add: ["two words"] });
  });

  await t.step("rename_tag changes only the tag's bytes, and names the notes that it skips", async () => {
    const { replacements, skipped } = await crib.ok("rename_tag", { from: "#old", to: "new" });
    assert.equal(s.read("Zip.md"), "---\nzip: 007 # keep\ntags: [ new, 'new/x', older ]\n---\r\n#new `#old` #x/old\n");
    assert.equal(replacements, 3);
    assert.deepEqual(skipped.map(({ path }) => path), ["Binary.md", "Invalid.md"]);
  });
});
