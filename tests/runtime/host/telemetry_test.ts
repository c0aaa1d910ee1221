import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { accept, codeOf, connectMcp, envelope, httpMcp, rawMcp } from "../../support/mcp_client.ts";
import { collector, sendsTelemetry } from "../../support/otlp.ts";
import { eventually, toolSource } from "../../support/runtime.ts";
import { FROM_SOURCE, scratch } from "../../support/scratch.ts";

const TRACE = "1".repeat(32);
const OTHER_TRACE = "2".repeat(32);
const PARENT = "a".repeat(16);
const traceparent = (trace, flags = "01") => `00-${trace}-${PARENT}-${flags}`;
const [INTERNAL, SERVER, ERROR] = [1, 2, 2];

const policyOf = (s, policy) => ["--policy", s.write("../policy.yaml", JSON.stringify(policy))];

function named(otlp, name) {
  const found = otlp.spans().filter((span) => span.name === name);
  assert.equal(found.length, 1, `${name} among ${otlp.spans().map((span) => span.name)}`);
  return found[0];
}

const childrenOf = (otlp, { spanId }) => otlp.spans().filter((span) => span.parentSpanId === spanId);
const namesBeneath = (otlp, span) => childrenOf(otlp, span).map(({ name }) => name);

const linesOfLog = (s) =>
  globSync(`${s.home}/state/audit/**/*.jsonl`).flatMap((file) => Deno.readTextFileSync(file).trimEnd().split("\n"));

/** A server over stdio. Closing its stdin ends it, and with that it sends what it has buffered. */
async function stdioServer(s, env, ...args) {
  const mcp = rawMcp({ ...s, env: { ...s.env, ...env } }, ...args);
  await mcp.initialize();
  return {
    ...mcp,
    call: async (name, args = {}, _meta = undefined) =>
      (await mcp.request("tools/call", { name, arguments: args, _meta })).result,
    close() {
      mcp.child.stdin.end();
      return mcp.exited;
    },
  };
}

