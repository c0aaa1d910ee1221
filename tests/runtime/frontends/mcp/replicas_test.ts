// Each request is sent to a chosen replica. tests/integration/team/ has the same behind nginx.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { accept, codeOf, envelope } from "../../../support/mcp_client.ts";
import { startReplica, startReplicas } from "../../../support/replicas.ts";
import { eventually, toolSource } from "../../../support/runtime.ts";
import { CHECKOUT, scratch } from "../../../support/scratch.ts";
import { initialize, rawCaller, send } from "./raw_http.ts";

const env = { ANN: "a".repeat(32), BOB: "b".repeat(32) };
const POLICY = `features:
  team: { preset: yolo, overrides: { guarded: ASK_USER } }
tokens:
  ann: { env: ANN, feature: team }
  bob: { env: BOB, feature: team }
`;
const FORMS = { elicitation: {} };
const WITH_NFS_LOCKS = () => [
  ...[Deno.execPath(), "run", "-A", "--preload", join(CHECKOUT, "tests/support/nfs_locks.ts")],
  join(CHECKOUT, "cli.ts"),
];
/** It makes `NAME.began` at once, and ends when there is a file `NAME.go`. */
const HELD = `async ({ name }, { workspace }) => {
  Deno.writeTextFileSync(workspace + "/" + name + ".began", "");
  while (!await Deno.stat(workspace + "/" + name + ".go").catch(() => false)) await new Promise((go) => setTimeout(go, 20));
  return "done";
}`;

function team() {
  const s = scratch({}, { start: WITH_NFS_LOCKS });
  s.tool("guarded", toolSource({}, "() => 'ran'"));
  s.tool("held", toolSource({ classification: "DESTRUCTIVE", limits: { timeoutMs: 600_000 } }, HELD));
  for (const plugin of ["a", "b", "c"].map((name) => `../home-${name}/plugins/guide`)) {
    s.write(`${plugin}/plugin.json`, JSON.stringify({ name: "guide", version: "1.0.0" }));
    s.write(`${plugin}/skills/guide/skill.yaml`, "instructions: Go on.");
    s.write(`${plugin}/skills/guide/tools/guided.ts`, toolSource({}));
  }
  return Object.assign(s, {
    options: { args: ["--policy", s.write("../policy.yaml", POLICY)], env },
    audit: async (...args) => JSON.parse((await s.cli(["audit", "--json", "--limit", "all", ...args])).stdout),
  });
}

/** The last message of the response to a 2026 call. */
async function call({ url }, name, args = {}, { token = env.ANN, ...params } = {}) {
  const caller = await rawCaller(url, "2026", { token, capabilities: FORMS });
  return (await caller(name, { arguments: args, ...params })).last;
}

function answer(replica, { result: { requestState } }, decision = "yes", token = env.ANN) {
  return call(replica, "guarded", {}, { token, requestState, inputResponses: { form: accept({ decision }) } });
}

async function sessionOn({ url }) {
  return (await initialize(url, { token: env.ANN })).headers["mcp-session-id"];
}

function inSession({ url }, session, message, options = {}) {
  return send(url, message, { token: env.ANN, headers: { "mcp-session-id": session }, ...options });
}

function hold(replica, session, name) {
  return inSession(replica, session, { method: "tools/call", params: { name: "held", arguments: { name } } });
}

const textOf = ({ result }) => result.content[0].text;

