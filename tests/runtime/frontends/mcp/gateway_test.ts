import assert from "node:assert/strict";
import { accept, connectMcp, GENERATIONS, httpMcp, rawMcp } from "../../../support/mcp_client.ts";
import { eventually, mockServer } from "../../../support/runtime.ts";
import { sample } from "../../../support/sample_server.ts";
import { scratch } from "../../../support/scratch.ts";

const mounted = (uri, server = "s") => `toolcrib-server://${server}/${uri}`;
const policyArgs = (s, policy) => ["--policy", s.write("../policy.json", JSON.stringify(policy))];
const textOf = (result) => result.content[0].text;
const named = (method) => (notification) => notification.method === `notifications/${method}`;
const ALL_NEWS = { resourcesListChanged: true, promptsListChanged: true };

/** The URIs that toolcrib has agreed to report on. */
async function subscribe({ client }, generation, uris) {
  if (generation === "2026") {
    const { honoredFilter } = await client.listen({ ...ALL_NEWS, resourceSubscriptions: uris });
    return honoredFilter.resourceSubscriptions ?? [];
  }
  const outcomes = await Promise.allSettled(uris.map((uri) => client.subscribeResource({ uri })));
  return uris.filter((_, at) => outcomes[at].status === "fulfilled");
}

async function resourcesOf({ client }) {
  return (await client.listResources()).resources.map(({ uri }) => uri);
}

// Each pair of generations, and each generation over each transport on both sides.
const ROUTES = [
  ["2025", "stdio", "2025", "stdio"],
  ["2025", "http", "2026", "stdio"],
  ["2026", "stdio", "2026", "http"],
  ["2026", "http", "2025", "http"],
];

for (const [generation, front, serverGeneration, back] of ROUTES) {
  Deno.test(`a ${generation} client over ${front} gets all of a ${serverGeneration} server over ${back}`, async () => {
    await using s = scratch();
    await using server = sample(serverGeneration, back);
    const args = policyArgs(s, { preset: "yolo", servers: { s: server.entry } });
    await using http = front === "http" ? await httpMcp(s, { args }) : undefined;
    const forms = [];
    const onForm = (form) => (forms.push(form), accept({ _decision: "yes", name: "Ann", other: "dropped" }));
    await using mcp = await connectMcp(s, { generation, args, url: http?.url, onForm });
    const { client } = mcp;

    const both = await mcp.call("s_both");
    assert.deepEqual(both.structuredContent, { n: 1 });
    assert.deepEqual(both.content.map(({ text }) => text), ['{"n":1}', "One, in words."]);
    assert.deepEqual(Object.keys(await mcp.tools()).filter((name) => name.startsWith("s-")), []);

    const a = mounted("note://open/a");
    await eventually(async () => (await resourcesOf(mcp)).includes(a));
    const link = (await mcp.call("s_link")).content.find(({ type }) => type === "resource_link");
    assert.deepEqual((await client.readResource({ uri: link.uri })).contents, [{ uri: a, text: "Note a." }]);
    await assert.rejects(client.readResource({ uri: mounted("note://none") }), /No such note/);
    const [{ uriTemplate: uri }] = (await client.listResourceTemplates()).resourceTemplates;
    const shelves = await client.complete({
      ref: { type: "ref/resource", uri },
      argument: { name: "shelf", value: "" },
    });
    assert.deepEqual(shelves.completion.values, ["open", "secret"]);
    assert.equal((await client.readResource({ uri: uri.replace("{shelf}", "secret") })).contents[0].text, "Note b.");

    assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === "s:greet"));
    assert.deepEqual((await client.getPrompt({ name: "s:greet", arguments: { who: "Ann" } })).messages, [
      { role: "user", content: { type: "text", text: "Greet Ann." } },
      { role: "assistant", content: { type: "resource", resource: { uri: a, text: "Note a." } } },
    ]);
    const ref = { type: "ref/prompt", name: "s:greet" };
    assert.deepEqual((await client.complete({ ref, argument: { name: "who", value: "A" } })).completion.values, [
      "Ann",
    ]);

    const answer = accept({ decision: "yes", name: "Ann" });
    assert.deepEqual(JSON.parse(textOf(await mcp.call("s_form"))), answer);
    assert.deepEqual(JSON.parse((await client.readResource({ uri: mounted("note://form") })).contents[0].text), answer);
    assert.match(forms[0].message, /^The server s has a form\..*\n\n> run_shell .*\n> Arguments:$/);
    assert.deepEqual(forms[0].requestedSchema.properties, {
      _decision: { type: "string", title: "s: Allow this call?", enum: ["yes", "no"] },
      name: { type: "string", title: "s: name" },
      age: { type: "integer", title: "s: age", minimum: 1, default: 7 },
    });

    assert.deepEqual(await subscribe(mcp, generation, [a, "obsidian-vault://"]), [a]);
    mcp.notifications.length = 0;
    await mcp.call("s_write", { uri: "note://open/a", text: "Changed." });
    assert.equal((await mcp.notified(named("resources/updated"))).params.uri, a);
    await mcp.call("s_write", { uri: "note://open/new", text: "New." });
    await mcp.notified(named("resources/list_changed"));
    assert.ok((await resourcesOf(mcp)).includes(mounted("note://open/new")));
    await mcp.call("s_add_prompt");
    await mcp.notified(named("prompts/list_changed"));

    const cancel = new AbortController();
    const onprogress = ({ message }) => message === "half" && cancel.abort();
    await assert.rejects(mcp.call("s_wait", {}, { signal: cancel.signal, onprogress }));
    await eventually(async () => textOf(await mcp.call("s_events")).includes("cancelled"));
  });
}

