import assert from "node:assert/strict";
import { connect } from "node:net";
import { auditRecords } from "../../../../runtime/host/admin/audit.ts";
import { envelope, httpMcp, rawMcp } from "../../../support/mcp_client.ts";
import { eventually, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { rawCaller } from "./raw_http.ts";

const CALLS = 300;
const LARGE = toolSource({}, "() => 'x'.repeat(90_000)");

/** How many calls have run, once no more are starting. A slow machine can only make the number smaller. */
async function callsRun(s) {
  const count = () => auditRecords({ home: s.home, tool: "large" }).length;
  await eventually(() => count() > 2);
  for (let before = 0;;) {
    await new Promise((resolve) => setTimeout(resolve, 500));
    if (count() === before) return before;
    before = count();
  }
}

Deno.test("over stdio, calls wait for a client that does not read, and it then gets every reply", async () => {
  await using s = scratch();
  s.tool("large", LARGE);
  await using server = rawMcp(s);
  await server.initialize();
  await Promise.all([1, 2].map(() => server.request("tools/call", { name: "large" })));
  server.child.stdout.pause();
  for (let id = 0; id < CALLS; id++) server.send({ id, method: "tools/call", params: { name: "large" } });
  server.child.stdin.end();
  const run = await callsRun(s);
  server.child.stdout.resume();
  assert.equal((await server.exited).code, 0);
  assert.ok(run < CALLS, `${run} calls ran for a client that read nothing`);
  const replies = server.messages.filter(({ id, result }) => typeof id === "number" && !result.isError);
  assert.equal(new Set(replies.map(({ id }) => id)).size, CALLS);
});

Deno.test("over stdio, many slow calls do not hold up the one behind them", async () => {
  await using s = scratch();
  s.tool("slow", toolSource({}, "() => new Promise((resolve) => setTimeout(resolve, 25_000))"));
  await using server = rawMcp(s);
  await server.initialize();
  for (let id = 0; id < 70; id++) server.send({ id, method: "tools/call", params: { name: "slow" } });
  assert.deepEqual((await server.request("ping")).result, {});
  assert.deepEqual(server.messages.filter(({ id }) => typeof id === "number"), []);
});

Deno.test("over HTTP, a connection that is not read holds up only its own calls", async () => {
  await using s = scratch();
  s.tool("large", LARGE);
  await using server = await httpMcp(s);
  const { host, hostname, port } = new URL(server.url);
  const socket = connect(Number(port), hostname).pause();
  for (let id = 0; id < CALLS; id++) {
    const params = { name: "large", _meta: envelope() };
    const body = JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params });
    const head = [
      "POST /mcp HTTP/1.1",
      `host: ${host}`,
      "content-type: application/json",
      "accept: application/json, text/event-stream",
      "mcp-protocol-version: 2026-07-28",
      "mcp-method: tools/call",
      "mcp-name: large",
      `content-length: ${body.length}`,
      `connection: ${id === CALLS - 1 ? "close" : "keep-alive"}`,
    ];
    socket.write(`${head.join("\r\n")}\r\n\r\n${body}`);
  }
  const run = await callsRun(s);
  const other = await (await rawCaller(server.url, "2026"))("get_time");
  let received = "";
  for await (const chunk of socket) received += chunk;
  assert.ok(run < CALLS / 2, `${run} calls ran for a client that read nothing`);
  assert.equal(other.status, 200);
  assert.equal(received.match(/HTTP\/1\.1 200/g).length, CALLS);
});
