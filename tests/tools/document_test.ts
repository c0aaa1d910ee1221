import assert from "node:assert/strict";
import { documentTest, TOOL } from "../support/documents.ts";

documentTest("an md is the content under its title, given once", async ({ s, make }) => {
  assert.equal(s.read((await make("md", "*Text*", { title: "A <b>" })).path), "# A \\<b\\>\n\n*Text*\n");
  assert.equal(s.read((await make("md", "# Report\nText\n")).path), "# Report\nText\n");
});

documentTest("a document never overwrites, and its name is safe and fits its format", async ({ s, crib, make }) => {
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
}, { files: { "old.md": "kept", "folder/file": "" } });