Deno.test("replicas serve each other's callers", async (t) => {
  await using s = team();
  await using replicas = await startReplicas(s, ["a", "b"], () => s.options);
  const [a, b] = replicas;

  await t.step("the answer to a form works on another replica, once, and only for its caller", async () => {
    const form = await call(a, "guarded");
    assert.equal(form.result.resultType, "input_required");
    assert.match((await answer(b, form, "yes", env.BOB)).error.message, /unknown, already used or expired/);
    const replies = await Promise.all([b, a, b].map((replica) => answer(replica, form)));
    assert.deepEqual(replies.filter(({ result }) => result).map(textOf), ["ran"]);
    assert.deepEqual(replies.flatMap(({ error }) => error?.data.reason ?? []), Array(2).fill("invalid_request_state"));
    assert.deepEqual((await s.audit("--tool", "guarded")).map(({ replica }) => replica), ["a"]);
    assert.equal(codeOf((await answer(a, await call(b, "guarded"), "no")).result), "DECLINED");
  });

  await t.step("a 2026 caller's yes for the session holds on each, and for no other caller", async () => {
    const asBob = { token: env.BOB };
    assert.equal(textOf(await answer(b, await call(a, "guarded", {}, asBob), "session", env.BOB)), "ran");
    assert.equal(textOf(await call(b, "guarded", {}, asBob)), "ran");
    assert.equal((await call(b, "guarded")).result.resultType, "input_required");
  });

  await t.step("a 2025 session is reached through another replica, by its own token alone", async () => {
    const session = await sessionOn(a);
    assert.equal((await inSession(b, session, { method: "ping" })).status, 200);
    assert.equal((await inSession(b, session, { method: "ping" }, { token: env.BOB })).status, 404);
    assert.equal((await inSession(b, session, undefined, { method: "DELETE" })).status, 200);
    assert.equal((await inSession(a, session, { method: "ping" })).status, 404);
  });

  await t.step("hanging up on a relayed call cancels it", async () => {
    const held = hold(b, await sessionOn(a), "left");
    await eventually(() => s.exists("left.began"));
    held.hangUp();
    await eventually(async () => (await s.audit("--tool", "held", "--replica", "a"))[0].outcome === "CANCELLED");
  });

  await t.step("a job is listed, read and stopped through another replica, by its own token alone", async () => {
    const data = async (...args) => (await call(...args)).result.structuredContent;
    const { job } = await data(a, "run_shell", { command: "echo hello; sleep 600", background: true });
    assert.deepEqual((await data(b, "shell_job", { action: "list" })).jobs.map(({ job }) => job), [job]);
    await eventually(async () => (await data(b, "shell_job", { action: "output", job })).output === "hello\n");
    const asBob = await call(b, "shell_job", { action: "stop", job }, { token: env.BOB });
    assert.equal(codeOf(asBob.result), "NOT_FOUND");
    assert.equal((await data(b, "shell_job", { action: "stop", job })).state, "stopped");
  });

  await t.step("only a replica may ask at /replica, and a request for another replica is not served", async () => {
    const { secret } = JSON.parse(Deno.readTextFileSync(entryOf(s, a)));
    const headers = { "toolcrib-relayed-to": (await sessionOn(a)).split(".")[0] };
    const ask = (token) => send(a.url.replace("/mcp", "/replica"), { kind: "listSkills" }, { token, headers });
    assert.deepEqual([(await ask(secret)).status, (await ask(env.ANN)).status], [200, 404]);
    const astray = await initialize(b.url, { token: env.ANN, headers });
    assert.deepEqual([astray.status, /--advertise/.test(astray.last.error.message)], [503, true]);
  });

  await t.step("a skill that a 2026 caller activates is active on each, also on one that starts later", async () => {
    const request = async ({ url }, method, params = {}, token = env.ANN) => {
      const headers = {
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": method,
        ...params.name && { "mcp-name": params.name },
      };
      return (await send(url, { method, params: { ...params, _meta: envelope() } }, { token, headers })).last.result;
    };
    const offers = async (replica, token) =>
      (await request(replica, "tools/list", {}, token)).tools.some(({ name }) => name === "guided");
    assert.equal(await offers(b), false);
    await request(a, "prompts/get", { name: "guide" });
    assert.deepEqual([await offers(b), await offers(b, env.BOB)], [true, false]);
    replicas.push(await startReplica(s, "c", s.options));
    await eventually(() => offers(replicas[2]));
  });

  await t.step("a replica that is stopping finishes its calls, and hands new ones on", async () => {
    const c = replicas[2];
    const held = hold(b, await sessionOn(c), "last");
    await eventually(() => s.exists("last.began"));
    c.signal();
    await c.says(/Finishing the calls/);
    const session = await sessionOn(c);
    s.write("last.go", "");
    assert.equal(textOf((await held).last), "done");
    assert.equal((await c.exited).code, 0);
    assert.equal((await inSession(a, session, { method: "ping" })).status, 200);
  });

  await t.step(
    "when a replica is killed, what lived in it gets a clear error, and its call is in the log",
    async () => {
      const [session, form] = [await sessionOn(a), await call(a, "guarded")];
      const started = await call(a, "run_shell", { command: "echo half > half.txt; sleep 600", background: true });
      await eventually(() => s.exists("half.txt"));
      const held = hold(b, session, "lost");
      await eventually(() => s.exists("lost.began"));
      await a.kill();
      assert.match((await held).last.error.message, /replica a was lost.*may or may not have been carried out/);
      assert.equal((await inSession(b, session, { method: "ping" })).status, 404);
      assert.match((await answer(b, form)).error.message, /server that has stopped\. Call the tool again without one/);
      assert.equal(textOf(await answer(b, await call(b, "guarded"))), "ran");
      const { job } = started.result.structuredContent;
      assert.match(textOf(await call(b, "shell_job", { action: "output", job })), /NOT_FOUND.*ends with the server/);
      await b.says(/A command in \S+ was interrupted.*toolcrib undo/);
      const interrupted = await s.audit("--outcome", "interrupted", "--tool", "held");
      assert.deepEqual(interrupted.map(({ replica, args }) => [replica, args.name]), [["a", "lost"]]);
      assert.equal((await s.cli(["audit", "verify"])).code, 0);
    },
  );

  await t.step("every lock would work on NFS", async () => {
    b.signal();
    for (const { exited } of replicas) assert.doesNotMatch((await exited).stderr, /NFS would refuse/);
    assert.equal((await s.cli(["audit"])).stderr, "");
  });
});

function entryOf(s, { name }) {
  const files = globSync(`${s.home}/state/replicas/*.json`);
  return files.find((file) => JSON.parse(Deno.readTextFileSync(file)).name === name);
}

Deno.test("a server passes nothing to one with another policy, and says when a replica is out of reach", async () => {
  await using s = team();
  // The near end of a connection holds a port on which nothing listens.
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  using closed = await Deno.connect(listener.addr);
  const advertised = { ...s.options, args: [...s.options.args, "--advertise", `127.0.0.1:${closed.localAddr.port}`] };
  const options = { a: s.options, b: { args: ["--policy", "yolo"] }, c: advertised };
  await using servers = await startReplicas(s, ["a", "b", "c"], (name) => options[name]);
  const [a, lax, hidden] = servers;
  const foreign = await inSession(a, await sessionOn(lax), { method: "ping" });
  assert.deepEqual([foreign.status, /other options/.test(foreign.last.error.message)], [404, true]);
  assert.equal((await inSession(hidden, await sessionOn(a), { method: "ping" })).status, 200);

  const unreachable = await inSession(a, await sessionOn(hidden), { method: "ping" });
  assert.deepEqual([unreachable.status, unreachable.last.error.message], [
    503,
    "The replica c cannot be reached. Nothing was run. Try again shortly.",
  ]);
  await a.says(/start it with --advertise/);
});