for (const generation of GENERATIONS) {
  Deno.test(`a ${generation} client's reads are judged, logged, redacted and cut like calls`, async () => {
    await using s = scratch();
    s.env.SAMPLE_KEY = "plain-looking-value";
    const { entry } = sample("2025", "stdio");
    const args = policyArgs(s, {
      preset: "yolo",
      servers: { s: { ...entry, env: { KEY: "${SAMPLE_KEY}" } }, t: entry },
      rules: [
        { tool: "s-resources", when: { uri: "note://secret/*" }, permission: "DENY" },
        { tool: "s-prompts", when: { name: "greet" }, permission: "ASK_USER" },
      ],
    });
    const decisions = ["no", "yes"];
    const onForm = () => accept({ decision: decisions.shift() });
    await using mcp = await connectMcp(s, { generation, args, onForm });
    const { client } = mcp;
    const read = async (uri, server) => (await client.readResource({ uri: mounted(uri, server) })).contents[0].text;

    assert.equal(await read("note://secret/b", "t"), "Note b.");
    await assert.rejects(read("note://secret/b"), /DENIED/);
    assert.equal(await read("note://key"), "The key is [redacted].");
    assert.match(await read("note://open/long"), /^x{90000,100000}\n\[cut: \d+ more characters\]$/);
    const secret = [mounted("note://secret/b"), mounted("note://secret/b", "t")];
    assert.deepEqual((await resourcesOf(mcp)).filter((uri) => uri.includes("secret")), [secret[1]]);
    assert.deepEqual(await subscribe(mcp, generation, secret), [secret[1]]);
    const ref = { type: "ref/resource", uri: mounted("note://{shelf}/b") };
    assert.deepEqual((await client.complete({ ref, argument: { name: "shelf", value: "" } })).completion.values, [
      "open",
    ]);

    const greet = { name: "s:greet", arguments: { who: "Ann" } };
    const typing = { ref: { type: "ref/prompt", name: greet.name }, argument: { name: "who", value: "A" } };
    assert.deepEqual((await client.complete(typing)).completion.values, []);
    await assert.rejects(client.getPrompt(greet), /DECLINED/);
    assert.equal((await client.getPrompt(greet)).messages.length, 2);

    const log = (await s.cli(["audit", "--json"])).stdout;
    const outcomes = log.match(/(?<="outcome": ?")\w+/g);
    assert.deepEqual([outcomes.slice(0, 2), outcomes.slice(-2)], [["success", "DENIED"], ["DECLINED", "success"]]);
    assert.match(log, /s-resources[^]*note:\/\/secret\/b/);
  });
}

Deno.test("a subscription outlives the server's process, and ends when the client or the policy ends it", async () => {
  await using s = scratch();
  const policy = { preset: "yolo", servers: { s: sample("2025", "stdio").entry } };
  await using mcp = await connectMcp(s, { args: policyArgs(s, policy) });
  const [a, b] = ["note://open/a", "note://secret/b"];
  const events = async () => textOf(await mcp.call("s_events"));
  await subscribe(mcp, "2025", [mounted(a), mounted(b)]);
  await mcp.call("s_die");
  await eventually(() => mcp.notifications.filter(named("resources/updated")).length === 2);
  assert.match(await events(), /subscribe note:\/\/open\/a/);

  policyArgs(s, { ...policy, rules: [{ tool: "s-resources", when: { uri: b }, permission: "DENY" }] });
  mcp.notifications.length = 0;
  for (const uri of [b, a]) await mcp.call("s_write", { uri, text: "Changed." });
  assert.equal((await mcp.notified(named("resources/updated"))).params.uri, mounted(a));
  await mcp.client.unsubscribeResource({ uri: mounted(a) });
  await eventually(async () => (await events()).includes(`unsubscribe ${a}`));
});

async function twoTokens(s, entry) {
  const tokens = { one: { env: "ONE", feature: "all" }, two: { env: "TWO", feature: "all" } };
  const env = { ONE: "1".repeat(20), TWO: "2".repeat(20) };
  const policy = { preset: "yolo", features: { all: { preset: "yolo" } }, tokens, servers: { s: entry } };
  const stack = new AsyncDisposableStack();
  const { url } = stack.use(await httpMcp(s, { args: policyArgs(s, policy), env }));
  const forms = [];
  const connect = async (token) => {
    const onForm = () => (forms.push(token), accept({ _decision: "no" }));
    return stack.use(await connectMcp(s, { url, token: env[token], onForm }));
  };
  const [one, two] = [await connect("ONE"), await connect("TWO")];
  return { one, two, forms, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

for (const shared of [false, true]) {
  Deno.test(`with shared: ${shared}, one token ${shared ? "sees" : "does not see"} what another has made`, async () => {
    await using s = scratch();
    await using clients = await twoTokens(s, { ...sample("2025", "stdio").entry, shared });
    await clients.one.call("s_write", { uri: "note://open/new", text: "New." });
    await clients.two.call("s_events");
    assert.ok((await resourcesOf(clients.one)).includes(mounted("note://open/new")));
    assert.equal((await resourcesOf(clients.two)).includes(mounted("note://open/new")), shared);
  });
}

for (const [generation, transport] of [["2025", "stdio"], ["2025", "http"], ["2026", "stdio"]]) {
  Deno.test(`the form of a shared ${generation} server over ${transport} reaches no other caller`, async () => {
    await using s = scratch();
    await using server = sample(generation, transport);
    await using clients = await twoTokens(s, { ...server.entry, shared: true });
    const { one, two, forms } = clients;
    const waiting = two.call("s_wait");
    await eventually(async () => textOf(await one.call("s_events")).includes("waiting"));
    const during = await one.call("s_form");
    // Only there does nothing tell whose form it is.
    if (generation === "2025" && transport === "stdio") {
      assert.deepEqual([forms, JSON.parse(textOf(during))], [[], { action: "cancel" }]);
      assert.match(during.content.at(-1).text, /other calls were open/);
    } else {
      assert.deepEqual(forms.splice(0), ["ONE"]);
    }
    await one.call("s_release");
    await waiting;
    assert.deepEqual([JSON.parse(textOf(await one.call("s_form"))), forms], [accept({ decision: "no" }), ["ONE"]]);
  });
}

Deno.test("a client from before resource links gets a link as text", async () => {
  await using s = scratch();
  await using mcp = rawMcp(s, ...policyArgs(s, { preset: "yolo", servers: { s: sample("2025", "stdio").entry } }));
  await mcp.initialize({}, "2025-03-26");
  const { result } = await mcp.request("tools/call", { name: "s_link" });
  assert.deepEqual(result.content.at(-1), { type: "text", text: mounted("note://open/a") });
});

Deno.test("a server with no tools and thousands of resources is listed in pages, and a late list is announced", async () => {
  await using s = scratch();
  const resources = Array.from({ length: 2500 }, (_, at) => ({ uri: `n:${at}`, name: String(at) }));
  const released = Promise.withResolvers();
  let listings = 0;
  await using mock = mockServer(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const reply = (fields) => Response.json({ jsonrpc: "2.0", id, ...fields });
    if (method === "initialize") {
      const serverInfo = { name: "many", version: "0" };
      return reply({
        result: { protocolVersion: params.protocolVersion, capabilities: { resources: {} }, serverInfo },
      });
    }
    if (method !== "resources/list") return reply({ error: { code: -32601, message: "No such method." } });
    listings++;
    await released.promise;
    return reply({ result: { resources } });
  });
  using _release = { [Symbol.dispose]: released.resolve };
  const policy = { preset: "yolo", servers: { s: { url: mock.url } } };
  await using mcp = await connectMcp(s, { args: policyArgs(s, policy) });
  assert.deepEqual(await resourcesOf(mcp), []);
  await eventually(() => listings === 1);
  mcp.notifications.length = 0;
  released.resolve();
  await mcp.notified(named("resources/list_changed"));

  const sizes = [];
  for (let page = {}; sizes.length === 0 || page.nextCursor; sizes.push(page.resources.length)) {
    page = await mcp.client.listResources({ cursor: page.nextCursor });
  }
  assert.deepEqual(sizes, [1000, 1000, 500]);
  assert.ok(listings <= 2, "only the first page asks the server");
  assert.deepEqual((await mcp.client.listResourceTemplates()).resourceTemplates, []);
  policyArgs(s, { ...policy, rules: [{ tool: "s_*", permission: "DENY" }] });
  assert.deepEqual(await resourcesOf(mcp), []);
});
