import assert from "node:assert/strict";
import { LIMITS } from "../../runtime/core/limits.ts";
import { codeOf, connectMcp, httpMcp, rawMcp } from "../support/mcp_client.ts";
import { eventually, processesWith, runtimeIn, toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const UNTIL_GO = "until [ -e go ]; do sleep 0.05; done";
const FOREVER = "while :; do sleep 1; done";

const start = async (crib, command, more = {}) =>
  (await crib.ok("run_shell", { command, background: true, ...more })).job;
const follow = (crib, action, job) => crib.ok("shell_job", { action, job });
const printed = (crib, job, text) =>
  eventually(async () => (await follow(crib, "output", job)).output.includes(text), `the job printed ${text}`);
const auditOf = async (s) => JSON.parse((await s.cli(["audit", "--json", "--tool", "run_shell"])).stdout);

/** A command with two processes, which `processesWith(mark)` finds. */
function marked() {
  const mark = crypto.randomUUID();
  return { mark, command: `sh -c 'echo up; ${FOREVER}' ${mark} & ${FOREVER}` };
}

Deno.test("a background call answers at once, and shell_job follows it", async (t) => {
  await using s = scratch({ "app/a.txt": "" });
  await using crib = await runtimeIn(s, { policy: "yolo" });

  await t.step("to its end, with a record of the start and one of the end", async () => {
    const request = new AbortController();
    const args = { command: `pwd; ${UNTIL_GO}; echo done >&2; exit 3`, cwd: "app", background: true };
    const { job, ...rest } = await crib.ok("run_shell", args, { signal: request.signal });
    assert.deepEqual(rest, {});
    request.abort();
    await printed(crib, job, "app\n");
    const { jobs } = await follow(crib, "list");
    assert.deepEqual(jobs.map((one) => [one.job, one.state, one.command]), [[job, "running", args.command]]);
    const events = async () =>
      (await auditOf(s)).map((one) => `${one.job} ${one.jobEvent} ${one.outcome} ${one.status}`);
    assert.deepEqual((await events()).sort(), [`${job} end running undefined`, `${job} start success undefined`]);

    s.write("app/go", "");
    const { state, status, output } = await follow(crib, "wait", job);
    assert.deepEqual([state, status, output], ["ended", 3, `${s.at("app")}\ndone\n`]);
    assert.deepEqual(await events(), [`${job} start success undefined`, `${job} end success 3`]);
    assert.equal((await s.cli(["audit", "verify"])).code, 0);
  });
  await t.step("stop ends all that it started", async () => {
    const { mark, command } = marked();
    const job = await start(crib, command);
    await printed(crib, job, "up");
    assert.ok(processesWith(mark).length > 0);
    const { state, error, output } = await follow(crib, "stop", job);
    assert.deepEqual([state, output], ["stopped", "up\n"]);
    assert.match(error, /its caller asked/);
    await eventually(() => processesWith(mark).length === 0);
    assert.equal((await follow(crib, "stop", job)).state, "stopped");
  });
  await t.step("a job that is stopped before it has started", async () => {
    assert.equal((await follow(crib, "stop", await start(crib, FOREVER))).state, "stopped");
  });
  await t.step("a failure is the job's error", async () => {
    const late = await follow(crib, "wait", await start(crib, FOREVER, { timeoutMs: 100 }));
    assert.deepEqual([late.state, /within 100 ms/.test(late.error)], ["failed", true]);
    assert.match((await follow(crib, "wait", await start(crib, "true", { cwd: "nowhere" }))).error, /no folder/);
  });
  await t.step("a dry run starts none", async () => {
    const before = (await follow(crib, "list")).jobs.length;
    assert.equal((await crib.ok("run_shell", { command: "true", background: true }, { dryRun: true })).dryRun, true);
    assert.equal((await follow(crib, "list")).jobs.length, before);
  });
});

Deno.test("jobs hold up no other call, and have a limit of their own", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const jobs = [];
  for (let count = 0; count <= LIMITS.processesPerTool; count++) jobs.push(await start(crib, `echo up; ${FOREVER}`));
  for (const job of jobs) await printed(crib, job, "up");
  await crib.ok("write_file", { path: "a.txt", content: "a" });
  assert.equal((await crib.ok("run_shell", { command: "cat a.txt" })).stdout, "a");

  while (jobs.length < LIMITS.runningJobs) jobs.push(await start(crib, FOREVER));
  assert.match(await crib.fails("LIMIT", "run_shell", { command: "true", background: true }), /Stop one/);
  await follow(crib, "stop", jobs[0]);
  await start(crib, "true");
});

Deno.test("a job is approved like any call, and the prompt shows no time limit that it lacks", async () => {
  await using s = scratch();
  const answers = ["no", "command", "yes"];
  await using crib = await runtimeIn(s, { policy: "cautious", answer: () => answers.shift() });
  await crib.fails("DECLINED", "run_shell", { command: "touch a", background: true });
  assert.deepEqual(await follow(crib, "list"), { jobs: [] });
  await crib.ok("run_shell", { command: "echo hi" });
  assert.equal((await follow(crib, "wait", await start(crib, "echo hi"))).output, "hi\n");
  assert.deepEqual(crib.asked.at(-1).args, { command: "echo hi", background: true });
  assert.deepEqual([answers, s.exists("a")], [[], false]);
});

