import assert from "node:assert/strict";
import { rawMcp } from "../../../support/mcp_client.ts";
import { WAITING_TOOL } from "../../../support/running.ts";
import { scratch } from "../../../support/scratch.ts";
import { initialize, limitedServer } from "./raw_http.ts";

const message = (fields) => ({ jsonrpc: "2.0", ...fields });
const ping = (id) => message({ id, method: "ping" });
const call = (id, name, args = {}) => message({ id, method: "tools/call", params: { name, arguments: args } });
const cancel = (requestId) => message({ method: "notifications/cancelled", params: { requestId } });
const outcomes = (replies) => replies.map(({ id, error }) => `${id}: ${error?.code ?? "ok"}`).sort();

Deno.test("over stdio, a batch of 2025-03-26 gets one list of replies", async () => {
  await using s = scratch({ "a.txt": "alpha" });
  s.tool("wait", WAITING_TOOL);
  await using server = rawMcp(s);
  await server.initialize({}, "2025-03-26");
  const send = (batch) => server.write(`${JSON.stringify(batch)}\n`);
  const repliesWith = (id) => server.received((sent) => Array.isArray(sent) && sent.some((one) => one.id === id));

  send([
    call(1, "read_file", { path: "a.txt" }),
    ping(2),
    ping(2),
    message({ id: 3, method: "unknown" }),
    7,
    cancel(9),
  ]);
  const replies = await repliesWith(1);
  assert.deepEqual(outcomes(replies), ["1: ok", "2: ok", "2: ok", "3: -32601", "null: -32600"]);
  assert.equal(replies.find(({ id }) => id === 1).result.structuredContent.content, "alpha");

  send([call(4, "wait"), ping(5)]);
  await server.received(({ method }) => method === "notifications/message");
  assert.ok((await server.request("ping")).result, "a slow batch holds up no other request");
  send([cancel(4)]);
  assert.deepEqual(outcomes(await repliesWith(5)), ["5: ok"]);

  for (const refused of [[], Array(33).fill(ping(6)), [message({ id: 6, method: "initialize" })]]) send(refused);
  server.child.stdin.end();
  assert.equal((await server.exited).code, 0);
  assert.deepEqual(outcomes(server.messages.slice(-3)), Array(3).fill("null: -32600"));
  assert.equal(server.messages.filter(Array.isArray).length, 2);
});

Deno.test("over stdio, the later revisions have no batches", async () => {
  await using s = scratch();
  await using server = rawMcp(s);
  await server.initialize({}, "2025-06-18");
  server.write(`${JSON.stringify([ping(1)])}\n`);
  assert.match((await server.reply(null)).error.message, /Only revision 2025-03-26 has batches/);
});

Deno.test("over HTTP, each request of a batch is answered, and counts against the limit", async () => {
  await using s = scratch({ "a.txt": "alpha" });
  s.tool("wait", WAITING_TOOL);
  await using server = await limitedServer(s, { httpRequests: 3 });
  const sessionOf = async (revision) => (await initialize(server.url, {}, revision)).headers["mcp-session-id"];
  const [old, recent] = [await sessionOf("2025-03-26"), await sessionOf("2025-06-18")];
  const post = (batch, session = old) => {
    const types = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const headers = { ...types, ...session && { "mcp-session-id": session } };
    return fetch(server.url, { method: "POST", headers, body: JSON.stringify(batch) });
  };
  const repliesIn = async (response) =>
    (await response.text()).match(/\{.*/g).map((line) => JSON.parse(line)).filter(({ method }) => !method);

  const replies = await repliesIn(await post([call(1, "read_file", { path: "a.txt" }), ping(2), cancel(9)]));
  assert.deepEqual(outcomes(replies), ["1: ok", "2: ok"]);

  const slow = await post([call(3, "wait"), call(4, "read_file", { path: "a.txt" })]);
  assert.equal((await post([cancel(3)])).status, 202);
  assert.deepEqual(outcomes(await repliesIn(slow)), ["3: -32603", "4: ok"]);

  const refused = [[[5, 6, 7, 8].map(ping), old, 429], [[ping(5), ping(5)], old, 400], [[ping(5)], recent, 400]];
  for (const [batch, session, status] of [...refused, [[ping(5)], null, 400], [[], old, 400]]) {
    const response = await post(batch, session);
    assert.equal(response.status, status, await response.text());
  }
});