Deno.test("calls over MCP become spans, metrics and log records", async (t) => {
  await using otlp = collector();
  await using s = scratch({ "a.txt": "one two" });
  const counts = `(_, ctx) => ctx.call("word_count", { path: "a.txt" })`;
  s.tool("outer", toolSource({ permissions: { call: ["word_count"] } }, counts));
  const policy = { preset: "yolo", tools: { run_shell: "DENY" }, limits: { callsPerMinute: { write_file: 9 } } };
  const env = { ...otlp.env, OTEL_RESOURCE_ATTRIBUTES: "team=docs" };
  await using mcp = await stdioServer(s, env, ...policyOf(s, policy));
  const caller = { traceparent: traceparent(TRACE), tracestate: "vendor=1" };
  assert.equal(codeOf(await mcp.call("write_file", { path: "b.txt", content: "b" }, caller)), undefined);
  assert.equal(codeOf(await mcp.call("outer", {}, { traceparent: { not: "a text" } })), undefined);
  assert.equal(codeOf(await mcp.call("run_shell", { command: "true" }, { traceparent: "00-junk" })), "DENIED");
  await mcp.call("get_time", {}, { traceparent: traceparent(OTHER_TRACE, "00") });
  for (let n = 0; n < 20; n++) assert.equal(codeOf(await mcp.call(`invented_${n}`)), "UNKNOWN_TOOL");
  assert.equal((await mcp.close()).code, 0);

  await t.step("a span continues the caller's trace, and has the call's stages", () => {
    const span = named(otlp, "tools/call write_file");
    assert.deepEqual([span.traceId, span.parentSpanId, span.traceState, span.kind], [
      TRACE,
      PARENT,
      "vendor=1",
      SERVER,
    ]);
    assert.partialDeepStrictEqual(span.attributes, {
      "mcp.method.name": "tools/call",
      "mcp.protocol.version": "2025-11-25",
      "network.transport": "pipe",
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "write_file",
      "toolcrib.decision": "APPROVE",
      "toolcrib.outcome": "success",
    });
    const stages = ["resolve", "policy", "rate_limit", "queue", "execute", "policy", "commit"];
    assert.deepEqual(namesBeneath(otlp, span), stages);
    assert.partialDeepStrictEqual(otlp.resource(), { "service.name": "toolcrib", team: "docs" });
  });
  await t.step("a nested call is beneath its caller, and a malformed context starts a new trace", () => {
    const [outer, inner] = [named(otlp, "tools/call outer"), named(otlp, "execute_tool word_count")];
    assert.deepEqual([inner.traceId, inner.parentSpanId, inner.kind], [outer.traceId, outer.spanId, INTERNAL]);
    assert.deepEqual(namesBeneath(otlp, inner), ["resolve", "policy", "execute"]);
    assert.deepEqual([outer.parentSpanId, named(otlp, "tools/call run_shell").parentSpanId], [undefined, undefined]);
  });
  await t.step("a refusal is an error", () => {
    const { status, attributes } = named(otlp, "tools/call run_shell");
    assert.deepEqual([status.code, attributes["error.type"], attributes["toolcrib.outcome"]], [
      ERROR,
      "tool_error",
      "DENIED",
    ]);
    assert.match(status.message, /The policy denies run_shell/);
  });
  await t.step("invented names make no label and no span's name", () => {
    assert.equal(otlp.spans().filter(({ name }) => name === "tools/call").length, 20);
    assert.doesNotMatch(
      otlp.posts.filter(({ path }) => path === "/v1/metrics").map(({ text }) => text).join(),
      /invented/,
    );
    const unknown = otlp.points("toolcrib.calls").filter(({ attributes }) => !attributes["gen_ai.tool.name"]);
    assert.deepEqual(unknown.map(({ value }) => value), [20]);
  });
  await t.step("the metrics count every call, and MCP's only those of the client", () => {
    const names = [
      "toolcrib.calls",
      "toolcrib.call.duration",
      "mcp.server.operation.duration",
      "toolcrib.calls.active",
    ];
    assert.deepEqual(names.map((name) => otlp.total(name)), [25, 25, 24, 0]);
    const decided = (decision) => otlp.total("toolcrib.decisions", { "toolcrib.decision": decision });
    assert.deepEqual([decided("APPROVE"), decided("DENY")], [4, 1]);
    assert.equal(otlp.total("toolcrib.stage.duration", { "toolcrib.stage": "commit" }), 1);
  });
  await t.step("the log records are the audit log's lines, even for a call that is not sampled", () => {
    assert.deepEqual(otlp.logs().map(({ body }) => body.stringValue), linesOfLog(s));
    const recordOf = (tool) => otlp.logs().find(({ attributes }) => attributes["gen_ai.tool.name"] === tool);
    assert.equal(recordOf("write_file").spanId, named(otlp, "tools/call write_file").spanId);
    assert.deepEqual([recordOf("write_file").severityText, recordOf("run_shell").severityText], ["INFO", "WARN"]);
    assert.equal(recordOf("get_time").traceId, OTHER_TRACE);
    assert.deepEqual(otlp.spans().filter(({ traceId }) => traceId === OTHER_TRACE), []);
  });
});

