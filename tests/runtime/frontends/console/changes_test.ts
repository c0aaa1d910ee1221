import assert from "node:assert/strict";
import { BATCH } from "../../../support/batch.ts";
import { consoleIn } from "../../../support/console_api.ts";
import { runtimeIn } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

async function open(s, options) {
  s.tool("batch", BATCH);
  const stack = new AsyncDisposableStack();
  const crib = stack.use(await runtimeIn(s, { policy: "yolo" }));
  const ui = stack.use(await consoleIn(s, options));
  const { workspace } = s;
  return {
    crib,
    ui,
    change: (...changes) => crib.ok("batch", { changes }),
    rows: async (more) => (await ui.ok("GET /api/changes", { workspace, ...more })).changes,
    undo: (id, more) => ui.ok("POST /api/changes/undo", { workspace, id, ...more }),
    /** Each file's line, with the changed lines of its patch and its note. */
    async diff(id) {
      const { files } = await ui.ok("GET /api/changes/files", { workspace, id });
      return await Promise.all(files.map(async ({ summary, index }) => {
        const { patch, note } = await ui.ok("GET /api/changes/patch", { workspace, id, index });
        return [summary, ...patch.split("\n").slice(2).filter((line) => /^[-+]/.test(line)), note ?? []].flat().join(
          " ",
        );
      }));
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

Deno.test("a past change keeps its diff through later edits, moves, undos and redos", async () => {
  await using s = scratch({ "a.txt": "0\n", "old/x.txt": "x\n" });
  await using t = await open(s);
  await t.ui.told("changes", () => t.change(["write", "a.txt", "1\n"], ["write", "new.txt", "n\n"]));
  await t.change(["write", "a.txt", "2\n"]);
  await t.change(["move", "a.txt", "b.txt"], ["remove", "old"]);
  const diffs = {
    1: ["change a.txt -0 +1", "create new.txt +n"],
    2: ["change a.txt -1 +2"],
    3: ["move a.txt to b.txt", "delete folder old", "delete old/x.txt -x"],
  };
  const check = async () => {
    for (const id in diffs) assert.deepEqual(await t.diff(id), diffs[id], id);
  };
  await check();
  for (const [id, undoneBy] of [["3", "4"], ["4", undefined], ["3", "4"], ["4", undefined]]) {
    assert.equal((await t.undo(id)).result.error, undefined);
    assert.equal((await t.rows()).find((row) => row.id === "3").undoneBy, undoneBy);
    assert.equal(s.exists("a.txt"), undoneBy !== undefined);
    await check();
  }
  assert.deepEqual(await t.diff("4"), ["create folder old", "create old/x.txt +x", "move b.txt to a.txt"]);

  const { files } = await t.undo("1", { through: "7", dryRun: true });
  assert.deepEqual(new Set(files.map(({ path }) => path)), new Set(["old", "a.txt", "new.txt"]));
  assert.ok(s.exists("b.txt"));
  assert.equal((await t.undo("1", { through: "6" })).result.code, "CONFLICT");
  assert.equal((await t.undo("1", { through: "7" })).result.error, undefined);
  assert.deepEqual([s.read("a.txt"), s.read("old/x.txt"), s.exists("new.txt")], ["0\n", "x\n", false]);
  assert.partialDeepStrictEqual((await t.rows())[0], { id: "8", frontend: "console", undoes: ["7", "2", "1"] });
  await check();
  assert.deepEqual((await t.rows({ before: "3", limit: 1 })).map(({ id, undoneBy }) => [id, undoneBy]), [["2", "8"]]);
});

Deno.test("an edit by another program is a conflict, and the diff says that it includes it", async () => {
  await using s = scratch({ "a.txt": "0\n" });
  await using t = await open(s);
  await t.change(["write", "a.txt", "1\n"], ["write", "b.txt", "b\n"], ["write", "c.bin", [0, 0, 0, 1, 255]]);
  s.write("a.txt", "mine\n");
  assert.match((await t.undo("1")).result.error, /"a\.txt" has been edited/);
  Deno.removeSync(s.at("b.txt"));
  const [edited, removed, binary] = await t.diff("1");
  assert.match(edited, /-0 \+mine Another program has edited/);
  assert.match(removed, /moved or removed/);
  assert.match(binary, /not compared/);
  await t.change(["remove", "a.txt"]);
  await t.undo("2");
  assert.deepEqual(await t.diff("2"), ["delete a.txt -mine"]);
  s.write("a.txt", "mine again\n");
  assert.match((await t.diff("2"))[0], /Another program has edited/);
  assert.equal((await t.ui.request("GET /api/changes/files", { workspace: s.workspace, id: "9" })).code, "NOT_FOUND");
});

Deno.test("a command's change names the command, sums up build folders and hides secret files", async () => {
  await using s = scratch();
  await using t = await open(s);
  const command = "mkdir -p dist src; echo a > src/a.js; touch dist/1 dist/2; echo A=1 > new.pem";
  await t.crib.ok("run_shell", { command });
  assert.partialDeepStrictEqual(await t.rows(), [{ command, frontend: "library" }]);
  const diff = await t.diff("1");
  assert.ok(diff.includes("create src/a.js +a") && diff.includes("change 2 files in dist"), String(diff));
  assert.match(diff.find((line) => line.includes("new.pem")), /^create new.pem Files of this name hold secrets/);
});

Deno.test("a rule that asks about an undo asks under Waiting", async () => {
  await using s = scratch({ "a.txt": "0\n" });
  await using t = await open(s, { policy: { rules: [{ changes: ["a.txt"], permission: "ASK_USER" }] } });
  await t.change(["write", "a.txt", "1\n"]);
  const undoing = t.undo("1");
  const row = await t.ui.waiting();
  assert.equal(s.read("a.txt"), "1\n");
  await t.ui.answer(row, "yes");
  assert.equal((await undoing).result.success, true);
  assert.equal(s.read("a.txt"), "0\n");
});
