import assert from "node:assert/strict";
import { join } from "node:path";
import { homeFolders } from "../../../runtime/state/home.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const TEMPLATE = "kind: shell\ncommand: 'true'\n";

Deno.test("the caches of descriptions and listings keep their newest files, and forget tools that have gone", async () => {
  await using s = scratch({}, { emptyCache: true });
  const [catalog, servers] = ["catalog", "servers"].map((name) => join(homeFolders(s.home).cache, name));
  for (const folder of [catalog, servers]) {
    for (let n = 0; n < 300; n++) Deno.utimeSync(s.write(join(folder, `old${n}.json`), "{}"), n, n);
  }
  const open = async () => {
    await using _crib = await runtimeIn(s, { policy: { servers: { none: { command: "true" } } } });
  };
  const gone = s.tool("gone.yaml", TEMPLATE);
  await open();
  Deno.removeSync(gone);
  s.tool("kept.yaml", TEMPLATE);
  await open();

  const namesIn = (folder) => Array.from(Deno.readDirSync(folder), ({ name }) => name);
  for (const names of [catalog, servers].map(namesIn)) {
    assert.deepEqual([names.length, names.includes("old299.json"), names.includes("old0.json")], [200, true, false]);
  }
  const stored = namesIn(catalog).map((name) => s.read(join(catalog, name))).join("");
  assert.deepEqual([stored.includes("kept.yaml"), stored.includes("gone.yaml")], [true, false]);
});
