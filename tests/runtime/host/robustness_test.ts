import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { rawMcp } from "../../support/mcp_client.ts";
import { eventually, processesWith, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const YOLO = ["--policy", "yolo"];
const filesIn = (folder, pattern = "**/*") =>
  globSync(pattern, { cwd: folder }).map((path) => `${folder}/${path}`).filter((path) => Deno.lstatSync(path).isFile);

Deno.test("input past a limit is refused, with the limit", async () => {
  await using s = scratch({ "big.txt": "" });
  Deno.truncateSync(s.at("big.txt"), LIMITS.wholeFileBytes + 1);
  s.tool("huge", `//${"x".repeat(LIMITS.toolFileBytes)}`);
  const bomb = Object.fromEntries(
    Array.from({ length: 30 }, (_, n) => [`d${n}`, { allOf: Array(2).fill({ $ref: `#/$defs/d${n + 1}` }) }]),
  );
  s.tool("bomb", toolSource({ inputSchema: { type: "object", $ref: "#/$defs/d0", $defs: { ...bomb, d30: {} } } }));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const deep = Array.from({ length: 10_000 }).reduce((inner) => ({ inner }), {});
  assert.match(await crib.fails("INVALID_INPUT", "get_time", deep), /64 levels/);
  assert.match(
    await crib.fails("LIMIT", "write_file", { path: "a", content: "é".repeat(LIMITS.argumentBytes / 2) }),
    /16777216 bytes/,
  );
  assert.match(
    await crib.fails("LIMIT", "edit_file", { path: "big.txt", edits: [{ old: "a", new: "b" }] }),
    /67108864/,
  );
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "a/".repeat(3000) }), /4096/);
  assert.match(await crib.fails("UNKNOWN_TOOL", "huge"), /8388608 bytes/);
  assert.match(await crib.fails("UNKNOWN_TOOL", "bomb"), /20000 parts/);
});

Deno.test("tool files past the limit are named and left out, and calls past the queue's are refused", async () => {
  await using s = scratch();
  for (let n = 0; n < LIMITS.tools; n++) s.tool(`t${n}.json`, '{"kind": "shell", "command": "true"}');
  s.tool("hang", toolSource({}, "() => new Promise(() => setInterval(() => {}, 1000))"));
  await using crib = await runtimeIn(s);
  assert.match(crib.notices.join("\n"), /at most 2000 tools/);
  const controller = new AbortController();
  const calls = Array.from(
    { length: LIMITS.queuedCalls + 20 },
    () => crib.call("hang", {}, { signal: controller.signal }),
  );
  assert.match((await Promise.race(calls)).error, /1000 calls are already waiting/);
  assert.equal((await crib.call("get_time")).success, true, "one tool's queue does not block another's");
  controller.abort();
  assert.deepEqual(new Set((await Promise.all(calls)).map(({ code }) => code)), new Set(["CANCELLED", "LIMIT"]));
});

Deno.test("a workspace that vanishes is named as the cause, and is not made again", async () => {
  await using s = scratch({ "a.txt": "a" });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  await crib.ok("read_file", { path: "a.txt" });
  Deno.removeSync(s.workspace, { recursive: true });
  for (
    const [name, args] of [["read_file", { path: "a.txt" }], ["write_file", { path: "b", content: "" }], ["run_shell", {
      command: "ls",
    }]]
  ) {
    assert.match(await crib.fails("NOT_FOUND", name, args), /not available/);
  }
  assert.equal(s.exists("."), false);
});

Deno.test("a cache that is corrupt or deleted is rebuilt, also under a running runtime", async () => {
  await using s = scratch({ "a.txt": "one two" }, { emptyCache: true });
  s.tool("mine", toolSource({}));
  const works = async () =>
    assert.deepEqual([(await s.call("word_count", { path: "a.txt" })).data, (await s.call("mine")).data], [
      { words: 2 },
      "ran",
    ]);
  await works();
  for (const garbage of ["", "\0{not json", "[]"]) {
    for (const file of filesIn(`${s.home}/cache`)) Deno.writeTextFileSync(file, garbage);
    await works();
  }
  await using crib = await runtimeIn(s);
  await crib.ok("mine");
  Deno.removeSync(`${s.home}/cache`, { recursive: true });
  assert.deepEqual(await crib.ok("word_count", { path: "a.txt" }), { words: 2 });
});

Deno.test("a corrupt journal or log is reported, loses nothing and stops no later call", async () => {
  await using s = scratch();
  for (const path of ["a", "b"]) await s.call("write_file", { path, content: path }, YOLO);
  const [journal] = globSync("*", { cwd: `${s.home}/state/journal` }).map((name) => `${s.home}/state/journal/${name}`);
  Deno.writeTextFileSync(filesIn(journal, "2-*/entry.json")[0], "{");
  s.write(`${journal}/pending/old-0`, "displaced");
  s.write(`${journal}/plan.json`, "\0");
  for (const file of filesIn(`${s.home}/state/audit`, "*.jsonl")) Deno.writeTextFileSync(file, "garbage\n");

  const history = await s.cli(["history"]);
  assert.match(history.stdout + history.stderr, /unreadable[^]*plan is damaged/);
  assert.equal(Deno.readTextFileSync(filesIn(journal, "damaged-*/old-0")[0]), "displaced");
  assert.match((await s.cli(["undo"])).stderr, /change 2 cannot be read/);
  assert.deepEqual([(await s.cli(["undo", "1"])).code, s.exists("a"), s.read("b")], [0, false, "b"]);
  assert.equal((await s.call("write_file", { path: "c", content: "" }, YOLO)).success, true);
  assert.deepEqual([(await s.cli(["audit", "verify"])).code, (await s.cli(["audit"])).code], [1, 0]);
});

Deno.test("a client that leaves in mid-call leaves no process, and no half of a change", async () => {
  await using s = scratch();
  const execute =
    "async (_, ctx) => { await ctx.files.write('a', ''); ctx.progress(1); await new Promise(() => setInterval(() => {}, 1000)); }";
  s.tool("slow", toolSource({ classification: "WRITE", limits: { timeoutMs: 600_000 } }, execute));
  await using server = rawMcp(s, ...YOLO);
  await server.initialize();
  server.send({ id: 1, method: "tools/call", params: { name: "slow", _meta: { progressToken: 1 } } });
  await server.received(({ method }) => method === "notifications/progress");
  for (const pipe of [server.child.stdin, server.child.stdout, server.child.stderr]) pipe.destroy();
  await eventually(() => processesWith(s.root).length === 0);
  assert.equal(s.exists("a"), false);
});
