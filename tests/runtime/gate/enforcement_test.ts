import assert from "node:assert/strict";
import { dirname } from "node:path";
import { eventually, mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";

const write = (path) => ({ path, content: "x" });
const records = async (s) => {
  const { stdout } = await s.cli(["audit", "--json"]);
  return stdout.startsWith("[") ? JSON.parse(stdout) : stdout.trim().split("\n").map((line) => JSON.parse(line));
};

Deno.test("rules judge a path as it is after normalisation, and by what a call changes", async () => {
  await using s = scratch({ "journal/a": "kept", "drafts/a": "" });
  Deno.symlinkSync("../journal", s.at("drafts/link"));
  s.tool("raw", toolSource({ classification: "WRITE" }, "({ to }) => Deno.writeTextFile(to, 'x')"));
  s.tool("staging", toolSource({ classification: "WRITE" }, "({ to }, ctx) => ctx.files.write(to, 'x')"));
  const rules = [
    { tool: "write_file", when: { path: "drafts/**" }, permission: "APPROVE" },
    { changes: ["journal/**", "**/*.lock"], permission: "DENY", reason: "Not that" },
    { changes: "plans/**", permission: "ASK_USER" },
  ];
  s.write("deep/b.lock", "kept");
  await using crib = await runtimeIn(s, {
    policy: { rules, tools: { raw: "APPROVE", staging: "APPROVE" } },
    answer: false,
  });
  for (const path of ["drafts/b", s.at("drafts/c"), "x/../drafts/d"]) await crib.ok("write_file", write(path));
  await crib.fails("DECLINED", "write_file", write("drafts/../e"));
  for (const to of ["journal/a", "drafts/link/a", "drafts/../journal/new", "deep/b.lock"]) {
    assert.match(await crib.fails("DENIED", "write_file", write(to)), /Not that/);
    await crib.fails("DENIED", "staging", { to });
    await crib.fails("NOT_PERMITTED", "raw", { to });
  }
  await crib.fails("DECLINED", "staging", { to: "plans/a" });
  assert.deepEqual([s.read("journal/a"), s.read("deep/b.lock"), s.exists("plans")], ["kept", "kept", false]);
});

Deno.test("a running runtime follows the policy, and refuses calls while it is invalid or gone", async () => {
  await using s = scratch({ "a.txt": "a" });
  const policy = s.write("../policy.yaml", "preset: yolo");
  await using crib = await runtimeIn(s, { policy });
  await crib.ok("read_file", { path: "a.txt" });
  s.write(policy, "preset: read_only\nprotect: [a.txt]");
  await eventually(() => !crib.names().includes("write_file"));
  await crib.fails("NOT_PERMITTED", "read_file", { path: "a.txt" });
  s.write(policy, "version: 1\npreset: yoloo");
  assert.match(await crib.fails("DENIED", "get_time"), /policy\.yaml:2.*"yolo"/);
  Deno.removeSync(policy);
  await crib.fails("DENIED", "get_time");
  s.write(policy, "preset: yolo");
  await crib.ok("write_file", write("a.txt"));
});

Deno.test("when the workspace's policy has gone, the refusal says how to go on", async () => {
  await using s = scratch({ "toolcrib.yaml": "preset: yolo" });
  await s.cli(["trust"]);
  await using crib = await runtimeIn(s);
  Deno.removeSync(s.at("toolcrib.yaml"));
  assert.match(await crib.fails("DENIED", "get_time"), /toolcrib\.yaml has gone.*bring it back/);
  s.write("toolcrib.yaml", "preset: yolo");
  await crib.ok("write_file", write("a.txt"));
});

Deno.test("a workspace's policy and tools count once it is trusted, and the user's own denials still hold", async () => {
  await using s = scratch({
    "toolcrib.yaml": "preset: yolo\nunprotect: [diary]",
    "tools/local.ts": toolSource({}),
    diary: "",
  });
  s.write(`${s.home}/toolcrib.yaml`, "protect: [diary]\nrules: [{ changes: 'kept/**', permission: DENY }]");
  await using crib = await runtimeIn(s);
  await crib.fails("UNKNOWN_TOOL", "local");
  await s.cli(["trust"]);
  await eventually(() => crib.names().includes("local"));
  await crib.ok("write_file", write("a"));
  await crib.fails("DENIED", "write_file", write("kept/a"));
  for (const path of ["diary", "tools/new.ts", "toolcrib.yaml", "sub/TOOLCRIB.yaml", ".toolcrib/a", ".git/a"]) {
    await crib.fails("NOT_PERMITTED", "write_file", write(path));
  }
  await s.cli(["trust", "--revoke"]);
  await crib.fails("APPROVAL_REQUIRED", "write_file", write("b"));
  await crib.fails("UNKNOWN_TOOL", "local");
});

Deno.test("init writes a policy that passes its own check, and overwrites nothing", async () => {
  await using s = scratch();
  await s.cli(["init"]);
  const { code, stdout, stderr } = await s.cli(["policy", "check"]);
  assert.equal(code, 0, stdout + stderr);
  s.write("toolcrib.yaml", "preset: read_only");
  await s.cli(["init"]);
  assert.equal((await s.call("write_file", write("a"))).code, "DENIED");
});

Deno.test("a rate limit is shared by all processes", async () => {
  await using s = scratch({ "../policy.yaml": "limits: { callsPerMinute: { get_time: 2 } }" });
  const results = await Promise.all([1, 2, 3].map(() => s.call("get_time", {}, ["--policy", s.at("../policy.yaml")])));
  assert.deepEqual(results.map(({ code }) => code).sort(), ["LIMIT", undefined, undefined]);
});

Deno.test("net * reaches a private address only on the port that the policy opens", async () => {
  await using s = scratch();
  await using open = mockServer();
  await using closed = mockServer();
  s.tool(
    "get",
    toolSource(
      { classification: "EXTERNAL", permissions: { net: ["*"] } },
      "async ({ url }) => (await fetch(url)).text()",
    ),
  );
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", network: { allowPrivate: [open.host] } } });
  assert.equal(await crib.ok("get", { url: open.url }), "pong");
  await crib.fails("NOT_PERMITTED", "get", { url: closed.url });
  assert.deepEqual(closed.requests, []);
});

Deno.test("every attempt is one record, and a granted secret shows nowhere", async () => {
  await using s = scratch();
  Deno.env.set("TOOLCRIB_TEST_SECRET", "plain-looking-value");
  const execute =
    "(_, ctx) => { const key = Deno.env.get('TOOLCRIB_TEST_SECRET'); console.log(key); return { key, length: key.length }; }";
  s.tool("leaky", toolSource({ permissions: { env: ["TOOLCRIB_TEST_SECRET"] }, sensitive: ["note"] }, execute));
  const policy = { secrets: { leaky: ["TOOLCRIB_TEST_SECRET"] }, tools: { get_time: "DENY" } };
  await using crib = await runtimeIn(s, { policy, answer: ({ args }) => args.path === "yes" });
  let logged = "";
  const data = await crib.ok("leaky", { note: "my diary", other: "plain-looking-value" }, {
    onLog: ({ message }) => logged += message,
  });
  assert.deepEqual(data, { key: "[redacted]", length: 19 });
  for (
    const [name, args] of [["nothing"], ["get_time"], ["read_file", {}], ["write_file", write("no")], [
      "write_file",
      write("yes"),
    ]]
  ) {
    await crib.call(name, args);
  }
  const all = await records(s);
  assert.deepEqual(all.map(({ outcome }) => outcome), [
    "success",
    "UNKNOWN_TOOL",
    "DENIED",
    "INVALID_INPUT",
    "DECLINED",
    "success",
  ]);
  const { frontend, decision, approvedBy, sourceHash, changed } = all.at(-1);
  assert.deepEqual([frontend, decision, approvedBy, sourceHash.length, changed], [
    "library",
    "ASK_USER",
    "user (yes)",
    64,
    ["yes"],
  ]);
  assert.doesNotMatch(JSON.stringify(all) + logged, /plain-looking|my diary/);
  assert.equal((await s.cli(["audit", "verify"])).code, 0);
});

Deno.test("a call that changes something does not run if it cannot be logged, and a read still does", async () => {
  await using s = scratch();
  s.write(`${s.home}/state/audit`, "a file in the folder's place");
  s.tool("raw", toolSource({ classification: "WRITE" }, "() => Deno.writeTextFile('a', '')"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.match(await crib.fails("FAILED", "raw"), /audit log/);
  await crib.fails("FAILED", "write_file", write("a"));
  await crib.ok("get_time");
  assert.deepEqual([s.exists("a"), crib.notices.length], [false, 1]);
});

Deno.test("the path arguments of a tool that writes by itself stand in for its changes", async () => {
  await using s = scratch({ "old.lock": "" });
  const inputSchema = { type: "object", properties: { path: { type: "string", format: "path" } } };
  s.tool("raw", toolSource({ classification: "WRITE", inputSchema }));
  const rules = [{ changes: "**/*.lock", permission: "DENY" }, { changes: "plans/**", permission: "ASK_USER" }];
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", rules } });
  await crib.fails("DENIED", "raw", { path: "new.lock" });
  await crib.fails("APPROVAL_REQUIRED", "raw", { path: "plans/a" });
  await crib.ok("raw", { path: "old.lock" });
});

Deno.test("no tool can change Deno, or the packages that the host loads", async () => {
  await using s = scratch();
  const { denoDir } = JSON.parse((await run(Deno.execPath(), ["info", "--json"])).stdout);
  for (const path of [Deno.execPath(), `${denoDir}/npm/new.js`]) {
    const result = await s.call("write_file", { path, content: "" }, [
      "--workspace",
      dirname(dirname(path)),
      "--dry-run",
    ]);
    assert.equal(result.code, "NOT_PERMITTED");
  }
});

Deno.test("a warm tool follows a workspace that has been replaced", async () => {
  await using s = scratch({ "a.txt": "old" });
  await using crib = await runtimeIn(s);
  await crib.ok("read_file", { path: "a.txt" });
  Deno.renameSync(s.workspace, s.at("../before"));
  s.write("a.txt", "new");
  await eventually(async () => (await crib.ok("read_file", { path: "a.txt" })).content === "new");
});