Deno.test("over HTTP the header gives the parent unless the message has one, and waiting calls are counted", async () => {
  await using otlp = collector();
  await using s = scratch({ "a.txt": "one two" });
  const token = "the-token-of-the-ci-job";
  const args = policyOf(s, {
    preset: "cautious",
    features: { all: {} },
    tokens: { ci: { env: "CI_TOKEN", feature: "all" } },
  });
  const env = { ...otlp.env, OTEL_METRIC_EXPORT_INTERVAL: "200", CI_TOKEN: token };
  await using server = await httpMcp(s, { args, env });
  const post = async (name, args, meta = {}, bearer = token) => {
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      authorization: `Bearer ${bearer}`,
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": name,
      traceparent: traceparent(TRACE),
    };
    const params = { name, arguments: args, _meta: { ...envelope(), ...meta } };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    return await (await fetch(server.url, { method: "POST", headers, body })).text();
  };
  await post("get_time", {});
  await post("word_count", { path: "a.txt" }, { traceparent: traceparent(OTHER_TRACE) });
  await post("get_time", {}, {}, "a-token-that-nobody-issued");
  assert.match(await post("edit_file", { path: "a.txt", edits: [{ old: "one", new: "1" }] }), /APPROVAL_REQUIRED/);
  await eventually(() => otlp.total("toolcrib.approvals.parked") === 1);
  await eventually(() => otlp.total("toolcrib.processes", { "toolcrib.process.state": "idle" }) >= 2);

  {
    const onForm = async () => {
      await eventually(() => otlp.total("toolcrib.approvals.waiting") === 1);
      return accept({ decision: "yes" });
    };
    await using client = await connectMcp(s, { url: server.url, token, onForm });
    assert.equal(codeOf(await client.call("write_file", { path: "b.txt", content: "b" })), undefined);
  }
  await eventually(() => otlp.points("toolcrib.approvals.waiting")[0]?.value === 0);
  server.signal();
  await server.exited;

  const byHeader = named(otlp, "tools/call get_time");
  assert.deepEqual([byHeader.traceId, byHeader.parentSpanId, byHeader.links ?? []], [TRACE, PARENT, []]);
  const attributes = { "enduser.id": "ci", "network.transport": "tcp", "mcp.protocol.version": "2026-07-28" };
  assert.partialDeepStrictEqual(byHeader.attributes, attributes);
  const byMessage = named(otlp, "tools/call word_count");
  assert.deepEqual([byMessage.traceId, byMessage.links.map(({ traceId }) => traceId)], [OTHER_TRACE, [TRACE]]);
  assert.ok(namesBeneath(otlp, named(otlp, "tools/call write_file")).includes("approval"));
  // The failed sign-in is among them.
  assert.deepEqual(otlp.logs().map(({ body }) => body.stringValue).sort(), linesOfLog(s).sort());
  assert.equal(otlp.logs().length, 5);
  assert.doesNotMatch(JSON.stringify(otlp.posts), /the-token-of|nobody-issued/);
});

