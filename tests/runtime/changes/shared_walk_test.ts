import assert from "node:assert/strict";
import { Coverage } from "../../../runtime/changes/checkpoint/coverage.ts";
import { shareWalk } from "../../../runtime/changes/checkpoint/shared_walk.ts";
import { walk } from "../../../runtime/changes/checkpoint/walk.ts";
import { withPauses } from "../../../runtime/changes/digest.ts";
import { checkpointsIn } from "../../support/checkpoints.ts";
import { eventually } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const FOLDERS = Array.from({ length: 100 }, (_, n) => `f${n}`);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

Deno.test("a large workspace's changes are found, whichever thread looks at them", async (t) => {
  await using s = scratch();
  for (const folder of FOLDERS) for (let n = 0; n < 50; n++) s.write(`${folder}/${n}`, "first");
  // The stamp of a file that is newer than this is not trusted.
  await sleep(2_200);

  await t.step({
    name: "the second thread vouches only for folders whose files are as listed",
    ignore: navigator.hardwareConcurrency < 2,
    async fn() {
      const coverage = new Coverage(s.workspace, { roots: [""], excluded: [], alsoCovers: [] });
      const { listings } = await withPauses(walk(coverage, { earlier: new Map() }));
      for (const [path, listing] of listings) listing.key = `key of ${path}`;
      const [, first, ...later] = listings.keys();
      const changed = later.at(-1);
      s.write(`${changed}/7`, "other");
      let isVerified;
      // The thread works from the end, so it has seen all the others once it has seen the first.
      await eventually(async () => {
        isVerified = shareWalk(s.workspace, listings);
        await sleep(200);
        return isVerified?.(first);
      });
      assert.deepEqual(later.filter((path) => !isVerified(path)), [changed]);
    },
  });

  await t.step("each command's changes are undone, and the user's own are kept", async () => {
    const { command, undo } = checkpointsIn(s);
    for (let round = 0; round < 4; round++) {
      const paths = FOLDERS.filter((_, n) => n % 4 === round).map((folder) => `${folder}/0`);
      for (const path of paths) s.write(path, "saved");
      const found = await command(paths.map((path) => `printf wrong > ${path}`).join("\n"));
      assert.deepEqual(found.paths.sort(), paths.sort());
      await undo(found.id);
      assert.deepEqual(new Set(paths.map((path) => s.read(path))), new Set(["saved"]));
    }
  });
});
