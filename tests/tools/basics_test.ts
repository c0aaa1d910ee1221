import assert from "node:assert/strict";
import { readPage } from "../../runtime/sdk/text/large_text.ts";
import { seeded } from "../support/random.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

Deno.test("get_time gives the same instant in the zone that is asked for", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s);
  const { iso, local } = await crib.ok("get_time", { timeZone: "Asia/Kolkata" });
  assert.match(local, /\+05:30$/);
  assert.equal(Math.floor(Date.parse(iso) / 1000), Date.parse(local) / 1000);
  assert.match(await crib.fails("INVALID_INPUT", "get_time", { timeZone: "Mars" }), /Europe\/Paris/);
});

Deno.test("word_count counts a word that spans two pieces once", async () => {
  await using s = scratch({ "long.txt": "seven77 ".repeat(5) + "abcdefghij ".repeat(100_000), "empty.txt": "" });
  await using crib = await runtimeIn(s);
  assert.deepEqual(await crib.ok("word_count", { path: "long.txt" }), { words: 100_005 });
  assert.deepEqual(await crib.ok("word_count", { path: "empty.txt" }), { words: 0 });
});

Deno.test("list_directory pages, and leaves out what is protected", async () => {
  await using s = scratch({ "b.txt": "bb", "a/x": "", "c.txt": "", ".env.local": "", "server.key": "" });
  await using crib = await runtimeIn(s);
  const entries = [{ name: "a", type: "directory" }, { name: "b.txt", type: "file", size: 2 }];
  assert.deepEqual(await crib.ok("list_directory", { limit: 2 }), { path: ".", entries, total: 3, nextOffset: 2 });
  assert.match(await crib.fails("INVALID_INPUT", "list_directory", { path: "b.txt" }), /not a folder/);
});

Deno.test("read_file gives a range of lines, and says how to go on", async () => {
  await using s = scratch({ "a.txt": "1\n2\r\n3\n4" });
  await using crib = await runtimeIn(s);
  const { data, notice } = await crib.call("read_file", { path: "a.txt", offset: 2, limit: 2 });
  assert.deepEqual([data.content, data.next], ["2\r\n3\n", { offset: 4 }]);
  assert.match(notice, /"offset":4/);
  assert.equal((await crib.ok("read_file", { path: "a.txt", offset: 4 })).totalLines, 4);
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "a.txt", offset: 5 }), /has 4 lines/);
});

Deno.test("the pages of any text join up to that text", async () => {
  const random = seeded();
  for (let round = 0; round < 60; round++) {
    const run = () => random.pick(["a", "😀", "\u0001", "\n", "\r\n"]).repeat(random.pick([1, 2, 3, 20, 30_000]));
    const text = random.list(6, run).join("");
    const size = random.pick([7001, 262_144]);
    const pieces = () => ReadableStream.from(text.match(new RegExp(`[^]{1,${size}}`, "gu")) ?? []);
    let joined = "";
    for (let next = { line: 1, column: 1 }; next;) {
      const page = await readPage(pieces(), next, random.pick([1, 5000, 100_000]));
      assert.ok(page.text.isWellFormed() && new Blob([JSON.stringify(page.text)]).size < 50_000);
      [joined, next] = [joined + page.text, page.next];
    }
    assert.equal(joined, text);
  }
});
