import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { Journal } from "../../../runtime/changes/journal.ts";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { homeFolders } from "../../../runtime/state/home.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { HAS_OTHER_DISK, otherDisk, snapshot } from "../../support/tree.ts";

const LINUX = Deno.build.os === "linux";
const HUGE = 1200 * 2 ** 20;

async function shell(s, script) {
  const { code, stderr } = await run("sh", ["-c", script], { cwd: s.workspace });
  assert.equal(code, 0, stderr);
}

function age(journal, days) {
  for (const { folder, id, at, bytes } of [...journal.history()]) {
    Deno.renameSync(folder, `${journal.folder}/${id}-${at - days * 86_400_000}-${bytes}`);
  }
}

for (const apart of [false, true]) {
  const where = `(journal on ${apart ? "another" : "the same"} disk)`;
  const ignore = !LINUX || (apart && !HAS_OTHER_DISK);

  Deno.test({ name: `a huge sparse file's deletion keeps the history around it ${where}`, ignore }, async () => {
    await using s = scratch({ huge: "start" });
    using other = apart ? otherDisk() : undefined;
    Deno.truncateSync(s.at("huge"), HUGE - 3);
    Deno.writeTextFileSync(s.at("huge"), "end", { append: true });
    await using crib = await runtimeIn(s, { policy: "yolo", home: other?.path ?? s.home });
    await crib.ok("write_file", { path: "before", content: "" });
    await crib.ok("delete_path", { path: "huge" });
    await crib.ok("write_file", { path: "after", content: "" });
    for (const _ of [1, 2, 3]) await crib.ok("undo_change");
    assert.deepEqual(Array.from(Deno.readDirSync(s.workspace), ({ name }) => name), ["huge"]);
    const { size, blocks } = Deno.statSync(s.at("huge"));
    assert.deepEqual([size, blocks < 10_000], [HUGE, true]);
    await shell(s, `test "$(head -c 5 huge) $(tail -c 3 huge)" = "start end"`);
    await crib.ok("undo_change", { id: 5 });
    assert.equal(s.exists("huge"), false);
  });

  Deno.test(
    { name: `read-only folders are copied, moved, deleted, restored and pruned ${where}`, ignore },
    async () => {
      await using s = scratch({ "mod/pkg/a.go": "a", "mod/b.go": "b" });
      using other = apart ? otherDisk() : undefined;
      await using tidy = new AsyncDisposableStack();
      const home = other?.path ?? s.home;
      tidy.defer(() => shell(s, `chmod -R u+w . ${home}`));
      await shell(s, "chmod -R a-w mod");
      const states = [snapshot(s.workspace)];
      await using crib = await runtimeIn(s, { policy: "yolo", home });
      await crib.ok("copy_path", { from: "mod", to: "copy" });
      assert.deepEqual([snapshot(s.at("copy")), snapshot(s.workspace).copy], [snapshot(s.at("mod")), states[0].mod]);
      states.push(snapshot(s.workspace));
      await crib.ok("move_path", { from: "mod", to: "deep/mod" });
      states.push(snapshot(s.workspace));
      await crib.ok("delete_path", { path: "deep/mod" });
      assert.equal(s.exists("deep/mod"), false);
      while (states.length > 0) {
        await crib.ok("undo_change");
        assert.deepEqual(snapshot(s.workspace), states.pop());
      }
      await crib.ok("delete_path", { path: "mod" });
      const journal = new Journal(homeFolders(home), s.workspace);
      age(journal, 40);
      await crib.ok("write_file", { path: "a", content: "" });
      const entries = [...Deno.readDirSync(journal.folder)].filter(({ name }) => /\d-\d/.test(name));
      assert.deepEqual([entries.length, crib.notices], [1, []]);
    },
  );
}

Deno.test({ name: "a crash while a read-only folder is moved leaves it as it was", ignore: !LINUX }, async () => {
  await using s = scratch({ "mod/a.go": "a" });
  await using tidy = new AsyncDisposableStack();
  tidy.defer(() => shell(s, "chmod -R u+w .."));
  await shell(s, "chmod -R a-w mod");
  const before = snapshot(s.workspace);
  const preload = s.write(
    "../crash.js",
    `const { chmodSync } = Deno;
    Deno.chmodSync = (path, mode) => mode === 0o555 ? Deno.kill(Deno.pid, "SIGKILL") : chmodSync(path, mode);`,
  );
  const args = s.cliArgs("call", "delete_path", "path=mod", "--policy", "yolo").toSpliced(1, 0, `--preload=${preload}`);
  assert.equal((await run(Deno.execPath(), args, { env: s.env })).code, 137);
  await s.cli(["history"]);
  assert.deepEqual(snapshot(s.workspace), before);
});

Deno.test("an entry that cannot be removed is told of once, and holds up no other", async () => {
  await using s = scratch();
  const journal = new Journal(homeFolders(s.home), s.workspace);
  for (const _ of [1, 2, 3]) {
    Deno.mkdirSync(journal.pending, { recursive: true });
    journal.finalize(0);
  }
  age(journal, 40);
  const { removeSync } = Deno;
  Deno.removeSync = (path, options) => /[/-]1-\d+-0/.test(path) ? assert.fail("busy") : removeSync(path, options);
  try {
    assert.match(journal.prune().join(), /could not be removed: busy/);
    assert.deepEqual([journal.prune(), journal.history().map(({ id }) => id).toArray()], [[], [3]]);
  } finally {
    Deno.removeSync = removeSync;
  }
  journal.prune();
  assert.equal([...Deno.readDirSync(journal.folder)].length, 1);
});

