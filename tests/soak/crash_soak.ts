import assert from "node:assert/strict";
import { crashAt, crashPoints } from "../runtime/changes/crash.ts";
import { HAS_OTHER_DISK } from "../support/tree.ts";

for (const apart of [false, true]) {
  const name = `kill -9 at 100 points of a 200-file commit (journal on ${apart ? "another" : "the same"} disk)`;
  Deno.test({ name, ignore: apart && !HAS_OTHER_DISK }, async () => {
    const total = await crashPoints({ files: 200, apart });
    // Evenly spread, and then each of the last ten, among which the commit begins to count.
    const points = Array.from(
      { length: 100 },
      (_, n) => n < 90 ? 1 + Math.floor(n * (total - 11) / 90) : total - 99 + n,
    );
    const outcomes = [];
    for (const point of points) outcomes.push(await crashAt(point, { files: 200, apart }));
    const all = outcomes.filter((outcome) => outcome === "all").length;
    console.log(`${total} points in all; of ${new Set(points).size} tried, ${all} left all and ${100 - all} left none`);
    assert.ok(all > 0 && all < 100);
  });
}