Deno.test("a job outlasts its tool's time limit, but not the policy's", async () => {
  await using s = scratch();
  const fields = { classification: "DESTRUCTIVE", permissions: { run: ["sh"] }, background: true };
  const source = toolSource(
    { ...fields, limits: { timeoutMs: 1 } },
    '() => runShell("true")',
    'import { runShell } from "toolcrib";',
  );
  s.tool("hasty", source);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  await crib.fails("TIMEOUT", "hasty", {});
  const { state, status } = await follow(crib, "wait", (await crib.ok("hasty", { background: true })).job);
  assert.deepEqual([state, status], ["ended", 0]);

  await using strict = await runtimeIn(s, { policy: { preset: "yolo", limits: { timeoutMs: 200 } } });
  await start(strict, FOREVER);
  await eventually(() => strict.notices.some((line) => /^Job \w+: .* within 200 ms/.test(line)));
});

Deno.test("a tool that offers background must start programs, and allow { job } as its result", async () => {
  await using s = scratch();
  const fields = { classification: "DESTRUCTIVE", background: true };
  s.tool("idle", toolSource(fields));
  const outputSchema = { type: "object", required: ["status"] };
  s.tool("strict", toolSource({ ...fields, permissions: { run: ["sh"] }, outputSchema }));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.match(crib.notices.join("\n"), /idle.*must declare permissions\.run/);
  assert.match(crib.notices.join("\n"), /strict.*outputSchema must allow/);
});

Deno.test("a job goes on under an edited policy, unless that denies it or changes its reach", async () => {
  await using s = scratch();
  const setPolicy = (more) => s.write("../policy.json", JSON.stringify({ preset: "yolo", ...more }));
  await using crib = await runtimeIn(s, { policy: setPolicy({}) });
  const [kept, denied] = [await start(crib, `echo kept; ${FOREVER}`), await start(crib, `echo no; ${FOREVER}`)];
  setPolicy({ rules: [{ tool: "run_shell", when: { command: "echo no*" }, permission: "DENY" }] });
  assert.match((await follow(crib, "wait", denied)).error, /the policy now denies it/);
  assert.equal((await follow(crib, "output", kept)).error, undefined);
  setPolicy({ protect: ["private"] });
  assert.match((await follow(crib, "wait", kept)).error, /changed what it may reach/);
});

Deno.test("one call from the command line refuses to start a job", async () => {
  await using s = scratch();
  const { code, error } = await s.call("run_shell", { command: "touch a", background: true }, ["--policy", "yolo"]);
  assert.deepEqual([code, /toolcrib repl/.test(error), s.exists("a")], ["INVALID_INPUT", true, false]);
});

Deno.test("a job belongs to its token, outlasts a connection, and ends when the token is withdrawn", async () => {
  await using s = scratch();
  const env = { ANN: "a".repeat(32), BOB: "b".repeat(32) };
  const setTokens = (...names) => {
    const tokens = Object.fromEntries(names.map((name) => [name, { env: name.toUpperCase(), feature: "team" }]));
    return s.write("../policy.json", JSON.stringify({ features: { team: { preset: "yolo" } }, tokens }));
  };
  await using server = await httpMcp(s, { args: ["--policy", setTokens("ann", "bob")], env });
  const as = async (token, name, args) => {
    await using mcp = await connectMcp(s, { url: server.url, token });
    await mcp.tools();
    return await mcp.call(name, args);
  };
  const { mark, command } = marked();
  const { job } = (await as(env.ANN, "run_shell", { command, background: true })).structuredContent;
  const cut = (await as(env.ANN, "run_shell", { command: "seq 9000" })).structuredContent.job;
  assert.deepEqual((await as(env.BOB, "shell_job", { action: "list" })).structuredContent, { jobs: [] });
  for (const args of [{ action: "output", job: cut }, { action: "output", job }, { action: "stop", job }]) {
    assert.equal(codeOf(await as(env.BOB, "shell_job", args)), "NOT_FOUND");
  }
  const { jobs } = (await as(env.ANN, "shell_job", { action: "list" })).structuredContent;
  assert.deepEqual(jobs.map((one) => [one.job, one.state]), [[job, "running"], [cut, "ended"]]);

  await eventually(() => processesWith(mark).length > 0);
  setTokens("bob");
  await eventually(() => processesWith(mark).length === 0);
});

for (
  const [ending, outcome] of [["its input closing", "CANCELLED"], ["SIGTERM", "CANCELLED"], ["SIGKILL", "interrupted"]]
) {
  Deno.test(`a job ends with a host that ends by ${ending}, is logged and can be undone`, async () => {
    await using s = scratch({ "a.txt": "old" });
    await using mcp = rawMcp(s, "--policy", "yolo");
    await mcp.initialize();
    const call = async (name, args) =>
      (await mcp.request("tools/call", { name, arguments: args })).result.structuredContent;
    const { mark, command } = marked();
    const { job } = await call("run_shell", { command: `echo new > a.txt; ${command}`, background: true });
    await eventually(async () => (await call("shell_job", { action: "output", job })).output === "up\n");
    if (ending.startsWith("SIG")) Deno.kill(mcp.child.pid, ending);
    else mcp.child.stdin.end();
    await mcp.exited;
    await eventually(() => processesWith(mark).length === 0);
    assert.equal((await s.cli(["undo", "--policy", "yolo"])).code, 0);
    assert.equal(s.read("a.txt"), "old");
    assert.equal((await auditOf(s)).find(({ jobEvent }) => jobEvent === "end").outcome, outcome);
  });
}
