import assert from "node:assert/strict";
import { homeFolders } from "../../../../runtime/state/home.ts";
import { Trust } from "../../../../runtime/workspace/trust.ts";
import { consoleIn } from "../../../support/console_api.ts";
import { rawMcp } from "../../../support/mcp_client.ts";
import { eventually, processesWith, runtimeIn, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

Deno.test("every tool is listed with its permission and why, and so are broken and ignored files", async () => {
  await using s = scratch({ "tools/local.ts": toolSource({}) });
  const source = toolSource({ description: "Mine." });
  s.tool("mine", source);
  s.tool("broken", "export default {");
  await using ui = await consoleIn(s, { policy: "read_only" });
  const { workspace } = s;
  const { tools, problems, notices, policy, trusted } = await ui.ok("GET /api/tools", { workspace });
  const named = Object.fromEntries(tools.map((tool) => [tool.name, tool]));
  assert.deepEqual([policy, trusted, named.local], ["read_only", false, undefined]);
  assert.partialDeepStrictEqual(named.mine, { permission: "APPROVE", builtIn: false, enabled: true });
  assert.partialDeepStrictEqual(named.write_file, { permission: "DENY", classification: "WRITE" });
  assert.match(named.write_file.reason, /read_only/);
  assert.match(named.read_note.reason, /only in a vault/);
  assert.deepEqual(problems.map(({ file }) => file), [`${s.tools}/broken.ts`]);
  assert.match(notices[0], /Ignoring tools\//);

  assert.equal((await ui.ok("GET /api/tools/tool", { workspace, name: "mine" })).source, source);
  assert.ok((await ui.ok("GET /api/tools/tool", { workspace, name: "write_file" })).grants.length > 0);
  const call = (name, args = {}) => ui.ok("POST /api/tools/call", { workspace, name, args });
  assert.equal((await call("mine")).result.data, "ran");
  assert.equal((await call("write_file", { path: "a", content: "" })).result.code, "DENIED");
  await ui.told("tools", () => s.tool("another", source));
  assert.equal((await ui.request("GET /api/tools/tool", { workspace, name: "none" })).code, "NOT_FOUND");
  assert.equal((await ui.request("GET /api/tools", { workspace: s.root })).code, "NOT_FOUND");
});

Deno.test("a try that needs approval waits for it, and ends with its request", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  const request = (path) => ({ workspace: s.workspace, name: "write_file", args: { path, content: "" }, tag: path });
  const tried = ui.ok("POST /api/tools/call", request("a"));
  const row = await ui.waiting();
  assert.deepEqual([row.tag, row.frontend, s.exists("a")], ["a", "console", false]);
  await ui.answer(row, "yes");
  assert.deepEqual([(await tried).result.success, s.exists("a")], [true, true]);

  const leaving = new AbortController();
  const abandoned = assert.rejects(ui.request("POST /api/tools/call", request("b"), { signal: leaving.signal }));
  await ui.waiting(({ tag }) => tag === "b");
  leaving.abort();
  await abandoned;
  await eventually(() => ui.listed().length === 0);

  const atTheEnd = ui.ok("POST /api/tools/call", request("c"));
  await ui.waiting(({ tag }) => tag === "c");
  await ui[Symbol.asyncDispose]();
  assert.equal((await atTheEnd).result.code, "CANCELLED");
});

Deno.test("another process's workspace is listed, and a broken policy there is explained", async () => {
  await using s = scratch({ "other/a.txt": "" });
  const other = s.at("other");
  await using crib = await runtimeIn(s, { workspace: other });
  await crib.ok("read_file", { path: "a.txt" });
  await using ui = await consoleIn(s);
  const { workspaces } = await ui.ok("GET /api/workspaces");
  assert.deepEqual(workspaces.map(({ path }) => path), [other, s.workspace]);
  new Trust(homeFolders(s.home)).add(other);
  s.write("other/toolcrib.yaml", "preset: none");
  const { code, error } = await ui.request("GET /api/tools", { workspace: other });
  assert.equal(code, "UNAVAILABLE");
  assert.match(error, /toolcrib\.yaml/);
  await ui.ok("POST /api/permissions/distrust", { folder: other });
  assert.equal((await ui.ok("GET /api/tools", { workspace: other })).trusted, false);
});

Deno.test("a revoked approval asks again", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using crib = await runtimeIn(s, { answer: "folder" });
  const write = (path) => crib.ok("write_file", { path, content: "" });
  await ui.told("permissions", () => write("notes/a"));
  await write("notes/b");
  const { approvals: [approval], wall } = await ui.ok("GET /api/permissions");
  assert.partialDeepStrictEqual(approval, { tool: "write_file", covers: "folder notes", lasts: "always" });
  assert.match(wall.name, /^(bubblewrap|landlock|flags)$/);
  await ui.ok("POST /api/permissions/revoke", { id: approval.id });
  assert.equal((await ui.request("POST /api/permissions/revoke", { id: approval.id })).code, "GONE");
  await write("notes/c");
  assert.equal(crib.asked.length, 2);
});

Deno.test("another process's job is listed without its secrets, until it is stopped or its host dies", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using mcp = rawMcp(s, "--policy", "yolo");
  await mcp.initialize();
  const jobs = async () => (await ui.ok("GET /api/permissions")).jobs;
  const mark = crypto.randomUUID();
  const command = `PASSWORD=hunter2hunter2 sh -c 'while :; do sleep 1; done' ${mark}`;
  const start = () => mcp.request("tools/call", { name: "run_shell", arguments: { command, background: true } });
  await ui.told("permissions", start);
  const [job] = await jobs();
  assert.partialDeepStrictEqual(job, { tool: "run_shell", frontend: "mcp", workspace: s.workspace, stopping: false });
  assert.match(job.command, /^PASSWORD=\[redacted\] sh/);
  await eventually(() => processesWith(mark).length > 0);
  await ui.ok("POST /api/jobs/stop", { id: job.id });
  await eventually(async () => (await jobs()).length === 0);
  assert.deepEqual(processesWith(mark), []);
  assert.equal((await ui.ok("GET /api/activity", { search: "stopped it in the console" })).total, 1);

  await start();
  assert.equal((await jobs()).length, 1);
  mcp.child.kill("SIGKILL");
  await eventually(async () => (await jobs()).length === 0);
});
