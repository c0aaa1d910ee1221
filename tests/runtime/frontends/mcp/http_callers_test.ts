import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { connectMcp, httpMcp } from "../../../support/mcp_client.ts";
import { toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { initialize, limitedServer, rawCaller } from "./raw_http.ts";

const env = { ANN: "a".repeat(32), BOB: "b".repeat(32), EVE: "e".repeat(32) };
const POLICY = `features:
  team: { preset: yolo }
  blind: { classifications: { READ: DENY, WRITE: DENY, DESTRUCTIVE: DENY, EXTERNAL: DENY } }
tokens:
  ann: { env: ANN, feature: team }
  bob: { env: BOB, feature: team }
  eve: { env: EVE, feature: blind }
`;
const FILES = { ".obsidian/app.json": "{}", "Diary.md": "Dear diary" };
const serve = (s, ...args) => httpMcp(s, { args: ["--policy", s.write("../policy.yaml", POLICY), ...args], env });

Deno.test("the log says who called over HTTP, and who failed to sign in", async (t) => {
  await using s = scratch(FILES);
  const write = "(_, ctx) => ctx.call('write_file', { path: 'b.txt', content: 'b' })";
  s.tool("outer", toolSource({ classification: "WRITE", permissions: { call: ["write_file"] } }, write));
  await using server = await serve(s);
  const audit = async (...args) => JSON.parse((await s.cli(["audit", "--json", "--limit", "all", ...args])).stdout);
  {
    await using ann = await connectMcp(s, { url: server.url, token: env.ANN });
    await using bob = await connectMcp(s, { url: server.url, token: env.BOB });
    await using eve = await connectMcp(s, { url: server.url, token: env.EVE });
    await ann.call("run_shell", { command: `TOKEN=abc;echo ${"a".repeat(2500)}` });
    await bob.call("outer");
    await eve.call("get_time");
  }
  const wrong = env.BOB.slice(1);
  for (let n = 0; n < 100; n++) await initialize(server.url, { token: n === 1 ? undefined : wrong });
  server.signal();
  await server.exited;
  const records = await audit();

  await t.step("a record names the token and its feature, and keeps the command", () => {
    const { principal, feature, args } = records.find(({ tool }) => tool === "run_shell");
    assert.deepEqual([principal, feature, args.command], ["ann", "team", `TOKEN=[redacted];echo ${"a".repeat(2500)}`]);
    assert.equal(records.find(({ outcome }) => outcome === "DENIED").feature, "blind");
  });
  await t.step("the views show the caller, and audit filters by it", async () => {
    const who = /mcp-http as bob, through outer +write_file/;
    assert.match((await s.cli(["audit", "--principal", "bob"])).stdout, who);
    assert.match((await s.cli(["history"])).stdout, who);
    assert.deepEqual((await audit("--principal", "ann")).map(({ tool }) => tool), ["run_shell"]);
    assert.deepEqual((await audit("--through", "outer")).map(({ tool }) => tool), ["write_file"]);
  });
  await t.step("failed sign-ins are all counted, in few records and without the token", async () => {
    const failures = records.filter(({ tool }) => tool === "(sign-in)");
    assert.equal(failures.reduce((sum, { count }) => sum + count, 0), 100);
    assert.ok(failures.length < 20, `${failures.length} records`);
    assert.deepEqual([failures[0].outcome, failures[0].args], ["DENIED", { from: ["127.0.0.1"] }]);
    const log = globSync(`${s.home}/**/audit/*.jsonl`).map((file) => Deno.readTextFileSync(file)).join("");
    assert.ok(!log.includes(wrong.slice(0, 8)));
    assert.equal((await s.cli(["audit", "verify"])).code, 0);
  });
});

Deno.test("a token sees nothing that its feature denies, and nothing of what another did", async (t) => {
  await using s = scratch(FILES);
  await using server = await serve(s);
  await using ann = await connectMcp(s, { url: server.url, token: env.ANN });
  await using bob = await connectMcp(s, { url: server.url, token: env.BOB });
  await using eve = await connectMcp(s, { url: server.url, token: env.EVE });

  await t.step("resources and completions", async () => {
    const { uriTemplate } = (await ann.client.listResourceTemplates()).resourceTemplates[0];
    const suggested = async ({ client }, name) =>
      (await client.complete({ ref: { type: "ref/resource", uri: uriTemplate }, argument: { name, value: "" } }))
        .completion.values;
    const [vault] = await suggested(ann, "vault");
    const uri = `obsidian-vault://${vault}/Diary.md`;
    assert.deepEqual(await suggested(ann, "path"), ["Diary.md"]);
    assert.equal((await ann.client.readResource({ uri })).contents[0].text, "Dear diary");
    assert.deepEqual([await suggested(eve, "vault"), await suggested(eve, "path")], [[], []]);
    assert.deepEqual((await eve.client.listResources()).resources, []);
    await assert.rejects(eve.client.readResource({ uri }), /DENIED/);
  });
  await t.step("changes", async () => {
    await ann.call("write_file", { path: "plan.txt", content: "a" });
    for (const args of [{}, { id: 1 }]) {
      assert.match((await bob.call("undo_change", args)).content[0].text, /^NOT_FOUND(?!.*plan)/);
    }
    assert.match((await ann.call("undo_change")).content[0].text, /plan\.txt/);
  });
  await t.step("skills", async () => {
    const changes = ({ notifications }) => notifications.filter(({ method }) => method.endsWith("list_changed")).length;
    const [{ name, arguments: names }] = (await ann.client.listPrompts()).prompts;
    const before = [changes(ann), changes(bob)];
    await ann.client.getPrompt({ name, arguments: Object.fromEntries(names.map(({ name }) => [name, "a"])) });
    await ann.notified(() => changes(ann) > before[0]);
    await bob.call("get_time");
    assert.equal(changes(bob), before[1]);
  });
  await t.step("a search in compact mode", async () => {
    await using compact = await serve(s, "--compact");
    const found = async (token) => {
      await using client = await connectMcp(s, { url: compact.url, token });
      return (await client.call("search_tools")).structuredContent.total;
    };
    assert.ok(await found(env.ANN) > 0);
    assert.equal(await found(env.EVE), 0);
  });
});

Deno.test("one token's open requests leave another all of its room for bodies", async () => {
  await using s = scratch();
  s.tool("hang", toolSource({}, "() => new Promise((resolve) => setTimeout(resolve, 25_000))"));
  s.tool("quick", toolSource({}));
  Object.assign(s.env, env, { TOOLCRIB_POLICY: s.write("../policy.yaml", POLICY) });
  await using server = await limitedServer(s, { httpBodiesBytes: 100_000 });
  const [ann, bob] = await Promise.all([env.ANN, env.BOB].map((token) => rawCaller(server.url, "2026", { token })));
  const large = { arguments: { text: "a".repeat(60_000) } };
  // Only one of these fits, so the first to end has been refused.
  const calls = [ann("hang", large), ann("hang", large)];
  assert.equal((await Promise.race(calls)).status, 503);
  assert.equal((await bob("quick", large)).status, 200);
  calls.forEach((call) => call.hangUp());
});
