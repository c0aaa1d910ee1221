import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const TOOL = "generate_document";

function test(name, body, files = {}) {
  Deno.test(name, async () => {
    await using s = scratch(files);
    await using crib = await runtimeIn(s, { answer: true });
    await body({
      s,
      crib,
      make: (format, content, more) => crib.ok(TOOL, { format, title: "Report", content, ...more }),
    });
  });
}

test("an md is the content under its title, given once", async ({ s, make }) => {
  assert.equal(s.read((await make("md", "*Text*", { title: "A <b>" })).path), "# A \\<b\\>\n\n*Text*\n");
  assert.equal(s.read((await make("md", "# Report\nText\n")).path), "# Report\nText\n");
});

test("a document never overwrites, and its name is safe and fits its format", async ({ s, crib, make }) => {
  const args = { format: "md", title: "Report", content: "" };
  for (const path of ["old.md", "old", "folder"]) await crib.fails("CONFLICT", TOOL, { ...args, path });
  assert.equal(s.read("old.md"), "kept");
  assert.match(await crib.fails("INVALID_INPUT", TOOL, { ...args, path: "new.pdf" }), /End the path in \.md/);
  await crib.fails("INVALID_INPUT", TOOL, { ...args, title: " " });
  await crib.fails("INVALID_INPUT", TOOL, { ...args, content: `${">".repeat(200)} deep` });
  assert.equal((await make("md", "", { path: "new/plan-v1.2" })).path, "new/plan-v1.2.md");
  for (const [title, path] of [["../../.a/b", "a-b.md"], ["???", "document.md"], ["NUL", "NUL-document.md"]]) {
    assert.equal((await make("md", "", { title })).path, path);
  }
}, { "old.md": "kept", "folder/file": "" });
