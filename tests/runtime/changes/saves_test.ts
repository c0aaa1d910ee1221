import assert from "node:assert/strict";
import { eventually, runtimeIn, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { HAS_OTHER_DISK, otherDisk, snapshot } from "../../support/tree.ts";
import { editFromTwoHosts, saveDuringCommits } from "./outsiders.ts";

const LINUX = Deno.build.os === "linux";
const BATCH = toolSource(
  { classification: "DESTRUCTIVE", preview: true },
  "async ({ changes }, { files }) => { for (const [method, ...args] of changes) await files[method](...args); }",
);

/** Actions that run just before the Nth rename to or from a path: after every check that could precede it. */
let traps = [];
function spring(...paths) {
  for (const trap of traps) if (paths.includes(trap.path) && --trap.nth === 0) trap.action();
}
const { renameSync, dlopen } = Deno;
Deno.renameSync = (from, to) => (spring(from, to), renameSync(from, to));
let hasExchange = true;
Deno.dlopen = (name, symbols) => {
  const library = dlopen(name, symbols);
  if (!symbols.renameat2) return library;
  const text = (bytes) => new TextDecoder().decode(bytes.subarray(0, -1));
  const renameat2 = (at, from, _, to, flags) => {
    // A flag that no file system has gives the same error as one that this file system lacks.
    if (!hasExchange) return library.symbols.renameat2(at, from, at, to, 1 << 20);
    spring(text(from), text(to));
    return library.symbols.renameat2(at, from, at, to, flags);
  };
  return { symbols: { ...library.symbols, renameat2 } };
};

const SAVES = {
  appending: (path) => Deno.writeTextFileSync(path, "+mine", { append: true }),
  "in place": (path) => Deno.writeTextFileSync(path, "MINE"),
  "in place, at the same size and time": (path) => {
    const { atime, mtime, size } = Deno.statSync(path);
    Deno.writeTextFileSync(path, "M".repeat(size));
    Deno.utimeSync(path, atime, mtime);
  },
  "by rename": (path) => {
    Deno.writeTextFileSync(`${path}~`, "MINE");
    renameSync(`${path}~`, path);
  },
};

function contents(s) {
  const files = Object.keys(snapshot(s.workspace)).filter((path) => Deno.statSync(s.at(path)).isFile);
  return Object.fromEntries(files.map((path) => [path.replace(/recovered-.*/, "recovered"), s.read(path)]));
}

for (const apart of [false, true]) {
  const name = `a save at the last moment stays (journal on ${apart ? "another" : "the same"} disk)`;
  Deno.test({ name, ignore: !LINUX || (apart && !HAS_OTHER_DISK) }, async (t) => {
    await using s = scratch();
    using other = apart ? otherDisk() : undefined;
    s.tool("batch", BATCH);
    await using crib = await runtimeIn(s, { policy: "yolo", home: other?.path ?? s.home });
    const start = { a: "old a", b: "old b", "d/c": "old c" };
    const step = (name, body) =>
      t.step(name, () => {
        [traps, hasExchange] = [[], true];
        for (const { name } of [...Deno.readDirSync(s.workspace)]) Deno.removeSync(s.at(name), { recursive: true });
        for (const [path, text] of Object.entries(start)) s.write(path, text);
        return body();
      });
    const saved = {};
    const saveAt = (trapped, nth, save, path = trapped) => {
      const action = () => (save(s.at(path)), saved[path] = s.read(path));
      traps.push({ path: s.at(trapped), nth, action });
    };
    const writeBoth = { changes: [["write", "a", "new a"], ["write", "b", "new b"]] };

    for (const [how, save] of Object.entries(SAVES)) {
      await step(`${how}, to a file that is replaced`, async () => {
        saveAt("b", 1, save);
        await crib.fails("CONFLICT", "batch", writeBoth);
        assert.deepEqual(contents(s), { ...start, b: saved.b });
        await crib.ok("batch", writeBoth);
        assert.deepEqual(contents(s), { ...start, a: "new a", b: "new b" });
      });
      await step(`${how}, to a file that is deleted`, async () => {
        // Within a folder, a save that keeps the size and time is caught only while the file is fresh.
        const removed = how.includes("same size") ? "d/c" : "d";
        saveAt(removed, 1, save, "d/c");
        await crib.fails("CONFLICT", "batch", { changes: [["write", "a", "new a"], ["remove", removed]] });
        assert.deepEqual(contents(s), { ...start, "d/c": saved["d/c"] });
      });
      await step(`${how}, during an undo`, async () => {
        await crib.ok("batch", writeBoth);
        saveAt("a", 1, save);
        await crib.fails("CONFLICT", "undo_change");
        assert.deepEqual(contents(s), { ...start, a: saved.a, b: "new b" });
      });
      await step(`${how}, to a replaced file during the rollback`, async () => {
        saveAt("b", 1, SAVES.appending);
        saveAt("a", 2, save);
        const error = await crib.fails("CONFLICT", "batch", writeBoth);
        const a = how === "appending" ? { a: "old a+mine" } : { a: saved.a, "a.recovered": "old a" };
        assert.deepEqual(contents(s), { ...start, b: "old b+mine", ...a });
        assert.equal(/a\.recovered-/.test(error), how !== "appending");
      });
      await step(`${how}, to a new file during the rollback`, async () => {
        saveAt("b", 1, SAVES.appending);
        saveAt("n", 2, save);
        await crib.fails("CONFLICT", "batch", { changes: [["write", "n", "new"], ["write", "b", "new b"]] });
        assert.deepEqual(contents(s), { ...start, b: "old b+mine", n: saved.n });
      });
    }

    for (const change of [["write", "n", "new"], ["move", "b", "n"], ["copy", "b", "n"]]) {
      await step(`of a new file, where a ${change[0]} goes`, async () => {
        saveAt("n", 1, SAVES["in place"]);
        await crib.fails("CONFLICT", "batch", { changes: [["write", "a", "new a"], change] });
        assert.deepEqual(contents(s), { ...start, n: "MINE" });
      });
    }
    await step("of a new file, in a folder that is deleted", async () => {
      saveAt("d", 1, SAVES["in place"], "d/n");
      await crib.fails("CONFLICT", "delete_path", { path: "d" });
      assert.deepEqual(contents(s), { ...start, "d/n": "MINE" });
    });
    await step("of the earlier text, which starts as the new text does, is not taken for an append", async () => {
      saveAt("b", 1, SAVES.appending);
      saveAt("b", 1, (path) => Deno.writeTextFileSync(path, "old a, edited"), "a");
      await crib.fails("CONFLICT", "batch", { changes: [["write", "a", "old"], ["write", "b", "new b"]] });
      assert.equal(s.read("a"), "old a, edited");
    });
    await step("through a descriptor that was opened before the commit", async () => {
      {
        using file = Deno.openSync(s.at("b"), { append: true });
        assert.match(await crib.fails("CONFLICT", "batch", writeBoth), /open for writing/);
        file.writeSync(new TextEncoder().encode("+mine"));
      }
      assert.deepEqual(contents(s), { ...start, b: "old b+mine" });
      using _reader = Deno.openSync(s.at("b"));
      using _logger = Deno.openSync(s.at("d/c"), { append: true });
      await crib.ok("batch", { changes: [...writeBoth.changes, ["remove", "d"]] });
      assert.deepEqual(contents(s), { a: "new a", b: "new b" });
    });
    await step("on a file system that cannot exchange two files", async () => {
      hasExchange = false;
      saveAt("b", 1, SAVES.appending);
      await crib.fails("CONFLICT", "batch", writeBoth);
      assert.deepEqual(contents(s), { ...start, b: "old b+mine" });
      await crib.ok("batch", { changes: [...writeBoth.changes, ["move", "d", "e"]] });
      assert.deepEqual(contents(s), { a: "new a", b: "new b", "e/c": "old c" });
      await crib.ok("undo_change");
      assert.deepEqual(contents(s), { ...start, b: "old b+mine" });
    });
    await step("through another name of a replaced file, and does not reach the journal", async () => {
      Deno.linkSync(s.at("a"), s.at("twin"));
      await crib.ok("batch", writeBoth);
      SAVES["in place"](s.at("twin"));
      await crib.ok("undo_change");
      assert.deepEqual(contents(s), { ...start, twin: "MINE" });
    });
    [traps, hasExchange] = [[], true];
  });
}

Deno.test({ name: "another program saves during large commits, and loses nothing", ignore: !LINUX }, async () => {
  const { committed, conflicts } = await saveDuringCommits({ commits: 3, files: 200 });
  assert.equal(committed + conflicts, 3);
});

Deno.test("two hosts with different state folders edit one file, and lose nothing", async () => {
  await editFromTwoHosts({ edits: 40, nested: true });
});

Deno.test({ name: "a commit locks the folders that it changes, and none outside", ignore: !LINUX }, async () => {
  await using s = scratch({ "inner/a": "", "beside/a": "" });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const isLocked = (path) => {
    using folder = Deno.openSync(s.at(path));
    return !folder.tryLockSync(true);
  };
  const places = ["..", ".", "inner", "beside"];
  let locked;
  traps = [{ path: s.at("inner/a"), nth: 1, action: () => locked = places.filter(isLocked) }];
  await crib.ok("write_file", { path: "inner/a", content: "first" });
  assert.deepEqual([locked, places.filter(isLocked)], [[".", "inner"], []]);

  // Another program's lock delays a commit, and does not stop it.
  using foreign = Deno.openSync(s.at("inner"));
  foreign.lockSync(true);
  const written = crib.ok("write_file", { path: "inner/a", content: "second" });
  await eventually(() => isLocked("."));
  assert.equal(s.read("inner/a"), "first");
  await written;
  assert.equal(s.read("inner/a"), "second");
});

Deno.test({ name: "a signal in mid-commit leaves all or none, with no later start", ignore: !LINUX }, async (t) => {
  await using s = scratch();
  s.tool("batch", BATCH);
  const names = ["a", "b", "c", "d"];
  const preload = s.write(
    "../signal.js",
    `const { renameSync } = Deno;
    Deno.renameSync = (from, to) => {
      if (to.endsWith("reached-2")) Deno.kill(Deno.pid, Deno.env.get("SIGNAL"));
      renameSync(from, to);
    };`,
  );
  const changes = JSON.stringify({ changes: names.map((name) => ["write", name, "new"]) });
  const args = s.cliArgs("call", "batch", changes, "--policy", "yolo").toSpliced(1, 0, `--preload=${preload}`);
  for (const SIGNAL of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    await t.step(SIGNAL, async () => {
      for (const name of names) s.write(name, "old");
      await run(Deno.execPath(), args, { env: { ...s.env, SIGNAL } });
      assert.deepEqual(contents(s), { a: "new", b: "new", c: "new", d: "new" });
    });
  }

  const program = s.write(
    "../program.js",
    `import { createRuntime } from ${JSON.stringify(import.meta.resolve("../../../mod.ts"))};
    await using crib = await createRuntime(${
      JSON.stringify({ workspace: s.workspace, tools: s.tools, policy: "yolo" })
    });
    await crib.call("batch", ${changes});
    await new Promise((resolve) => setTimeout(resolve, 20_000));`,
  );
  const library = [
    ...["run", "-A", `--config=${new URL("../../../deno.json", import.meta.url).pathname}`],
    ...[`--preload=${preload}`, program],
  ];
  const env = { ...s.env, SIGNAL: "SIGHUP" };
  await t.step("a program that uses the library still dies of the signal, afterwards", async () => {
    for (const name of names) s.write(name, "old");
    assert.equal((await run(Deno.execPath(), library, { env })).code, 129);
    assert.deepEqual(contents(s), { a: "new", b: "new", c: "new", d: "new" });
  });
  await t.step("unless it ignores the signal", async () => {
    const holding = s.write(
      "../holding.js",
      `import { holdSignals } from ${JSON.stringify(import.meta.resolve("../../../runtime/changes/commit.ts"))};
      {
        await using _held = holdSignals();
        Deno.kill(Deno.pid, "SIGHUP");
      }
      await new Promise((resolve) => setTimeout(resolve, 100));`,
    );
    assert.equal((await run("nohup", [Deno.execPath(), "run", "-A", "--no-config", holding])).code, 0);
  });
});
