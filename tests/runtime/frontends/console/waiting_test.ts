import assert from "node:assert/strict";
import { readLog } from "../../../../runtime/audit/read.ts";
import { around, parkedIn } from "../../../support/approvals.ts";
import { consoleIn, openTab } from "../../../support/console_api.ts";
import { codeOf, connectMcp, GENERATIONS, rawMcp } from "../../../support/mcp_client.ts";
import { eventually, runtimeIn, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

const write = (path, content = "one\n") => ({ path, content });
const textOf = (result) => result.content[0].text;
const isLive = (row) => row.waitsUntil !== undefined;

for (const generation of GENERATIONS) {
  Deno.test(`a ${generation} client's call waits for the console's answer, and then succeeds`, async () => {
    await using s = scratch({ "a.txt": "old\n" });
    await using ui = await consoleIn(s);
    await using mcp = await connectMcp(s, { generation });
    const progress = [];
    const called = mcp.call("write_file", write("a.txt"), { onprogress: ({ message }) => progress.push(message) });
    const row = await ui.waiting(isLive);
    assert.partialDeepStrictEqual(row, {
      tool: "write_file",
      summary: "a.txt",
      client: "toolcrib-tests",
      fileCount: 1,
    });
    const call = await ui.ok("GET /api/waiting/call", { id: row.id });
    assert.deepEqual(call.choices.map(({ key }) => key), ["y", "n", "s", "a"]);
    assert.partialDeepStrictEqual(call.files, [{ action: "change", path: "a.txt", added: 1, removed: 1 }]);
    const { patch } = await ui.ok("GET /api/waiting/patch", { id: row.id, revision: row.revision, index: 0 });
    assert.match(patch, /^-old\n\+one$/m);
    assert.equal(s.read("a.txt"), "old\n");

    assert.deepEqual(await ui.answer(row, "yes"), { resumed: true });
    assert.equal(codeOf(await called), undefined);
    assert.equal(s.read("a.txt"), "one\n");
    assert.match(progress[0], /Waiting for approval/);
    assert.equal(readLog(`${s.home}/state/audit`).at(-1).approvedBy, "user (console)");
  });
}

Deno.test("the answers are those of the terminal, and a no can carry a sentence", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using mcp = await connectMcp(s);
  const answered = async (path, answer, message) => {
    const called = mcp.call("write_file", write(path));
    await ui.answer(await ui.waiting(({ summary }) => summary === path), answer, message);
    return await called;
  };
  const declined = await answered("a.txt", "no", "Use notes/ instead.");
  assert.equal(codeOf(declined), "DECLINED");
  assert.match(textOf(declined), /and says: "Use notes\/ instead\."/);
  assert.ok(!s.exists("a.txt"));

  assert.equal(codeOf(await answered("notes/a.txt", "folder")), undefined);
  assert.equal(codeOf(await mcp.call("write_file", write("notes/b.txt"))), undefined);

  // One answer for the session lets the other waiting call go on too.
  const other = mcp.call("write_file", write("c.txt"));
  const row = await ui.waiting(({ summary }) => summary === "c.txt");
  for (const answer of ["host", "view", ""]) assert.equal((await ui.answer(row, answer)).code, "BAD_REQUEST");
  assert.equal(codeOf(await answered("b.txt", "session")), undefined);
  assert.equal(codeOf(await other), undefined);
  await eventually(() => ui.listed().length === 0);
});

Deno.test("of several answers to one call, one counts", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using second = await openTab(ui.newLink());
  await using mcp = await connectMcp(s);
  const called = mcp.call("write_file", write("a.txt"));
  const row = await ui.waiting();
  const parked = parkedIn(s);
  const [atTerminal] = await parked.list();
  const replies = await Promise.all([ui.answer(row, "yes"), second.answer(row, "no")]);
  assert.deepEqual(replies.map(({ code }) => code).sort(), ["GONE", undefined]);
  assert.equal(await parked.answer(atTerminal, "always"), "gone");
  assert.equal(codeOf(await called), replies[0].resumed ? undefined : "DECLINED");
  assert.equal(s.exists("a.txt"), replies[0].resumed === true);
});

Deno.test("a yes is bound to the diff that was shown", async () => {
  await using s = scratch({ "a.txt": "old\n" });
  await using ui = await consoleIn(s);
  await using mcp = await connectMcp(s);
  const called = mcp.call("write_file", write("a.txt"));
  const row = await ui.waiting();
  assert.equal((await ui.answer({ ...row, revision: "another" }, "yes")).code, "STALE");
  s.write("a.txt", "the user's edit\n");
  await ui.answer(row, "yes");
  assert.equal(codeOf(await called), "CONFLICT");
  assert.equal(s.read("a.txt"), "the user's edit\n");
});

