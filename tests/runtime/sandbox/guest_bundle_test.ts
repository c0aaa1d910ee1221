import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname } from "node:path";
import { withGuestBundle } from "../../../runtime/sandbox/guest_bundle.ts";
import { installation } from "../../../runtime/sandbox/installation.ts";
import { scratch } from "../../support/scratch.ts";

Deno.test("tools run alike with the guest bundled, and from its sources", async () => {
  await using s = scratch({ "a.md": "one two" }, { emptyCache: true });
  for (const [TOOLCRIB_BUNDLE, isBundled] of [["", true], ["0", false]]) {
    const options = { env: { TOOLCRIB_BUNDLE } };
    assert.equal((await s.call("word_count", { path: "a.md" }, [], options)).data.words, 2);
    assert.equal((await s.cli(["describe", "word_count"], options)).stdout.includes("toolcrib_guests"), isBundled);
  }
});

Deno.test("of the bundle only toolcrib/search loads a module of Node's at its start, and it comes with a cache to copy", async () => {
  await using s = scratch();
  const { guest, warmCache } = await withGuestBundle(installation(), s.home);
  const files = globSync(`${dirname(guest)}/*.js`);
  const loadsNode = (file) => /(from|import)\s*"node:|__require\("/.test(Deno.readTextFileSync(file));
  assert.deepEqual([files.length > 3, files.filter(loadsNode)], [true, [`${dirname(guest)}/search.js`]]);
  assert.ok(globSync(`${warmCache}/v8_code_cache*`).length > 0);
});
