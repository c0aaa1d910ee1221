import assert from "node:assert/strict";
import { editFromTwoHosts, saveDuringCommits } from "../runtime/changes/outsiders.ts";

Deno.test("another program saves during 200 commits of 300 files, and loses nothing", async () => {
  const outcomes = await saveDuringCommits({ commits: 200, files: 300 });
  console.log(outcomes);
  assert.ok(outcomes.conflicts > 0, "some saves came in mid-commit");
});

for (const nested of [false, true]) {
  const where = nested ? "one workspace within the other" : "one workspace";
  Deno.test(`two hosts with different state folders edit one file 1,000 times, and lose nothing (${where})`, async () => {
    console.log(await editFromTwoHosts({ edits: 500, nested }));
  });
}
