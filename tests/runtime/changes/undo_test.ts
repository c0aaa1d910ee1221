import assert from "node:assert/strict";
import { Journal } from "../../../runtime/changes/journal.ts";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { homeFolders } from "../../../runtime/state/home.ts";
import { BATCH, randomChange } from "../../support/batch.ts";
import { seeded } from "../../support/random.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { HAS_OTHER_DISK, otherDisk, snapshot } from "../../support/tree.ts";

for (const apart of [false, true]) {
  const name = `random changes, all undone, leave every byte as it was (journal on ${
    apart ? "another" : "the same"
  } disk)`;
  Deno.test({ name, ignore: apart && !HAS_OTHER_DISK }, async () => {
    await using s = scratch({ "a/a": "1\r\n", "a/b/c": "\ufeff2", b: new Uint8Array([0, 255]), "c/e\u0301": "" });
    Deno.chmodSync(s.at("b"), 0o751);
    Deno.chmodSync(s.at("a/b"), 0o700);
    Deno.mkdirSync(s.at("c/a"));
    using other = apart ? otherDisk() : undefined;
    s.tool("batch", BATCH);
    await using crib = await runtimeIn(s, { policy: "yolo", home: other?.path ?? s.home });
    const random = seeded();
    const change = () => randomChange(random);
    for (let round = 0; round < 12; round++) {
      const states = [snapshot(s.workspace)];
      const journal = new Journal(homeFolders(other?.path ?? s.home), s.workspace);
      const latest = () => journal.history().next().value?.id;
      for (let call = 0; call < 8; call++) {
        const before = latest();
        const seen = await crib.ok("batch", { changes: random.list(7, change) });
        assert.deepEqual(Object.keys(snapshot(s.workspace)).sort(), seen.sort(), "the tool saw what was committed");
        if (latest() !== before) states.push(snapshot(s.workspace));
      }
      for (states.pop(); states.length > 0;) {
        await crib.ok("undo_change");
        assert.deepEqual(snapshot(s.workspace), states.pop());
      }
      await crib.fails("NOT_FOUND", "undo_change");
    }
  });
}

Deno.test("undo refuses to overwrite a later edit, and leaves later files in a folder that it made", async () => {
  await using s = scratch({ "a.txt": "one", "gone.txt": "old" });
  s.tool("batch", BATCH);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const change of [["write", "new/b.txt", "b"], ["remove", "gone.txt"], ["write", "a.txt", "two"]]) {
    await crib.ok("batch", { changes: [change] });
  }
  for (const path of ["a.txt", "gone.txt", "new/mine.txt"]) s.write(path, "mine");
  assert.match(await crib.fails("CONFLICT", "undo_change"), /Change 3 .*"a\.txt" has been edited/);
  assert.match(await crib.fails("CONFLICT", "undo_change", { id: 2 }), /"gone\.txt" exists again/);
  await crib.ok("undo_change", { id: "1" });
  await crib.fails("CONFLICT", "undo_change", { id: "1" });
  assert.deepEqual(Object.keys(snapshot(s.workspace)).sort(), ["a.txt", "gone.txt", "new", "new/mine.txt"]);
  assert.deepEqual([s.read("a.txt"), s.read("gone.txt")], ["mine", "mine"]);
});

Deno.test("an undo shows its diff, is judged by the rules on changes, and keeps to its workspace", async () => {
  await using s = scratch({ "journal/a": "one\n", "../other/a": "" });
  await s.call("write_file", { path: "journal/a", content: "two\n" }, ["--policy", "yolo"]);
  await using denying = await runtimeIn(s, {
    policy: { preset: "yolo", rules: [{ changes: "journal/**", permission: "DENY" }] },
  });
  await denying.fails("DENIED", "undo_change");
  await using externalPaths = await runtimeIn(s, { policy: "yolo", workspace: s.at("../other") });
  await externalPaths.fails("NOT_FOUND", "undo_change", { id: 1 });
  await using asking = await runtimeIn(s, { answer: true });
  await asking.ok("undo_change");
  assert.match(asking.asked[0].diff, /^-two\n\+one$/m);
  assert.equal(s.read("journal/a"), "one\n");
});

Deno.test("history lists changes, undo steps back, and undoing an undo makes the change again", async () => {
  await using s = scratch();
  for (const content of ["one", "two"]) await s.call("write_file", { path: "a.txt", content }, ["--policy", "yolo"]);
  assert.equal((await s.cli(["undo", "--policy", "read_only"])).code, 3);
  assert.match((await s.cli(["undo", "--dry-run"])).stdout, /^\+one/m);
  assert.deepEqual([(await s.cli(["undo"])).code, s.read("a.txt")], [0, "one"]);
  assert.match(
    (await s.cli(["history"])).stdout,
    /^3 .*undo 2: change a\.txt\n2 .*write_file +\(undone\) change a\.txt\n1 .*create a\.txt$/m,
  );
  assert.deepEqual([(await s.cli(["undo", "3"])).code, s.read("a.txt")], [0, "two"]);
  for (const _ of [1, 2]) await s.cli(["undo"]);
  assert.equal(s.exists("a.txt"), false);
});

Deno.test("a page written back over a long file says how much goes, and undo restores it", async () => {
  const text = Array.from({ length: 5000 }, (_, n) => `line ${n}\n`).join("");
  await using s = scratch({ "long.txt": text });
  await using crib = await runtimeIn(s, { answer: true });
  const { content } = await crib.ok("read_file", { path: "long.txt" });
  assert.match(JSON.stringify(await crib.call("write_file", { path: "long.txt", content })), /3,?000/);
  assert.match(crib.asked[0].text, /3,?000 removed/);
  await crib.ok("undo_change");
  assert.equal(s.read("long.txt"), text);
});

Deno.test("the journal drops its oldest entries by age and by size, but never the newest, nor the largest for its size", async () => {
  await using s = scratch();
  const journal = new Journal(homeFolders(s.home), s.workspace);
  const ids = () => journal.history().map(({ id }) => id).toArray();
  for (const bytes of [1, LIMITS.journalBytes, LIMITS.journalBytes + 1, 1]) {
    Deno.mkdirSync(journal.pending, { recursive: true });
    journal.finalize(bytes);
  }
  journal.prune();
  assert.deepEqual(ids(), [4, 3]);
  journal.prune(Date.now() + (LIMITS.journalDays + 1) * 86_400_000);
  assert.deepEqual(ids(), [4]);
});