Deno.test("a deletion too large to keep is refused before anyone is asked, and in a dry run", async () => {
  // Each name of a file counts, which spares the test a gigabyte of disk.
  await using s = scratch({ "big/0": new Uint8Array(8 * 2 ** 20).map(() => Math.random() * 256) });
  const fitting = LIMITS.journalBytes / (8 * 2 ** 20);
  for (let n = 1; n <= fitting; n++) Deno.linkSync(s.at("big/0"), s.at(`big/${n}`));
  await using crib = await runtimeIn(s, { answer: true });
  await crib.ok("write_file", { path: "before", content: "" });
  for (const options of [{}, { dryRun: true }]) {
    assert.match(await crib.fails("LIMIT", "delete_path", { path: "big" }, options), /1032 MB.*too large.*1024 MB/);
  }
  assert.equal(crib.asked.length, 1);

  Deno.removeSync(s.at("big/0"));
  s.write("after", "old");
  await crib.ok("delete_path", { path: "big" });
  await crib.ok("write_file", { path: "after", content: "new" });
  for (const _ of [1, 2, 3]) await crib.ok("undo_change");
  assert.deepEqual([[...Deno.readDirSync(s.at("big"))].length, s.exists("before")], [fitting, false]);
});

Deno.test("a large file that an older journal knows by its hash is still recognised", async () => {
  await using s = scratch({ large: "" });
  const size = LIMITS.wholeFileBytes + 1;
  Deno.truncateSync(s.at("large"), size);
  const journal = new Journal(homeFolders(s.home), s.workspace);
  const steps = [{
    op: "create",
    path: "large",
    digest: createHash("sha256").update(new Uint8Array(size)).digest("hex"),
  }];
  s.write(`${journal.pending}/entry.json`, JSON.stringify({ version: 1, time: "", tool: "copy_path", steps }));
  journal.finalize(0);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  Deno.truncateSync(s.at("large"), size + 1);
  await crib.fails("CONFLICT", "undo_change");
  Deno.truncateSync(s.at("large"), size);
  await crib.ok("undo_change");
  assert.equal(s.exists("large"), false);
});

Deno.test({ name: "a name that is not UTF-8 stops no scan, and is named as the cause", ignore: !LINUX }, async () => {
  await using s = scratch({
    ".obsidian/app.json": "{}",
    "d/good.md": "#old",
    "twin/caf\ufffd.md": "",
    "real/caf\ufffd.md": "#old",
  });
  await shell(
    s,
    `e=$(printf 'caf\\351'); mkdir -p f/$e; for p in d/$e.md twin/$e.md f/$e/a.md; do echo '#old' > $p; done`,
  );
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const { changed, skipped } = await crib.ok("rename_tag", { from: "old", to: "new" });
  assert.deepEqual([changed.sort(), skipped.map(({ path }) => path)], [
    ["d/good.md", "real/caf\ufffd.md"],
    ["d/caf\ufffd.md"],
  ]);
  assert.match(skipped[0].reason, /not UTF-8/);
  for (const from of ["d", "f", "twin", "d/caf\ufffd.md"]) {
    assert.match(await crib.fails("INVALID_INPUT", "delete_path", { path: from }), /not UTF-8/);
    for (const tool of ["move_path", "copy_path"]) {
      assert.match(await crib.fails("INVALID_INPUT", tool, { from, to: "e" }), /not UTF-8/);
    }
  }
  const scans = [["list_directory", { path: "d" }], ["search_files", { query: "#new" }], ["search_notes", {
    query: "new",
  }]];
  for (const [tool, args] of scans) assert.match(JSON.stringify(await crib.ok(tool, args)), /good\.md/, tool);
  await crib.ok("delete_path", { path: "real" });
});

Deno.test("a path of too many new folders is refused with the bound, and one at the bound is written", async () => {
  await using s = scratch({ [`${"old/".repeat(130)}a`]: "" });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const write = (folder, depth) => ({ path: `${`${folder}/`.repeat(depth)}a`, content: "x" });
  assert.match(await crib.fails("LIMIT", "write_file", write("d", 700)), /at most 128 folders deep/);
  for (const args of [write("d", 128), write("old", 130)]) {
    await crib.ok("write_file", args);
    assert.equal(s.read(args.path), "x");
  }
});

Deno.test("slow calls hold up other changes for one turn in all, and those still build on each other", async () => {
  await using s = scratch({ "a.txt": "one two three" });
  const slow = "async ({ n }, ctx) => { await ctx.files.write('slow' + n, ''); ctx.progress(0, 1); " +
    "await new Promise((resolve) => setTimeout(resolve, 600_000)); }";
  s.tool("slow", toolSource({ classification: "WRITE", preview: true, limits: { timeoutMs: 600_000 } }, slow));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const stop = new AbortController();
  const begun = Promise.withResolvers();
  // If each of these took a whole turn, the edits would wait for two minutes, and be cancelled first.
  const slowCalls = Array.from(
    { length: 24 },
    (_, n) => crib.call("slow", { n }, { signal: stop.signal, onProgress: begun.resolve }),
  );
  await begun.promise;
  const signal = AbortSignal.timeout(60_000);
  const edit = (old) => crib.ok("edit_file", { path: "a.txt", edits: [{ old, new: old.toUpperCase() }] }, { signal });
  await Promise.all(["one", "two", "three"].map(edit));
  assert.equal(s.read("a.txt"), "ONE TWO THREE");
  stop.abort();
  await Promise.all(slowCalls);
});
