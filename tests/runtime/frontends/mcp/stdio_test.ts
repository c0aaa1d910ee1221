import assert from "node:assert/strict";
import { LIMITS } from "../../../../runtime/core/limits.ts";
import { codeOf, rawMcp } from "../../../support/mcp_client.ts";
import { eventually } from "../../../support/runtime.ts";
import { run, scratch } from "../../../support/scratch.ts";

const READ = { name: "read_file", arguments: { path: "a.txt" } };

const NOISY = `export default {
  description: "For a test.",
  classification: "READ",
  inputSchema: { type: "object", properties: { hang: { type: "boolean" } } },
  async execute({ hang }, ctx) {
    console.log('{"jsonrpc":"2.0","id":"fake","result":{}}');
    Deno.stdout.writeSync(new TextEncoder().encode("not JSON\\n"));
    for (const progress of [1, 1, 0, 2]) ctx.progress(progress);
    ctx.signal.onabort = () => [ctx.progress(3), ctx.log("too late")];
    if (hang) await new Promise(() => setInterval(() => {}, 1000));
    return "done";
  },
};`;

Deno.test("a server on raw lines", async (t) => {
  await using s = scratch({ "a.txt": "hello" });
  s.tool("noisy", NOISY);
  await using server = rawMcp(s);
  const { result: greeting } = await server.initialize({}, "2025-03-26");
  const refusalOf = async (line) => {
    const from = server.messages.length;
    server.write(`${line}\n`);
    assert.deepEqual((await server.request("ping")).result, {});
    const refusals = server.messages.slice(from).filter((message) => message.error);
    return refusals.map(({ id, error }) => [id, error.code]);
  };

  await t.step("speaks an older revision to a client that asks for it", () => {
    assert.deepEqual([greeting.protocolVersion, greeting.serverInfo.name], ["2025-03-26", "toolcrib"]);
  });

  await t.step("refuses a malformed line and stays up", async () => {
    assert.deepEqual(await refusalOf("{not json"), [[null, -32700]]);
    assert.deepEqual(await refusalOf("null"), [[null, -32600]]);
    assert.deepEqual(await refusalOf("[]"), [[null, -32600]]);
    assert.deepEqual(await refusalOf('{"id":7,"method":"ping"}'), [[7, -32600]]);
    assert.deepEqual(await refusalOf(" \r"), []);
    assert.equal((await server.request("no/such")).error.code, -32601);
    assert.equal((await server.request("tools/call", { name: 5 })).error.code, -32602);
  });

  await t.step("refuses an oversized message under its own id, wherever that stands", async () => {
    const params = `"params":{"arguments":{"id":1,"text":"${"x".repeat(LIMITS.argumentBytes + 2 ** 21)}","id":2}}`;
    assert.deepEqual(await refusalOf(`{"jsonrpc":"2.0","id":"a","method":"tools/call",${params}}`), [["a", -32600]]);
    assert.deepEqual(await refusalOf(`{"method":"tools/call",${params},"jsonrpc":"2.0","id":9}`), [[9, -32600]]);
  });

  await t.step("takes null for no arguments", async () => {
    const { result } = await server.request("tools/call", { name: "get_time", arguments: null });
    assert.equal(codeOf(result), undefined);
  });

  await t.step("answers APPROVAL_REQUIRED to a client without elicitation", async () => {
    const write = { name: "write_file", arguments: { path: "b.txt", content: "x" } };
    assert.equal(codeOf((await server.request("tools/call", write)).result), "APPROVAL_REQUIRED");
    assert.equal(s.exists("b.txt"), false);
  });

  await t.step("keeps a tool's prints out of the protocol, and its progress increasing", async () => {
    const { result } = await server.request("tools/call", { name: "noisy", _meta: { progressToken: "p" } });
    assert.equal(result.content[0].text, "done");
    assert.ok(server.messages.every(({ jsonrpc, id }) => jsonrpc === "2.0" && id !== "fake"));
    const updates = server.messages.filter(({ params }) => params?.progressToken === "p");
    assert.deepEqual(updates.map(({ params }) => params.progress), [1, 2]);
  });

  await t.step("says no more of a call once it is cancelled", async () => {
    const params = { name: "noisy", arguments: { hang: true }, _meta: { progressToken: "gone" } };
    server.send({ id: "gone", method: "tools/call", params });
    await server.received(({ params }) => params?.progressToken === "gone" && params.progress === 2);
    server.send({ method: "notifications/cancelled", params: { requestId: "gone" } });
    await eventually(async () => (await s.cli(["audit", "--json"])).stdout.includes("CANCELLED"));
    await server.request("ping");
    const late = ({ id, params }) => id === "gone" || params?.progress === 3 || params?.data === "too late";
    assert.deepEqual(server.messages.filter(late), []);
  });

  await t.step("exits on SIGTERM in the middle of a call, with its input still open", async () => {
    const params = { name: "noisy", arguments: { hang: true }, _meta: { progressToken: "hang" } };
    server.send({ id: "hang", method: "tools/call", params });
    await server.received(({ params }) => params?.progressToken === "hang");
    Deno.kill(server.child.pid, "SIGTERM");
    assert.equal((await server.exited).code, 0);
  });
});

Deno.test("a script that pipes in requests and closes stdin gets every reply, in full", async () => {
  await using s = scratch({ "a.txt": `${"word ".repeat(15)}\n`.repeat(1000) });
  await using server = rawMcp(s);
  const greeted = server.initialize();
  for (let n = 0; n < 3; n++) server.send({ id: "reused", method: "tools/call", params: READ });
  server.child.stdin.end('{"jsonrpc":"2.0","id":"no line end","method":"ping"}');
  assert.equal((await server.exited).code, 0);
  await greeted;
  assert.deepEqual((await server.reply("no line end")).result, {});
  const reads = server.messages.filter(({ id }) => id === "reused");
  assert.deepEqual(reads.map(({ result }) => codeOf(result)), [undefined, undefined, undefined]);
});

Deno.test("stdin and stdout may be files", async () => {
  const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: READ };
  await using s = scratch({ "a.txt": "hello", "in.jsonl": JSON.stringify(request) + "\n" });
  const args = ["-c", '"$@" < in.jsonl > out.jsonl', "sh", Deno.execPath(), ...s.cliArgs("mcp")];
  assert.equal((await run("sh", args, { cwd: s.workspace, env: s.env })).code, 0);
  assert.match(JSON.parse(s.read("out.jsonl")).result.content[0].text, /hello/);
});

Deno.test("the server exits on SIGINT", async () => {
  await using s = scratch();
  await using server = rawMcp(s);
  await server.initialize();
  Deno.kill(server.child.pid, "SIGINT");
  assert.equal((await server.exited).code, 0);
});

Deno.test("bad configuration ends the server with status 2 and nothing on stdout", async () => {
  await using s = scratch();
  await using server = rawMcp(s, "--policy", "no_such_preset");
  const { code, stderr } = await server.exited;
  assert.deepEqual([code, server.messages], [2, []]);
  assert.match(stderr, /no_such_preset/);
});
