import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { trimCache } from "../../../runtime/sandbox/caches.ts";
import { scratch } from "../../support/scratch.ts";

Deno.test("the cache drops what is old, then the least recently used, and never what may be in use", async () => {
  const hours = { old: 24 * 31, third: 30, second: 20, first: 10, busy: 0 };
  await using s = scratch(
    Object.fromEntries(Object.keys(hours).map((name) => [`tools/${name}/mod/a`, "x".repeat(100)])),
  );
  Deno.chmodSync(s.at("tools/old/mod"), 0o555);
  for (const [name, age] of Object.entries(hours)) {
    const time = new Date(Date.now() - age * 3_600_000);
    Deno.utimeSync(s.at(`tools/${name}`), time, time);
  }
  const left = async (bytes) => {
    await trimCache(s.workspace, bytes);
    Deno.removeSync(s.at("trimmed"));
    return globSync("*", { cwd: s.at("tools") }).sort();
  };
  assert.deepEqual(await left(1000), ["busy", "first", "second", "third"]);
  assert.deepEqual(await left(250), ["busy", "first"]);
  assert.deepEqual(await left(0), ["busy"]);
});
