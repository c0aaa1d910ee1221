// Several hosts, the console and the command line on one Valkey. Each has a home of its own, as on another machine.
import assert from "node:assert/strict";
import { Parked } from "../../../runtime/approvals/parked.ts";
import { openStore } from "../../../runtime/host/open_store.ts";
import { CertificateAuthority } from "../../../runtime/sandbox/network/certificate_authority.ts";
import { homeFolders } from "../../../runtime/state/home.ts";
import { consoleIn } from "../../support/console_api.ts";
import { codeOf, connectMcp, httpMcp } from "../../support/mcp_client.ts";
import { needs } from "../../support/programs.ts";
import { atTerminal } from "../../support/running.ts";
import { eventually, mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { NEEDS_VALKEY, valkey } from "../../support/valkey.ts";

const ASKS = toolSource({ classification: "DESTRUCTIVE" });

/** `s` has the store in the user's own policy. `beside` is another home with that policy, for the same workspace. */
async function team(more = {}) {
  await using stack = new AsyncDisposableStack();
  const server = stack.use(await valkey());
  const variable = `TEST_STORE_${server.port}`;
  Deno.env.set(variable, server.url);
  stack.defer(() => Deno.env.delete(variable));
  const [s, other] = [stack.use(scratch({ "a.txt": "a" })), stack.use(scratch())];
  const policy = JSON.stringify({ store: { url: `\${${variable}}` }, ...more });
  for (const { home } of [s, other]) s.write(`${home}/toolcrib.yaml`, policy);
  s.tool("asks", ASKS);
  const beside = { ...s, home: other.home, env: other.env };
  const store = stack.use(await openStore({ workspace: s.workspace, home: s.home }));
  const parked = new Parked(store, homeFolders(s.home));
  const held = stack.move();
  return { server, s, beside, parked, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

Deno.test("a yes passes once among all hosts, and not again after a snapshot", NEEDS_VALKEY, async () => {
  await using t = await team();
  await using a = await runtimeIn(t.s);
  await using b = await runtimeIn(t.beside);
  const codes = async () => (await Promise.all([a, b, a, b].map((crib) => crib.call("asks")))).map(({ code }) => code);
  await codes();
  const [call, ...others] = await t.parked.list();
  assert.deepEqual(others, []);
  const deliveries = await Promise.all([1, 2, 3].map(() => t.parked.answer(call, "yes")));
  assert.deepEqual(deliveries.sort(), ["gone", "gone", "stored"]);
  await a.fails("APPROVAL_REQUIRED", "asks", { other: true });
  await t.server.save();
  assert.deepEqual((await codes()).sort(), [...Array(3).fill("APPROVAL_REQUIRED"), undefined]);

  await t.server.restart();
  await eventually(() => t.parked.list().catch(() => {}));
  assert.deepEqual([await t.parked.list(), await t.parked.answer(call, "yes")], [[], "gone"]);
  assert.deepEqual(await codes(), Array(4).fill("APPROVAL_REQUIRED"));
  for (const folder of ["parked", "approvals"]) assert.ok(!t.s.exists(`${t.s.home}/state/${folder}`));
});

Deno.test("the terminal answers and revokes what is in the store", needs("valkey-server", "script"), async () => {
  await using t = await team();
  await using crib = await runtimeIn(t.beside);
  await crib.fails("APPROVAL_REQUIRED", "asks");
  await using terminal = atTerminal(t.s, "approve");
  await terminal.sees("Allow?");
  await terminal.send("a\n");
  assert.equal(await terminal.finished, 0);
  await crib.ok("asks", { any: 1 });
  await t.server.save();
  assert.match((await t.s.cli(["approvals", "revoke", "asks"])).stderr, /Revoked 1 of 1/);
  await t.server.restart();
  await eventually(async () => (await crib.call("asks")).code === "APPROVAL_REQUIRED");
});

Deno.test("a console elsewhere resumes a waiting call, and a yes ends with its session", NEEDS_VALKEY, async () => {
  await using t = await team();
  await using ui = await consoleIn(t.beside);
  const approvals = async () => (await ui.ok("GET /api/permissions")).approvals.map(({ lasts }) => lasts);
  {
    await using mcp = await connectMcp(t.s);
    const called = mcp.call("write_file", { path: "a.txt", content: "new" });
    const row = await ui.waiting(({ waitsUntil }) => waitsUntil);
    const { patch } = await ui.ok("GET /api/waiting/patch", { id: row.id, revision: row.revision, index: 0 });
    assert.match(patch, /^\+new$/m);
    assert.deepEqual(await ui.answer(row, "session"), { resumed: true });
    assert.deepEqual([codeOf(await called), t.s.read("a.txt")], [undefined, "new"]);
    assert.equal(codeOf(await mcp.call("write_file", { path: "b.txt", content: "" })), undefined);
    assert.deepEqual(await approvals(), ["session"]);
  }
  await eventually(async () => (await approvals()).length === 0);
  await t.server.stop();
  assert.match((await ui.request("GET /api/waiting")).error, /The store .* is not available/);
});

Deno.test("hosts share a rate limit", NEEDS_VALKEY, async () => {
  await using t = await team({ limits: { callsPerMinute: { read_file: 3 } } });
  await using a = await runtimeIn(t.s);
  await using b = await runtimeIn(t.beside);
  const results = await Promise.all([a, b, a, b, a].map((crib) => crib.call("read_file", { path: "a.txt" })));
  assert.deepEqual(results.map(({ code }) => code).sort(), ["LIMIT", "LIMIT", undefined, undefined, undefined]);
});

Deno.test("without the store, only what needs it fails, and readiness and doctor say so", NEEDS_VALKEY, async () => {
  await using t = await team({ limits: { callsPerMinute: { list_directory: 100 } } });
  await t.server.stop();
  await using http = await httpMcp(t.s);
  await using mcp = await connectMcp(t.s, { url: http.url });
  const probe = async (path) => {
    const response = await fetch(new URL(path, http.url));
    return `${response.status} ${(await response.json()).status}`;
  };
  assert.deepEqual([await probe("/healthz"), await probe("/readyz")], ["200 ok", "503 store unavailable"]);
  assert.equal(codeOf(await mcp.call("read_file", { path: "a.txt" })), undefined);
  for (const tool of ["asks", "list_directory"]) {
    assert.match((await mcp.call(tool)).content[0].text, /^FAILED.*The store \(redis:.*\) is not available/);
  }
  const doctor = await t.s.cli(["doctor"]);
  assert.equal(doctor.code, 1);
  assert.match(doctor.stdout, /The store .* is not available: .*ECONNREFUSED/);
  const said = await http.says(/The store .* is not available.*/);

  await t.server.start();
  assert.equal(await probe("/readyz"), "200 ok");
  assert.equal(codeOf(await mcp.call("asks")), "APPROVAL_REQUIRED");
  assert.equal(codeOf(await mcp.call("list_directory")), undefined);
  assert.doesNotMatch(said + doctor.stdout + (await t.s.cli(["audit", "--json"])).stdout, /pa55word/);
});

Deno.test("no grant covers the store's port", NEEDS_VALKEY, async () => {
  await using t = await team({ preset: "yolo", network: { allowPrivate: ["127.0.0.1", "localhost"] } });
  await using mock = mockServer();
  const connect = "async (to) => (await Deno.connect(to)).close() ?? 'connected'";
  t.s.tool("dial", toolSource({ classification: "EXTERNAL", permissions: { net: ["*"] } }, connect));
  await using crib = await runtimeIn(t.beside);
  for (const hostname of ["127.0.0.1", "localhost"]) {
    assert.equal(await crib.ok("dial", { hostname, port: mock.port }), "connected");
    await crib.fails("NOT_PERMITTED", "dial", { hostname, port: t.server.port });
  }
});

Deno.test("rediss works with a certificate that is trusted, and with no other", NEEDS_VALKEY, async () => {
  await using s = scratch();
  const authority = await CertificateAuthority.create(3_600_000);
  const { cert, key } = await authority.identityOf("127.0.0.1");
  const files = ["--tls-cert-file", s.write("cert.pem", cert), "--tls-key-file", s.write("key.pem", key)];
  await using server = await valkey((port) => [
    ...["--port", "0", "--tls-port", String(port), "--tls-auth-clients", "no"],
    ...files,
  ]);
  s.write(`${s.home}/toolcrib.yaml`, 'store: { url: "${VALKEY_URL}" }');
  const VALKEY_URL = server.url.replace("redis:", "rediss:");
  const DENO_CERT = s.write("root.pem", authority.certificate);
  const [untrusted, trusted] = await Promise.all(
    [{ VALKEY_URL }, { VALKEY_URL, DENO_CERT }].map((env) => s.cli(["approvals"], { env })),
  );
  assert.match(untrusted.stderr, /is not available: .*(certificate|issuer)/i);
  assert.deepEqual([trusted.code, trusted.stderr.includes("No approval is remembered")], [0, true], trusted.stderr);
});
