import assert from "node:assert/strict";
import { scratch } from "../../support/scratch.ts";

Deno.test("tools run alike with the guest bundled, and from its sources", async () => {
  await using s = scratch({ "a.md": "one two" });
  for (const [TOOLCRIB_BUNDLE, isBundled] of [["", true], ["0", false]]) {
    const options = { env: { TOOLCRIB_BUNDLE } };
    assert.equal((await s.call("word_count", { path: "a.md" }, [], options)).data.words, 2);
    assert.equal((await s.cli(["describe", "word_count"], options)).stdout.includes("toolcrib_guests"), isBundled);
  }
});
