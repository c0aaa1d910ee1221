import assert from "node:assert/strict";
import { AuditLog } from "../../../../runtime/audit/log.ts";
import { consoleIn } from "../../../support/console_api.ts";
import { scratch } from "../../../support/scratch.ts";
import { attempt, NOTHING } from "../../../unit/audit/log_folder.ts";

const logIn = (s, options) => new AuditLog(`${s.home}/state/audit`, options);
const summaries = async (ui, filter) => (await ui.ok("GET /api/activity", filter)).records.map((row) => row.summary);

Deno.test("the log is live, and a running call keeps its key when it ends", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  assert.equal((await ui.ok("GET /api/activity")).total, 0);
  assert.deepEqual((await ui.ok("GET /api/activity/counts")).buckets, []);
  using log = logIn(s);
  const call = attempt({ args: { command: "make" } });
  const pending = await ui.told("activity", () => log.begin(call, NOTHING));
  const [{ key, outcome }] = (await ui.ok("GET /api/activity")).records;
  assert.equal(outcome, "running");
  await ui.told("activity", () => log.record(call, NOTHING, pending));
  assert.deepEqual((await ui.ok("GET /api/activity")).records.map((row) => [row.key, row.outcome]), [[key, "success"]]);
  assert.partialDeepStrictEqual((await ui.ok("GET /api/activity/record", { key })).record, { args: call.args, seq: 1 });
  assert.equal((await ui.request("GET /api/activity/record", { key: "../x" })).code, "NOT_FOUND");
});

Deno.test("filters, search, counts and pages agree, across files and while records come", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  using log = logIn(s, { rotateBytes: 2_000 });
  const add = (path, more) => log.record(attempt({ args: { path }, ...more }), NOTHING);
  for (let n = 0; n < 30; n++) add(`f${n}`, n % 3 ? {} : { outcome: "DENIED", tool: "write_file" });
  add("Cafe\u0301 notes.md", { principal: "ci", outcome: "FAILED" });

  assert.deepEqual(await summaries(ui, { search: " NOTES caf\u00e9" }), ["Cafe\u0301 notes.md"]);
  assert.deepEqual(await summaries(ui, { tool: "write_file", search: "f2", principal: "" }), ["f27", "f24", "f21"]);
  assert.deepEqual(await summaries(ui, { since: "2999-01-01T00:00:00Z" }), []);
  const { total, facets } = await ui.ok("GET /api/activity", { outcome: "DENIED,FAILED" });
  assert.deepEqual([total, facets.outcome, facets.principal], [11, ["success", "DENIED", "FAILED"], ["ci"]]);
  const { totals, buckets } = await ui.ok("GET /api/activity/counts", { since: "2000-01-01T00:00:00Z", buckets: 10 });
  assert.deepEqual(totals, { success: 20, DENIED: 10, FAILED: 1 });
  assert.deepEqual([buckets[0].counts, buckets.at(-1).counts, buckets.length <= 11], [{}, totals, true]);

  const all = await summaries(ui);
  const paged = [];
  for (let page = { next: undefined }; paged.length === 0 || page.next; add("later")) {
    page = await ui.ok("GET /api/activity", { limit: 7, ...page.next && { before: page.next } });
    paged.push(...page.records.map(({ summary }) => summary));
  }
  assert.deepEqual([paged, all.length], [all, 31]);
  for (const bad of [{ limit: 0 }, { limit: "x" }, { since: "yesterday" }, { before: "x" }]) {
    assert.equal((await ui.request("GET /api/activity", bad)).code, "BAD_REQUEST");
  }
});

Deno.test("a log that is edited or cut is shown as it is now, and no longer verifies", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  using log = logIn(s);
  for (const path of ["one", "two"]) log.record(attempt({ args: { path } }), NOTHING);
  assert.deepEqual(await summaries(ui), ["two", "one"]);
  assert.partialDeepStrictEqual(await ui.ok("GET /api/activity/verify"), { records: 2, files: 1 });

  const { name } = [...Deno.readDirSync(`${s.home}/state/audit`)].find(({ name }) => name.endsWith(".jsonl"));
  const file = `${s.home}/state/audit/${name}`;
  const odd = JSON.stringify({ time: "never", tool: 7, through: "x", outcome: "__proto__" });
  Deno.writeTextFileSync(file, `${Deno.readTextFileSync(file).replace("one", "other")}not JSON\n${odd}\n{"half`);
  assert.deepEqual(await summaries(ui), ["two", "other", ""]);
  assert.equal(Object.keys((await ui.ok("GET /api/activity/counts")).totals).length, 2);
  assert.deepEqual((await ui.ok("GET /api/activity/verify")).faults, [{
    file,
    message: "Line 1: The record was edited.",
  }]);
  Deno.removeSync(file);
  assert.deepEqual(await summaries(ui), []);
});
