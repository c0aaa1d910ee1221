import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { diffOf } from "../../../runtime/changes/diff.ts";
import { Draft } from "../../../runtime/core/files/draft.ts";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { scratch } from "../../support/scratch.ts";

async function diff(files, ...changes) {
  await using s = scratch(files);
  const draft = new Draft(s.workspace);
  for (const change of changes) draft.apply(change);
  return diffOf(draft);
}
const write = (path, content) => ({ op: "write", path, data: Buffer.from(content) });
const rewrite = (before, after) => diff({ a: before }, write("a", after));
const lines = (word, count) => Array.from({ length: count }, (_, i) => `${word} ${i}\n`).join("");

Deno.test("a write is a summary and a unified diff", async () => {
  const patch = "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n";
  assert.equal(await rewrite("x\ny\n", "x\nz\n"), `change a (1 line added, 1 removed)\n${patch}`);
  assert.match(await diff({}, write("a", "x")), /\/dev\/null\n.*\n@@ -0,0 \+1,1 @@\n\+x\n\\ No newline/);
});

Deno.test("changes that a diff of the text hides are named", async () => {
  assert.match(await rewrite("x\r\ny\r\n", "x\ny\n"), /line ends CRLF become LF; only line ends differ/);
  assert.match(await rewrite("x\r\ny\n", "x\ny\r\n"), /only line ends differ/);
  assert.match(await rewrite("x\n", "x"), /No newline at end of file/);
  assert.match(await rewrite("\ufeffx", "x"), /utf-8 with a byte order mark becomes utf-8/);
  assert.match(await rewrite(Buffer.from("café", "latin1"), "café"), /windows-1252 becomes utf-8/);
  assert.match(await rewrite(Buffer.from([0xc3, 0xa9, 0xff]), "é\ufffd"), /damaged bytes change/);
  assert.match(await rewrite(Buffer.from([0, 0, 1]), "x"), /3 bytes become 1; not compared/);
});

Deno.test("a huge rewrite is counted in full, and shows some of both sides", async () => {
  const text = await rewrite(lines("old", 100_000), lines("new", 100_000));
  assert.match(text, /100000 lines added, 100000 removed[^]*\n-old 0\n[^]*\[cut: [^]*\n\+new 99999\n/);
  assert.ok(text.length < LIMITS.diffCharacters + 500);
});

Deno.test("a long diff hides no other change", async () => {
  const text = await diff(
    { "d/x": "12", "d/y": "3", m: "1" },
    write("long", lines("new", 50_000)),
    write("short", "seen\n"),
    { op: "move", from: "m", path: "n" },
    { op: "remove", path: "d" },
  );
  assert.match(text, /move m to n \(1 byte\)\ndelete d \(a folder of 2 files, 3 bytes\)[^]*\+seen/);
});
