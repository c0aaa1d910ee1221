import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { Access } from "../../../../runtime/frontends/mcp/http/access.ts";
import { parseAddress } from "../../../../runtime/frontends/mcp/http/address.ts";
import { accept, codeOf, httpMcp } from "../../../support/mcp_client.ts";
import { toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { initialize, rawCaller } from "./raw_http.ts";

const env = { ANN: "a".repeat(32), BOB: "b".repeat(32), CI_TOKEN: "c".repeat(32) };
const POLICY = `features: { edit: { preset: edit_mode }, research: { preset: read_only } }
tools: { count: ASK_USER }
tokens:
  ann: { env: ANN, feature: edit }
  bob: { env: BOB, feature: edit }
  ci: { env: CI_TOKEN, feature: research }
`;

Deno.test("tokens keep callers apart", async (t) => {
  await using s = scratch();
  s.tool("count", toolSource({ annotations: { stateful: true } }, "() => ({ n: ++n })", "let n = 0;"));
  await using server = await httpMcp(s, { args: ["--policy", s.write("../policy.yaml", POLICY)], env });
  const { url } = server;
  const [ann, bob, ci] = await Promise.all(
    Object.values(env).map((token) => rawCaller(url, "2026", { token, capabilities: { elicitation: {} } })),
  );
  const yes = ({ last }) => ({
    requestState: last.result.requestState,
    inputResponses: { form: accept({ decision: "session" }) },
  });

  await t.step("every request needs one", async () => {
    for (const token of [undefined, "wrong", env.ANN + "a"]) {
      assert.equal((await initialize(url, { token })).status, 401);
    }
  });
  await t.step("a feature is a ceiling, and the audit log names the token", async () => {
    assert.equal(codeOf((await ci("write_file", { arguments: { path: "a", content: "" } })).last.result), "DENIED");
    const log = globSync(`${s.home}/**/audit/*.jsonl`).map((file) => Deno.readTextFileSync(file)).join("");
    assert.match(log, /"ci"/);
    assert.ok(!log.includes(env.CI_TOKEN));
  });
  await t.step("a session is its maker's", async () => {
    const call = await rawCaller(url, "2025", { token: env.ANN });
    assert.equal((await call("get_time", {}, { token: env.BOB })).status, 404);
    assert.equal((await call("get_time")).status, 200);
  });
  await t.step("so are a request state, a yes for the session and a process", async () => {
    const asked = await ann("count");
    assert.equal((await bob("count", yes(asked))).last.error.code, -32602);
    assert.equal((await ann("count", yes(asked))).last.result.structuredContent.n, 1);
    assert.equal((await ann("count")).last.result.structuredContent.n, 2);
    assert.equal((await bob("count", yes(await bob("count")))).last.result.structuredContent.n, 1);
  });
  await t.step("a broken policy, or one that has lost its tokens, lets nobody in", async () => {
    s.write("../policy.yaml", "tokens: [");
    assert.equal((await ann("get_time")).status, 503);
    s.write("../policy.yaml", "tools: {}");
    for (const token of [undefined, env.ANN]) assert.equal((await initialize(url, { token })).status, 401);
  });
});

Deno.test("unsound tokens are refused at start", async () => {
  await using s = scratch();
  const args = ["mcp", "--http", "0", "--policy", s.write("../policy.yaml", POLICY)];
  for (const [BOB, words] of [["", /not set/], ["short", /fewer than 16/], [env.ANN, /same value/]]) {
    const { code, stderr } = await s.cli(args, { env: { ...env, BOB } });
    assert.equal(code, 2);
    assert.match(stderr, words);
    assert.ok(!stderr.includes(env.ANN));
  }
});

Deno.test("only loopback may go without tokens", async () => {
  const open = (address) =>
    Access.open({ policy: () => Promise.resolve({ tokens: [] }), address: parseAddress(address) });
  for (const address of ["80", "localhost:80", "[::1]:80", "127.0.0.2:80"]) await open(address);
  for (const address of ["0.0.0.0:80", "0:80", "[::]:80", "127.example:80"]) {
    await assert.rejects(open(address), /needs tokens/);
  }
  for (const address of ["", "host", ":80", "::1:80", "70000", "http://a:80"]) {
    assert.throws(() => parseAddress(address), /HOST/);
  }
});
