import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

Deno.test("write_file", async (t) => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: "cautious", answer: true });

  await t.step("writes only over the file that was read", async () => {
    const { hash } = await crib.ok("write_file", { path: "new/a", content: "one" });
    await crib.ok("write_file", { path: "new/a", content: "two", expectedHash: hash });
    await crib.fails("CONFLICT", "write_file", { path: "new/a", content: "three", expectedHash: hash });
    await crib.fails("CONFLICT", "write_file", { path: "gone", content: "three", expectedHash: hash });
    assert.deepEqual([s.read("new/a"), s.exists("gone")], ["two", false]);
  });

  await t.step("states the loss when page one is written over a long file", async () => {
    const lines = Array.from({ length: 5000 }, (_, i) => `line ${i}\n`);
    s.write("long", lines.join(""));
    const { content } = await crib.ok("read_file", { path: "long", limit: 2000 });
    const { data, notice } = await crib.call("write_file", { path: "long", content });
    assert.deepEqual(data.removed, { lines: 3000, bytes: 30_000 });
    assert.match(notice, /removed 3000 of the file's 5000 lines/);
    assert.match(crib.asked.at(-1).diff, /0 lines added, 3000 removed/);
  });

  await t.step("keeps line ends, and has no notice for a small change", async () => {
    for (const [before, after] of [["a\r\nb\r\n", "a\r\nc\r\n"], ["a\r\nb\n", "a\r\nc\n"], ["a\rb\r", "a\rc\r"]]) {
      s.write("ends", before);
      const { data, notice } = await crib.call("write_file", { path: "ends", content: "a\nc\n" });
      assert.deepEqual([s.read("ends"), data.removed.lines, notice], [after, 1, undefined]);
    }
  });

  await t.step("says so when it replaces a binary file, and leaves a folder alone", async () => {
    s.write("binary", new Uint8Array([0, 0, 1]));
    assert.match((await crib.call("write_file", { path: "binary", content: "" })).notice, /all 3 bytes/);
    await crib.fails("CONFLICT", "write_file", { path: "new", content: "" });
  });
});

Deno.test("folders, copies, moves and deletions", async (t) => {
  await using s = scratch({ a: "A", b: "B", "d/x": "12", "d/e/y": "3" });
  await using crib = await runtimeIn(s, { policy: "yolo" });

  await t.step("nothing is overwritten", async () => {
    for (const tool of ["move_path", "copy_path"]) {
      for (const to of ["b", "d"]) await crib.fails("CONFLICT", tool, { from: "a", to });
      await crib.fails("INVALID_INPUT", tool, { from: "d", to: "d/e/d" });
      await crib.fails("NOT_FOUND", tool, { from: "no/such", to: "c" });
    }
    await crib.fails("CONFLICT", "create_directory", { path: "a" });
    await crib.fails("INVALID_INPUT", "delete_path", { path: "." });
    assert.deepEqual([s.read("a"), s.read("b")], ["A", "B"]);
  });

  await t.step("a folder is created once", async () => {
    assert.equal((await crib.ok("create_directory", { path: "p/q" })).created, true);
    assert.equal((await crib.ok("create_directory", { path: "p/q" })).created, false);
  });

  await t.step("the result says what and how much", async () => {
    const extent = { type: "directory", files: 2, bytes: 3 };
    assert.deepEqual(await crib.ok("copy_path", { from: "d", to: "c" }), { from: "d", to: "c", ...extent });
    assert.deepEqual(await crib.ok("move_path", { from: "c", to: "m/n" }), { from: "c", to: "m/n", ...extent });
    assert.equal(s.read("m/n/e/y"), "3");
    assert.deepEqual(await crib.ok("delete_path", { path: "m" }), { path: "m", ...extent });
    assert.deepEqual(["c", "m", "d/x"].map(s.exists), [false, false, true]);
  });

  await t.step("a link is moved and deleted itself", async () => {
    for (const target of ["d", "a"]) {
      Deno.symlinkSync(target, s.at("link"));
      assert.equal((await crib.ok("move_path", { from: "link", to: "moved" })).type, "symlink");
      assert.equal(Deno.readLinkSync(s.at("moved")), target);
      assert.equal((await crib.ok("delete_path", { path: "moved" })).type, "symlink");
    }
    assert.deepEqual(["d/x", "a"].map(s.exists), [true, true]);
  });

  await t.step("a link that leaves the workspace is refused, and its target stays", async () => {
    const outside = s.write("../outside/kept", "kept");
    Deno.symlinkSync(outside, s.at("out"));
    await crib.fails("NOT_PERMITTED", "delete_path", { path: "out" });
    assert.equal(s.read(outside), "kept");
  });

  await t.step("a file that is sent to a new folder's name is refused, or with no slash gets a notice", async () => {
    await crib.fails("INVALID_INPUT", "write_file", { path: "new/dir/", content: "" });
    await crib.fails("INVALID_INPUT", "generate_document", { format: "md", title: "T", content: "a", path: "new/" });
    assert.ok(!s.exists("new") && !s.exists("new.md"));
    await crib.ok("create_directory", { path: "made/" });
    await crib.ok("move_path", { from: "made/", to: "moved/" });
    s.write("sent.md", "");
    for (const [tool, to] of [["copy_path", "Kept"], ["move_path", "Sent"]]) {
      assert.match(await crib.fails("INVALID_INPUT", tool, { from: "sent.md", to: `${to}/` }), /names a folder/);
      assert.match((await crib.call(tool, { from: "sent.md", to })).notice, RegExp(`"${to}/sent.md"`));
    }
  });

  await t.step("a rename may change only case", async () => {
    await crib.ok("move_path", { from: "b", to: "B" });
    assert.ok([...Deno.readDirSync(s.workspace)].some(({ name }) => name === "B"));
  });
});
