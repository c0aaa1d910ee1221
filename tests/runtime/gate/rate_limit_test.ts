import assert from "node:assert/strict";
import { openHost } from "../../../runtime/host/host.ts";
import { lockFile } from "../../../runtime/state/file_lock.ts";
import { parkedIn } from "../../support/approvals.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const limited = (callsPerMinute) => ({ limits: { callsPerMinute } });
const write = (path) => ({ path, content: "x" });

Deno.test("each token has its own count", async () => {
  await using s = scratch();
  await using host = await openHost({ workspace: s.workspace, home: s.home, policy: limited({ get_time: 2 }) });
  const codes = [];
  for (const principal of ["a", "a", "b", "a", undefined]) {
    codes.push((await host.call("get_time", {}, { frontend: "mcp-http", session: "s", principal })).code);
  }
  assert.deepEqual(codes, [undefined, undefined, undefined, "LIMIT", undefined]);
});

Deno.test("a parked, declined or dry call spends nothing, with or without a preview", async () => {
  await using s = scratch();
  s.tool("plain", toolSource({ classification: "WRITE" }));
  const policy = limited({ plain: 1, write_file: 1 });
  await using parking = await runtimeIn(s, { policy });
  await using declining = await runtimeIn(s, { policy, answer: "no" });
  const parked = parkedIn(s);
  for (const tool of ["plain", "write_file"]) {
    await declining.fails("DECLINED", tool, write("a"));
    await declining.ok(tool, write("a"), { dryRun: true });
    for (const _ of [1, 2]) await parking.fails("APPROVAL_REQUIRED", tool, write("a"));
    await parked.answer((await parked.list())[0], "yes");
    await parking.ok(tool, write("a"));
    await declining.fails("LIMIT", tool, write("b"));
  }
  assert.equal(declining.asked.length, 2);
});

Deno.test("of parallel calls, only those that have room are put to a person", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: limited({ write_file: 2 }), answer: "yes" });
  const results = await Promise.all(["a", "b", "c", "d"].map((path) => crib.call("write_file", write(path))));
  assert.deepEqual(results.map(({ code }) => code).sort(), ["LIMIT", "LIMIT", undefined, undefined]);
  assert.equal(crib.asked.length, 2);
});

Deno.test("a preview that runs and fails counts", async () => {
  await using s = scratch();
  s.tool("broken", toolSource({ classification: "WRITE", preview: true }, "() => { throw new Error('no'); }"));
  await using crib = await runtimeIn(s, { policy: limited({ broken: 1 }) });
  await crib.fails("FAILED", "broken");
  await crib.fails("LIMIT", "broken");
});

Deno.test("a call that waits for the count's lock holds up no other", async () => {
  await using s = scratch({ a: "one" });
  await using crib = await runtimeIn(s, { policy: limited({ get_time: 1 }) });
  await crib.ok("word_count", { path: "a" });
  const lock = await lockFile(`${s.home}/state/rates/get_time.json.lock`, 0);
  const waiting = crib.ok("get_time");
  await crib.ok("word_count", { path: "a" });
  lock[Symbol.dispose]();
  await waiting;
});
