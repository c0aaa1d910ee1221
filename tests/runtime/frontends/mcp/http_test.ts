import assert from "node:assert/strict";
import { accept, codeOf, connectMcp, GENERATIONS, httpMcp } from "../../../support/mcp_client.ts";
import { eventually, processesWith, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { initialize, limitedServer, rawCaller, send } from "./raw_http.ts";

const HANG = toolSource(
  { limits: { timeoutMs: 600_000 } },
  "(_, ctx) => (ctx.progress(1), new Promise(() => setInterval(() => {}, 1000)))",
  "// A tool that names ctx.cacheDir gets no spare, so its file is on its process's command line.",
);
const running = (s, tool) => processesWith(`${s.tools}/${tool}.ts`).length > 0;
const WRITE = { path: "a.txt", content: "a" };

/** A server whose `hang` tool is described and has no process, so that a process means a call. */
async function withHang(s, start = () => httpMcp(s)) {
  s.tool("hang", HANG);
  await s.cli(["list"]);
  return start();
}

for (const generation of GENERATIONS) {
  Deno.test(`a ${generation} client over HTTP`, async (t) => {
    await using s = scratch();
    await using server = await withHang(s);
    await using mcp = await connectMcp(s, { generation, url: server.url });

    await t.step("is parked if it shows no forms", async () => {
      assert.equal(codeOf(await mcp.call("write_file", WRITE)), "APPROVAL_REQUIRED");
    });
    await t.step("cancels a call", async () => {
      const cancel = new AbortController();
      await assert.rejects(mcp.call("hang", {}, { signal: cancel.signal, onprogress: () => cancel.abort() }));
      await eventually(() => !running(s, "hang"));
    });
    await t.step("cancels a call by hanging up", async () => {
      const call = (await rawCaller(server.url, generation))("hang");
      await eventually(() => running(s, "hang"));
      call.hangUp();
      await eventually(() => !running(s, "hang"));
    });
    await t.step("hears that the list has changed", async () => {
      s.tool("fresh", toolSource({}));
      await mcp.notified(({ method }) => method === "notifications/tools/list_changed");
    });
  });

  Deno.test(`SIGTERM lets a ${generation} call finish, refuses new ones, and a second signal cancels`, async () => {
    await using s = scratch();
    s.tool(
      "wait",
      toolSource(
        {},
        `async (_, ctx) => { ctx.progress(1); while (!await ctx.files.exists("go")) await new Promise((r) => setTimeout(r, 20)); return "done"; }`,
      ),
    );
    await using server = await withHang(s, () => limitedServer(s, { httpDrainMs: 600_000 }));
    await using mcp = await connectMcp(s, { generation, url: server.url });
    let started = 0;
    const [waiting, hanging] = ["wait", "hang"].map((name) => mcp.call(name, {}, { onprogress: () => started++ }));
    await eventually(() => started === 2);
    server.signal();
    await server.says(/Finishing/);
    assert.equal((await initialize(server.url)).status, 503);
    assert.deepEqual((await send(new URL("/healthz", server.url), undefined, { method: "GET" })).last, {
      status: "draining",
    });
    s.write("go", "");
    assert.equal((await waiting).content[0].text, "done");
    server.signal();
    assert.equal(codeOf(await hanging), "CANCELLED");
    assert.equal((await server.exited).code, 0);
  });
}

Deno.test("two 2025 sessions share no yes", async () => {
  await using s = scratch();
  await using server = await httpMcp(s);
  await using first = await connectMcp(s, { url: server.url, onForm: () => accept({ decision: "session" }) });
  await using second = await connectMcp(s, { url: server.url });
  assert.equal(codeOf(await first.call("write_file", WRITE)), undefined);
  assert.equal(codeOf(await second.call("write_file", { ...WRITE, path: "b.txt" })), "APPROVAL_REQUIRED");
});

Deno.test("requests that are foreign or malformed are refused", async () => {
  await using s = scratch();
  await using server = await httpMcp(s, { args: ["--allow-host", "tools.test"] });
  const { url } = server;
  const statusWith = async (headers) => (await initialize(url, { headers })).status;
  assert.match(url, /^http:\/\/127\.0\.0\.1:[1-9]/);
  assert.equal(await statusWith({ host: "other.test" }), 403);
  assert.equal(await statusWith({ host: "127.0.0.1.other.test" }), 403);
  for (const origin of ["http://other.test", "null", "http://127.0.0.1:1"]) {
    assert.equal(await statusWith({ origin }), 403);
  }
  assert.equal(await statusWith({ origin: new URL(url).origin }), 200);
  assert.equal(await statusWith({ host: "tools.test" }), 200);
  assert.equal(await statusWith({ "content-type": "text/plain" }), 415);
  assert.equal((await send(url, "{")).last.error.code, -32700);
  assert.equal((await send(url, "[]")).last.error.code, -32600);
  assert.equal((await send(url, { method: "ping" })).status, 400);
  assert.equal((await send(url, undefined, { method: "GET" })).status, 405);
  assert.equal((await send(new URL("/", url), "{}")).status, 404);
  assert.equal((await send(new URL("/healthz", url), undefined, { method: "GET" })).status, 200);
  const taken = await s.cli(["mcp", "--http", new URL(url).port]);
  assert.deepEqual([taken.code, /Cannot listen/.test(taken.stderr)], [2, true]);
});

Deno.test("bodies, sessions and requests are bounded", async () => {
  await using s = scratch();
  const limits = {
    messageBytes: 100_000,
    httpBodiesBytes: 50_000,
    httpSessions: 1,
    httpYieldMs: 600_000,
    httpRequests: 1,
  };
  await using server = await withHang(s, () => limitedServer(s, limits));
  const headers = { connection: "keep-alive" };
  assert.match((await send(server.url, " ".repeat(60_000), { headers })).last.error.message, /hold over 50000/);
  for (let i = 0; i < 3; i++) assert.equal((await send(server.url, " ".repeat(40_000))).status, 400);
  const call = await rawCaller(server.url, "2025");
  assert.match((await initialize(server.url)).last.error.message, /1 sessions/);
  const hanging = call("hang");
  await eventually(() => running(s, "hang"));
  assert.equal((await call("get_time")).status, 429);
  await send(server.url, undefined, { method: "DELETE", headers: { "mcp-session-id": call.session } });
  await hanging;
  await eventually(() => !running(s, "hang"));
  assert.equal((await call("get_time")).status, 404);
  assert.equal((await initialize(server.url)).status, 200);
});

Deno.test("an idle session expires, and an oversized body is refused", async () => {
  await using s = scratch();
  await using server = await limitedServer(s, { httpIdleMinutes: 0, messageBytes: 1000 });
  assert.equal((await (await rawCaller(server.url, "2025"))("get_time")).status, 404);
  assert.equal((await send(server.url, " ".repeat(2_000_000), { headers: { connection: "keep-alive" } })).status, 413);
});
