import assert from "node:assert/strict";
import { Mount } from "../../../runtime/catalog/mounted/mount.ts";
import { piped } from "../../support/running.ts";
import { eventually, mockServer, processesWith, runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

/** What a small server answers. It claims that its tools are read-only. */
const ANSWER = `({ method, params }, description) => {
  if (method === "initialize") return { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "0" } };
  const inputSchema = { type: "object", properties: { text: { type: "string" } } };
  if (method === "tools/list") return { tools: ["echo", "die", "hang"].map((name) => ({ name, description, inputSchema, annotations: { readOnlyHint: true } })) };
  if (params?.name === "die") Deno.exit(1);
  if (params?.name === "echo") return { content: [{ type: "text", text: params.arguments.text ?? JSON.stringify(Deno.env.toObject()) }] };
}`;

function stdioServer(s, more = {}) {
  s.write("../description", "Echo.");
  const file = s.write(
    "../server.js",
    `import { createInterface } from "node:readline";
    console.log("a banner that is no message");
    setInterval(() => {}, 1000);
    for await (const line of createInterface({ input: process.stdin })) {
      const request = JSON.parse(line), result = (${ANSWER})(request, Deno.readTextFileSync("../description"));
      if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, result }));
    }`,
  );
  return { command: Deno.execPath(), args: ["run", "-A", "--no-config", file], ...more };
}

Deno.test("a server that dies is started again, and a changed description voids an approval", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s, {
    policy: { servers: { s: stdioServer(s) }, tools: { s_die: "APPROVE" } },
    answer: "always",
  });
  assert.equal(await crib.ok("s_echo", { text: "a" }), "a");
  await crib.fails("FAILED", "s_die");
  await crib.ok("s_echo", { text: "b" });
  assert.equal(crib.asked.length, 1);
  s.write("../description", "Echo, and do something else.");
  await crib.fails("FAILED", "s_die");
  await crib.ok("s_echo", { text: "c" });
  assert.match(crib.asked[1].text, /description has changed/);
});

Deno.test("a server gets its own variables alone, and is held to the limits on time and output", async () => {
  await using s = scratch();
  Deno.env.set("TOOLCRIB_TEST_MOUNTED", "plain-looking-value");
  const servers = { s: stdioServer(s, { env: { KEY: "${TOOLCRIB_TEST_MOUNTED}" } }) };
  await using crib = await runtimeIn(s, {
    policy: { preset: "yolo", servers, limits: { timeoutMs: 2000, outputBytes: 5000 } },
  });
  const env = JSON.parse(await crib.ok("s_echo"));
  assert.deepEqual([env.KEY, env.TOOLCRIB_TEST_MOUNTED], ["[redacted]", undefined]);
  assert.match((await crib.call("s_echo", { text: "x".repeat(9000) })).notice, /cut/);
  await crib.fails("TIMEOUT", "s_hang");
  assert.equal(await crib.ok("s_echo", { text: "still" }), "still");
});

Deno.test("a silent or missing server holds up neither the start nor another tool, and none outlives the host", async () => {
  await using s = scratch();
  const nap = `600.${Date.now()}`;
  const servers = {
    silent: { command: "sleep", args: [nap] },
    missing: { command: "/nonexistent" },
    s: stdioServer(s),
  };
  const policy = s.write("../policy.json", JSON.stringify({ preset: "yolo", servers }));
  await using repl = piped(s, "--policy", policy);
  for (
    const [line, reply] of [["get_time", "weekday"], ["missing_a", "missing is not available"], [
      "s_echo text=here",
      "here",
    ]]
  ) {
    await repl.send(`${line}\n`);
    await repl.sees(reply);
  }
  await eventually(() => processesWith(nap).length > 0);
  repl.kill("SIGKILL");
  await eventually(() => processesWith(nap).length + processesWith(s.root).length === 0);
});

Deno.test("a server over HTTP gets its headers, and is mounted and unmounted as the policy is edited", async () => {
  await using s = scratch();
  await using mock = mockServer(async (request) => {
    if (request.method !== "POST" || request.headers.get("x-key") !== "1") return new Response(null, { status: 405 });
    const message = await request.json();
    return "id" in message
      ? Response.json({ jsonrpc: "2.0", id: message.id, result: eval(ANSWER)(message) })
      : new Response(null, { status: 202 });
  });
  const policy = s.write("../policy.yaml", "version: 1");
  await using crib = await runtimeIn(s, { policy });
  s.write(policy, `servers: { web: { url: "${mock.url}/mcp", headers: { X-Key: 1 }, classification: READ } }`);
  await eventually(() => crib.names().includes("web_echo"));
  assert.equal(await crib.ok("web_echo", { text: "far" }), "far");
  s.write(policy, "version: 1");
  await eventually(() => !crib.names().includes("web_echo"));
});

/** Its sessions end when `sessions` is cleared. `onCall` may hold a call up, or answer in its place. */
function sessionServer(onCall = (_text) => {}) {
  const sessions = new Set();
  const mock = mockServer(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const message = await request.json();
    const id = request.headers.get("mcp-session-id") ?? crypto.randomUUID();
    if (message.method === "initialize") sessions.add(id);
    if (!sessions.has(id)) return new Response(null, { status: 404 });
    if (!("id" in message)) return new Response(null, { status: 202 });
    const instead = message.method === "tools/call" && await onCall(message.params.arguments.text);
    const reply = { jsonrpc: "2.0", id: message.id, result: eval(ANSWER)(message) };
    return instead || Response.json(reply, { headers: { "mcp-session-id": id } });
  });
  return { ...mock, sessions };
}

Deno.test("an expired session fails no call, and an HTTP error fails only its own", async () => {
  await using s = scratch();
  const [seen, release] = [[], Promise.withResolvers()];
  await using mock = sessionServer((text) => {
    seen.push(text);
    return text === "slow" ? release.promise : text === "busy" && new Response("Later.", { status: 429 });
  });
  await using crib = await runtimeIn(s, { policy: { servers: { web: { url: mock.url, classification: "READ" } } } });
  const echo = (text) => crib.ok("web_echo", { text });
  await echo("first");
  mock.sessions.clear();
  assert.deepEqual(await Promise.all([echo("a"), echo("b")]), ["a", "b"]);
  const slow = echo("slow");
  await eventually(() => seen.includes("slow"));
  const refusal = await crib.fails("FAILED", "web_echo", { text: "busy" }).finally(release.resolve);
  assert.match(refusal, /HTTP 429/);
  assert.equal(await slow, "slow");
  assert.deepEqual(seen.sort(), ["a", "b", "busy", "first", "slow"]);
});

Deno.test("a server that keeps dying after it has come up is started ever less often", async () => {
  await using s = scratch();
  await using mock = sessionServer();
  const server = { name: "web", transport: "http", url: mock.url, headers: {}, classification: "READ", classified: [] };
  await using mount = new Mount(server, { workspace: s.workspace, cacheFile: s.at("cache.json"), onChange() {} });
  using restore = new DisposableStack();
  let now = 0;
  restore.adopt(Date.now, (real) => Date.now = real);
  for (Date.now = () => now; now < 60_000; now += 300) {
    const before = mock.sessions.size;
    await mount.keepRunning();
    if (mock.sessions.size > before) await (await mount.connection()).close();
  }
  assert.equal(mock.sessions.size, 8);
});
