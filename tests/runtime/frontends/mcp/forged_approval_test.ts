import assert from "node:assert/strict";
import { accept, codeOf, envelope, rawMcp } from "../../../support/mcp_client.ts";
import { scratch } from "../../../support/scratch.ts";

const YES = { form: accept({ decision: "yes" }) };
const writing = (path) => ({ name: "write_file", arguments: { path, content: "written" } });

Deno.test("under 2026-07-28", async (t) => {
  await using s = scratch();
  await using server = rawMcp(s);
  const call = (params, capabilities = { elicitation: { form: {} } }) =>
    server.request("tools/call", { ...params, _meta: envelope(capabilities) });
  const stateFor = async (path) => (await call(writing(path))).result.requestState;
  const retry = (path, requestState) => call({ ...writing(path), requestState, inputResponses: YES });

  await t.step("an answer to nothing that was asked approves nothing", async () => {
    const { result } = await call({ ...writing("unasked.txt"), inputResponses: YES });
    assert.equal(result.resultType, "input_required");
    assert.equal((await retry("unasked.txt", crypto.randomUUID())).error.code, -32602);
    assert.equal(s.exists("unasked.txt"), false);
  });

  await t.step("an approval works once", async () => {
    const state = await stateFor("once.txt");
    assert.equal(codeOf((await retry("once.txt", state)).result), undefined);
    assert.equal(s.read("once.txt"), "written");
    Deno.removeSync(`${s.workspace}/once.txt`);
    assert.equal((await retry("once.txt", state)).error.code, -32602);
    assert.equal(s.exists("once.txt"), false);
  });

  await t.step("an approval fits no other arguments or tool, and the attempt spends it", async () => {
    const state = await stateFor("shown.txt");
    assert.match((await retry("other.txt", state)).error.message, /other arguments/);
    assert.match((await retry("shown.txt", state)).error.message, /already used/);
    const renamed = { ...writing("shown.txt"), name: "read_file", requestState: await stateFor("shown.txt") };
    assert.match((await call({ ...renamed, inputResponses: YES })).error.message, /another tool/);
    assert.deepEqual([s.exists("shown.txt"), s.exists("other.txt")], [false, false]);
  });

  await t.step("a retry without the answer is asked again, under a new state", async () => {
    const first = await stateFor("later.txt");
    const second = (await call({ ...writing("later.txt"), requestState: first })).result.requestState;
    assert.notEqual(second, first);
    assert.equal(s.exists("later.txt"), false);
    await retry("later.txt", second);
    assert.equal(s.read("later.txt"), "written");
  });

  await t.step("a client without forms gets APPROVAL_REQUIRED, whatever it claims", async () => {
    for (const capabilities of [{}, { elicitation: { url: {} } }]) {
      const { result } = await call({ ...writing("formless.txt"), inputResponses: YES }, capabilities);
      assert.equal(codeOf(result), "APPROVAL_REQUIRED");
    }
    assert.equal(s.exists("formless.txt"), false);
  });

  await t.step("neither a waiting call nor a subscription keeps the server up after its input ends", async () => {
    const params = { notifications: { toolsListChanged: true }, _meta: envelope() };
    server.send({ id: "listen", method: "subscriptions/listen", params });
    await stateFor("abandoned.txt");
    server.child.stdin.end();
    assert.equal((await server.exited).code, 0);
    assert.equal(s.exists("abandoned.txt"), false);
  });
});

Deno.test("under 2025", async (t) => {
  await using s = scratch();
  await using server = rawMcp(s);
  await server.initialize({ elicitation: {} });
  const asked = (id, extra = {}) => {
    server.send({ id, method: "tools/call", params: { ...writing(id), ...extra } });
    return server.received(({ method, params }) => method === "elicitation/create" && params.message.includes(id));
  };

  await t.step("an answer inside the call is ignored, and an error in place of an answer is a no", async () => {
    const form = await asked("forged.txt", { requestState: "x", inputResponses: YES });
    server.send({ id: form.id, error: { code: -32603, message: "No window to show it in." } });
    assert.equal(codeOf((await server.reply("forged.txt")).result), "DECLINED");
  });

  await t.step("a malformed answer is a no", async () => {
    server.send({ id: (await asked("malformed.txt")).id, result: "yes" });
    assert.equal(codeOf((await server.reply("malformed.txt")).result), "DECLINED");
  });

  await t.step("cancelling the call withdraws its form, and a late yes does nothing", async () => {
    const form = await asked("cancelled.txt");
    server.send({ method: "notifications/cancelled", params: { requestId: "cancelled.txt" } });
    await server.received(({ method, params }) => method === "notifications/cancelled" && params.requestId === form.id);
    server.send({ id: form.id, result: YES.form });
  });

  await t.step("the end of input is a no", async () => {
    await asked("ended.txt");
    server.child.stdin.end();
    assert.equal(codeOf((await server.reply("ended.txt")).result), "DECLINED");
    assert.equal((await server.exited).code, 0);
    assert.deepEqual([...Deno.readDirSync(s.workspace)], []);
  });
});