Deno.test("no secret reaches the collector, from the arguments, the result, an error or the command line", async () => {
  await using otlp = collector();
  await using s = scratch();
  const secrets = {
    granted: "granted-4f9a1c77e2",
    pin: "sensitive-93b1d0",
    password: "named-5c2e8d",
    shaped: `ghp_${"aB3".repeat(12)}`,
  };
  const tells = `(args) => { throw new Error("saw " + JSON.stringify(args) + " and " + Deno.env.get("GRANTED")); }`;
  s.tool("tell", toolSource({ sensitive: ["pin"], permissions: { env: ["GRANTED"] } }, tells));
  s.tool("give", toolSource({}, `() => "a-private-result"`));
  const policy = policyOf(s, { preset: "yolo", secrets: { tell: ["GRANTED"] } });
  const env = { ...otlp.env, GRANTED: secrets.granted, TRACEPARENT: traceparent(TRACE) };
  const args = { pin: secrets.pin, password: secrets.password, note: `harmless ${secrets.shaped}` };
  assert.match((await s.call("tell", args, policy, { env })).error, /saw .*harmless/);
  assert.equal((await s.call(secrets.shaped, args, policy, { env })).code, "UNKNOWN_TOOL");
  assert.equal((await s.call("give", {}, policy, { env })).data, "a-private-result");

  const { status, traceId, attributes } = named(otlp, "execute_tool tell");
  assert.deepEqual([traceId, attributes["error.type"]], [TRACE, "FAILED"]);
  assert.match(status.message, /saw .*harmless/);
  assert.match(otlp.logs()[0].body.stringValue, /"note":"harmless /);
  const all = JSON.stringify(otlp.posts);
  for (const secret of [...Object.values(secrets), "a-private-result"]) assert.ok(!all.includes(secret), secret);
});

/** It answers each call with its environment and the request's `_meta`. */
const SERVER_SOURCE = `
import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "0" } },
    "tools/list": { tools: [{ name: "look", inputSchema: { type: "object" } }] },
    "tools/call": { content: [], structuredContent: { env: Deno.env.toObject(), meta: params?._meta } },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "No such method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}`;

Deno.test("the collector's headers reach only the collector, and a mounted server gets the trace context", async () => {
  await using otlp = collector();
  await using s = scratch();
  const name = "OTEL_EXPORTER_OTLP_HEADERS";
  s.tool("peek", toolSource({ permissions: { env: [name] } }, `() => ({ env: Deno.env.toObject() })`));
  const server = {
    command: Deno.execPath(),
    args: ["run", "-A", "--no-config", s.write("../server.mjs", SERVER_SOURCE)],
  };
  const env = { ...otlp.env, [name]: "x-api-key=key-of-the-collector" };
  for (const opener of ["xdg-open", "open"]) {
    Deno.chmodSync(s.write(`../bin/${opener}`, `#!/bin/sh\nenv > '${s.root}/opened'\n`), 0o755);
  }
  env.PATH = `${s.root}/bin:${Deno.env.get("PATH")}`;
  await using mcp = await stdioServer(s, env, ...policyOf(s, { preset: "yolo", servers: { other: server } }));
  const [peeked, looked] = [await mcp.call("peek"), await mcp.call("other_look")];
  const printed = await mcp.call("run_shell", { command: "env" });
  await mcp.call("open_app_or_url", { target: s.write("a.txt", "") });
  const opened = await eventually(() => s.exists("../opened") && s.read("../opened"));
  await mcp.close();

  for (const result of [peeked, looked, printed, opened]) {
    assert.doesNotMatch(JSON.stringify(result), /OTEL_|key-of-the/);
  }
  assert.equal(codeOf(peeked), undefined, JSON.stringify(peeked));
  for (const result of [looked, printed, opened]) assert.match(JSON.stringify(result), /PATH/);
  assert.deepEqual([...new Set(otlp.posts.map(({ headers }) => headers["x-api-key"]))], ["key-of-the-collector"]);
  const { traceId, spanId } = named(otlp, "tools/call other_look");
  assert.match(looked.structuredContent.meta.traceparent, new RegExp(`^00-${traceId}-${spanId}-`));
});

Deno.test("calls go on while the collector hangs or refuses, and closing gives up on it", async () => {
  const released = Promise.withResolvers();
  let answer = () => new Response("", { status: 400 });
  await using otlp = collector(() => answer());
  using _release = { [Symbol.dispose]: () => released.resolve() };
  await using s = scratch();
  const quick = { OTEL_BSP_SCHEDULE_DELAY: "1", OTEL_METRICS_EXPORTER: "none", OTEL_LOGS_EXPORTER: "none" };
  await using mcp = await stdioServer(s, { ...otlp.env, ...quick, OTEL_EXPORTER_OTLP_TIMEOUT: "" });
  const works = async () => assert.equal(codeOf(await mcp.call("get_time")), undefined);
  await eventually(() => works().then(() => otlp.posts.length >= 3));

  answer = () => released.promise;
  const refused = otlp.posts.length;
  await eventually(() => works().then(() => otlp.posts.length > refused));
  for (let n = 0; n < 20; n++) await works();
  const { code, stderr } = await mcp.close();
  assert.equal(code, 0);
  assert.equal(stderr.match(/did not take toolcrib's traces: Bad Request/g)?.length, 1, stderr);
  assert.match(stderr, /Some telemetry is lost/);
});

Deno.test("only what the variables ask for is sent, and a setting that cannot be followed is named", async () => {
  await using s = scratch();
  const cases = (url) => [
    [{ OTEL_SDK_DISABLED: "TRUE" }, []],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: "", OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `${url}/mine` }, ["/mine"]],
    [{ OTEL_TRACES_SAMPLER: "traceidratio", OTEL_TRACES_SAMPLER_ARG: "0", OTEL_LOGS_EXPORTER: "none" }, [
      "/v1/metrics",
    ]],
    [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, [], /PROTOCOL is "grpc".*http\/protobuf/],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: "collector:4318" }, [], /ENDPOINT is not a URL/],
    [{ OTEL_TRACES_EXPORTER: "console" }, ["/v1/logs", "/v1/metrics"], /OTEL_TRACES_EXPORTER is "console"/],
  ];
  await using otlp = collector();
  for (const [env, paths, notice = /^$/] of cases(otlp.url)) {
    otlp.posts.length = 0;
    const { code, stderr } = await s.cli(["call", "get_time"], { env: { ...otlp.env, ...env } });
    assert.deepEqual([code, otlp.paths()], [0, paths], JSON.stringify(env));
    assert.match(stderr, notice);
  }
});

Deno.test("the default protocol is protobuf", () => sendsTelemetry(FROM_SOURCE()));
