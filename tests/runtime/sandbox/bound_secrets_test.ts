import assert from "node:assert/strict";
import { placeholderOf } from "../../../runtime/sandbox/secret_values.ts";
import { mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const NAME = "TOOLCRIB_TEST_BOUND";
const UNSET = "TOOLCRIB_TEST_NEVER_SET";
const VALUE = "tok_0a1b2c3d4e5f-real";
const PLACEHOLDER = placeholderOf(NAME);
Deno.env.set(NAME, VALUE);

/** It answers with one header, and keeps what it got. */
function echoing(header = "authorization") {
  const got = [];
  const mock = mockServer(({ headers }) => new Response(got[got.push(headers.get(header)) - 1]));
  return { ...mock, got };
}

const SEND = `async ({ url, token = Deno.env.get("${NAME}") }) => {
  const reply = await fetch(url, { headers: { authorization: token } });
  return { calls: ++calls, text: await reply.text() };
}`;

function sender(net, env = [NAME]) {
  return toolSource({ classification: "EXTERNAL", permissions: { net, env } }, SEND, "let calls = 0;");
}

Deno.test("a warm process keeps its secret, and another tool's placeholder is worth nothing", async () => {
  await using mock = echoing();
  await using s = scratch();
  const other = "TOOLCRIB_TEST_BOUND_OTHER";
  Deno.env.set(other, "another-value");
  s.tool("owner", sender([mock.host]));
  s.tool("other", sender([mock.host], [other]));
  const secrets = { owner: [{ env: NAME, hosts: [mock.host] }], other: [{ env: other, hosts: [mock.host] }] };
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", secrets } });
  for (const calls of [1, 2]) assert.deepEqual(await crib.ok("owner", { url: mock.url }), { calls, text: PLACEHOLDER });
  await crib.ok("other", { url: mock.url, token: PLACEHOLDER });
  assert.deepEqual(mock.got, [VALUE, VALUE, PLACEHOLDER]);
});

Deno.test("the proxy of a tool with a secret opens nothing that the tool was not granted", async () => {
  await using mock = echoing();
  await using closed = echoing();
  await using s = scratch();
  s.tool("named", sender([mock.host]));
  s.tool("anywhere", sender(["*"]));
  const secret = [{ env: NAME, hosts: [mock.host, closed.host] }];
  const policy = {
    preset: "yolo",
    network: { allowPrivate: [mock.host] },
    secrets: { named: secret, anywhere: secret },
  };
  await using crib = await runtimeIn(s, { policy });
  for (const tool of ["named", "anywhere"]) {
    await crib.fails("NOT_PERMITTED", tool, { url: closed.url });
    await crib.ok(tool, { url: mock.url });
  }
  assert.deepEqual([mock.got, closed.got], [[VALUE, VALUE], []]);
});

Deno.test("a prompt says which secret goes to which hosts, and a change of hosts asks again", async () => {
  await using mock = echoing();
  await using s = scratch();
  s.tool("send", sender([mock.host]));
  const promptsWith = async (...hosts) => {
    await using crib = await runtimeIn(s, { policy: { secrets: { send: [{ env: NAME, hosts }] } }, answer: "always" });
    await crib.ok("send", { url: mock.url });
    return crib.asked.map(({ text }) => text);
  };
  assert.match((await promptsWith(mock.host))[0], new RegExp(`have ${NAME} sent to ${mock.host}, without seeing it`));
  assert.deepEqual(await promptsWith(mock.host), []);
  assert.equal((await promptsWith(mock.host, "localhost:1")).length, 1);
});

Deno.test("a missing secret is named: at once if it has an entry, and after a failure if it is a bare name", async () => {
  await using s = scratch();
  const fields = { classification: "EXTERNAL", permissions: { env: [UNSET] } };
  const names = ["bound", "plain", "bare"];
  for (const name of names) s.tool(name, toolSource(fields, "({ fail }) => { if (fail) throw new Error('No.'); }"));
  s.tool("command.json", JSON.stringify({ kind: "shell", description: "For a test.", command: "false", env: [UNSET] }));
  const secrets = {
    bound: [{ env: UNSET, hosts: ["localhost"] }],
    plain: [{ env: UNSET, plain: true }],
    bare: [UNSET],
    command: [UNSET],
  };
  await using crib = await runtimeIn(s, { policy: { secrets }, answer: true });
  for (const name of ["bound", "plain"]) {
    assert.match(await crib.fails("NOT_PERMITTED", name, {}), new RegExp(`The secret ${UNSET} is not set`));
  }
  assert.equal(crib.asked.length, 0);
  await crib.ok("bare", {});
  assert.match(await crib.fails("FAILED", "bare", { fail: true }), new RegExp(`No\\. .*${UNSET}`));
  assert.match((await crib.call("command", {})).notice, new RegExp(UNSET));
});

Deno.test("a command gets a placeholder or a plain value from an entry, and nothing from a bare name", async () => {
  await using s = scratch();
  const printed = async (secret) => {
    await using crib = await runtimeIn(s, { policy: { preset: "yolo", secrets: { run_shell: [secret] } } });
    return (await crib.ok("run_shell", { command: `printf %s "$${NAME}"` })).stdout;
  };
  assert.equal(await printed(NAME), "");
  assert.equal(await printed({ env: NAME, hosts: ["localhost"] }), PLACEHOLDER);
  assert.equal(await printed({ env: NAME, plain: true }), "[redacted]");
});

Deno.test("an HTTP template sends a secret in the entry's header, and says why it cannot elsewhere", async () => {
  await using mock = echoing("x-key");
  await using s = scratch();
  const template = (fields) => JSON.stringify({ kind: "http", description: "For a test.", url: mock.url, ...fields });
  const headers = { "X-Key": `\${${NAME}}` };
  s.tool("right.json", template({ headers }));
  s.tool("no_header.json", template({ headers }));
  s.tool("in_url.json", template({ url: `${mock.url}/?key=\${${NAME}}` }));
  const secret = { env: NAME, hosts: [mock.host] };
  const secrets = { right: [{ ...secret, header: "x-KEY" }], no_header: [secret], in_url: [secret] };
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", secrets } });
  assert.equal((await crib.ok("right", {})).body, PLACEHOLDER);
  assert.match(await crib.fails("NOT_PERMITTED", "no_header", {}), /give it "header: X-Key"/);
  assert.match(await crib.fails("NOT_PERMITTED", "in_url", {}), /in its URL or body/);
  assert.deepEqual(mock.got, [VALUE]);
});