Deno.test("after the wait a call is parked, and its error names it", async () => {
  await using s = scratch();
  s.env.TOOLCRIB_WAIT_SECONDS = "0.3";
  await using ui = await consoleIn(s);
  await using mcp = await connectMcp(s);
  const parks = async (path) => {
    const result = await mcp.call("write_file", write(path));
    assert.equal(codeOf(result), "APPROVAL_REQUIRED");
    const row = await ui.waiting((row) => row.summary === path && !isLive(row));
    assert.ok(textOf(result).includes(` ${ui.url}/#/waiting/${row.id} `), textOf(result));
    return row;
  };
  assert.deepEqual(await ui.answer(await parks("a.txt"), "yes"), { resumed: false });
  assert.equal(codeOf(await mcp.call("write_file", write("a.txt"))), undefined);

  await ui.answer(await parks("b.txt"), "no", "Not that file.");
  assert.match(textOf(await mcp.call("write_file", write("b.txt"))), /Not that file/);

  await ui.answer(await parks("c.txt"), "session");
  for (const path of ["c.txt", "d.txt"]) assert.equal(codeOf(await mcp.call("write_file", write(path))), undefined);
  await using another = await runtimeIn(s);
  await another.fails("APPROVAL_REQUIRED", "write_file", write("e.txt"));
});

Deno.test("a cancelled call leaves the list, and one that timed out stays parked", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using mcp = rawMcp(s);
  await mcp.initialize();
  const cancelled = async (id, reason) => {
    mcp.send({ id, method: "tools/call", params: { name: "write_file", arguments: write(id) } });
    await ui.waiting(isLive);
    mcp.send({ method: "notifications/cancelled", params: { requestId: id, reason } });
    await eventually(() => !ui.listed().some(isLive));
  };
  await cancelled("stopped", "The user pressed stop");
  assert.deepEqual(ui.listed(), []);
  await cancelled("late", "McpError: MCP error -32001: Request timed out");
  assert.deepEqual(ui.listed().map(({ summary }) => summary), ["late"]);

  // The server now knows that this client gives up early, and parks the next call before that.
  const { result } = await mcp.request("tools/call", { name: "write_file", arguments: write("next") });
  assert.equal(codeOf(result), "APPROVAL_REQUIRED");
  assert.ok(!s.exists("stopped") && !s.exists("late"));
});

Deno.test("the console or the server may restart while a call waits", async () => {
  await using s = scratch();
  await using mcp = rawMcp(s);
  await mcp.initialize();
  const call = (path) => mcp.request("tools/call", { name: "write_file", arguments: write(path) });
  await using first = await consoleIn(s);
  const called = call("a.txt");
  await first.waiting();
  await first[Symbol.asyncDispose]();
  await using ui = await consoleIn(s);
  assert.deepEqual(await ui.answer(await ui.waiting(), "yes"), { resumed: true });
  assert.equal(codeOf((await called).result), undefined);

  const lost = assert.rejects(call("b.txt"));
  await ui.waiting(({ summary }) => summary === "b.txt");
  mcp.child.kill("SIGKILL");
  await lost;
  assert.deepEqual(await ui.answer(await ui.waiting((row) => !isLive(row)), "yes"), { resumed: false });
  await using restarted = await connectMcp(s);
  assert.equal(codeOf(await restarted.call("write_file", write("b.txt"))), undefined);
});

Deno.test("a tool's clock stops while its inner call waits", async () => {
  await using s = scratch();
  const fields = { permissions: { call: ["write_file"] }, limits: { timeoutMs: 2_000 } };
  s.tool("outer", toolSource(fields, `(_, ctx) => ctx.call("write_file", { path: "a.txt", content: "" })`));
  s.write("policy.json", JSON.stringify({ preset: "cautious", tools: { outer: "APPROVE" } }));
  await using ui = await consoleIn(s);
  await using mcp = await connectMcp(s, { args: ["--policy", s.at("policy.json")] });
  const called = mcp.call("outer");
  const row = await ui.waiting();
  assert.deepEqual(row.through, ["outer"]);
  await eventually(() => Date.now() > Date.parse(row.asked) + 2_100);
  await ui.answer(row, "yes");
  assert.equal(codeOf(await called), undefined);
  assert.ok(s.exists("a.txt"));
});

Deno.test("a parked call is shown whole and without its secrets, until it expires", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using crib = await runtimeIn(s);
  const secret = `ghp_${"a1B2".repeat(9)}`;
  await crib.fails("APPROVAL_REQUIRED", "write_file", write("a.txt", around(`MIDDLE ${secret}`)));
  const { id, revision, waitsUntil } = await ui.waiting();
  assert.equal(waitsUntil, undefined);
  const call = await ui.ok("GET /api/waiting/call", { id });
  const { patch } = await ui.ok("GET /api/waiting/patch", { id, revision, index: 0 });
  for (const text of [call.args.content, patch]) assert.match(text, /MIDDLE \[redacted\]/);
  assert.deepEqual(call.choices.map(({ answer }) => answer), ["yes", "no", "always"]);

  // An older release stored only the text.
  const file = `${s.home}/state/parked/${id}.json`;
  const stored = JSON.parse(Deno.readTextFileSync(file));
  Deno.writeTextFileSync(file, JSON.stringify({ ...stored, outline: undefined }));
  assert.match((await ui.ok("GET /api/waiting/call", { id })).text, /\+MIDDLE/);

  Deno.writeTextFileSync(file, JSON.stringify({ ...stored, expires: Date.now() }));
  assert.equal((await ui.answer({ id, revision }, "yes")).code, "GONE");
  await eventually(() => ui.listed().length === 0);
});
