import assert from "node:assert/strict";
import { Journal } from "../../../runtime/changes/journal.ts";
import { pastFiles } from "../../../runtime/changes/past_diff.ts";
import { homeFolders } from "../../../runtime/state/home.ts";
import { BATCH, randomChange } from "../../support/batch.ts";
import { seeded } from "../../support/random.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { snapshot } from "../../support/tree.ts";

const write = (path, content) => ({ changes: [["write", path, content]] });
const COMMANDS = [
  "echo x >> b",
  "rm -rf a",
  "mkdir -p c/b && echo y > c/b/a",
  "mv c a",
  "chmod 600 b",
  "ln -s b \u00e9",
];

async function diffOf(journal, id) {
  const files = Number(id) === 0 ? [] : pastFiles(journal, String(id));
  const described = await Promise.all(
    files.map(async ({ line, compare }) => JSON.stringify([line, await compare?.()])),
  );
  return described.sort();
}

Deno.test("any point of a random history can be gone back to, and each change keeps its diff", async () => {
  const random = seeded();
  for (const hasCommands of [false, true]) {
    await using s = scratch({ "a/a": "1\r\n", "a/b/c": "\ufeff2", b: new Uint8Array([0, 255]), "c/c": "" });
    s.tool("batch", BATCH);
    await using crib = await runtimeIn(s, { policy: "yolo" });
    const journal = new Journal(homeFolders(s.home), s.workspace);
    /** By id, the files after that change. */
    const states = [snapshot(s.workspace)];
    const diffs = {};
    for (let step = 0; step < (hasCommands ? 25 : 50); step++) {
      const latest = journal.latestId();
      const kind = latest < 3 ? "batch" : random.pick(["batch", "batch", "batch", "command", "undo", "since"]);
      if (kind === "undo") await crib.call("undo_change", { id: latest });
      else if (kind === "command" && hasCommands) await crib.call("run_shell", { command: random.pick(COMMANDS) });
      else if (kind !== "since") await crib.ok("batch", { changes: random.list(5, () => randomChange(random)) });
      else {
        const first = random.int(Math.max(1, latest - 12), latest);
        const result = await crib.call("undo_change", { id: `${first}..` });
        const where = `seed ${random.seed}, step ${step}, since ${first}: ${result.error}`;
        assert.ok(result.success || /cancel each other out/.test(result.error), where);
        assert.deepEqual(snapshot(s.workspace), states[first - 1], where);
      }
      states[journal.latestId()] = snapshot(s.workspace);
      diffs[journal.latestId()] ??= await diffOf(journal, journal.latestId());
    }
    for (const id in diffs) assert.deepEqual(await diffOf(journal, id), diffs[id], `seed ${random.seed}, change ${id}`);
  }
});

Deno.test("undo --since is one change, which shows what it comes to and can be undone", async () => {
  await using s = scratch({ "a.txt": "0\n" });
  s.tool("batch", BATCH);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const n of [1, 2, 3]) await crib.ok("batch", write("a.txt", `${n}\n`));
  await crib.ok("batch", write("passing.txt", "x"));
  await crib.ok("batch", { changes: [["remove", "passing.txt"]] });
  const undo = async (...args) => JSON.parse((await s.cli(["undo", "--json", ...args])).stdout);
  const undone = async () => JSON.parse((await s.cli(["history", "--json"])).stdout).map((row) => row.undone);

  const { diff } = (await undo("--since", "2", "--dry-run")).data;
  assert.equal(diff, "change a.txt (1 line added, 1 removed)\n--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-3\n+1\n");
  assert.equal((await undo("--since", "2")).data.id, "2..5");
  assert.equal(s.read("a.txt"), "1\n");
  assert.deepEqual(await undone(), [false, true, true, true, true, false]);

  await crib.ok("undo_change", { id: 6 });
  assert.equal(s.read("a.txt"), "3\n");
  await crib.ok("undo_change", { id: 3 });
  assert.equal(s.read("a.txt"), "2\n");
  for (const args of [["--since", "x"], ["--since", "1", "2"]]) assert.equal((await s.cli(["undo", ...args])).code, 2);
});

Deno.test("one conflict or one denied path stops all of an undo of several changes", async () => {
  await using s = scratch({ "a.txt": "0", "b.txt": "0" });
  s.tool("batch", BATCH);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  await crib.ok("batch", write("a.txt", "1"));
  await crib.ok("batch", write("b.txt", "1"));
  s.write("a.txt", "mine");
  assert.match(await crib.fails("CONFLICT", "undo_change", { id: "1.." }), /"a\.txt" has been edited since change 1/);
  s.write("a.txt", "1");
  assert.match(await crib.fails("CONFLICT", "undo_change", { id: "1..1" }), /latest change is 2 now/);
  await crib.fails("NOT_FOUND", "undo_change", { id: "7.." });
  const rules = [{ changes: ["a.txt"], permission: "DENY" }];
  await using strict = await runtimeIn(s, { policy: { preset: "yolo", rules } });
  await strict.fails("DENIED", "undo_change", { id: "1.." });
  assert.deepEqual([s.read("a.txt"), s.read("b.txt")], ["1", "1"]);
  await crib.ok("undo_change", { id: "1..2" });
  assert.deepEqual([s.read("a.txt"), s.read("b.txt")], ["0", "0"]);
});
