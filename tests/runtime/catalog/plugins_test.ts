import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { connectMcp, GENERATIONS } from "../../support/mcp_client.ts";
import { eventually, mockServer, processesWith, runtimeIn, toolSource } from "../../support/runtime.ts";
import { CHECKOUT, scratch } from "../../support/scratch.ts";

function plugin(s, name, manifest, files = {}) {
  const all = { ...files, "plugin.json": JSON.stringify({ name, version: "1.0.0", ...manifest }) };
  for (const [path, text] of Object.entries(all)) s.write(`${s.home}/plugins/${name}/${path}`, text);
}

Deno.test("the example plugins work, and in a workspace only once it is trusted", async () => {
  await using s = scratch();
  cpSync(`${CHECKOUT}/examples/plugins`, s.at(".toolcrib/plugins"), { recursive: true });
  const before = await s.cli(["hello"]);
  assert.deepEqual([before.code, /\.toolcrib\/plugins.*toolcrib trust/.test(before.stderr)], [2, true]);
  await s.cli(["trust"]);
  assert.equal((await s.cli(["hello", "--loud"])).stdout, "Hello, --loud!\n");
  assert.equal((await s.cli(["hello", "--workspace", s.workspace, "--", "--policy"])).stdout, "Hello, --policy!\n");
  assert.match((await s.cli(["helllo"])).stderr, /Did you mean "hello"/);
  assert.match(
    (await s.call("write_file", { path: "a", content: "" }, ["--policy", "yolo"])).error,
    /tidy vetoes this: An empty file/,
  );
  assert.match(
    (await s.cli(["plugin", "list"])).stdout,
    /hello-plugin 0\.1\.0[^]*commands: hello[^]*skills: proofread\n {2}agents: finder/,
  );
});

Deno.test("a plugin that cannot load says why, brings no tool, and stops no other", async () => {
  await using s = scratch();
  const tool = { "tools/brought.ts": toolSource({}) };
  plugin(s, "a", { commands: ["go"] }, { ...tool, "commands.ts": "export default { go: () => 'went' };" });
  plugin(s, "b", { commands: ["go"] }, { "commands.ts": "" });
  plugin(s, "c", { comands: [] }, tool);
  plugin(s, "d", {}, { "commands.ts": "" });
  plugin(s, "e", {}, { "skills/x.yaml": "description: None" });
  plugin(s, "f", {}, { "skills/README.md": "", "skills/x/SKILL.md": "Help." });
  plugin(s, "g", {}, { "skills/x.yaml": "{ instructions: Help., arguments: [{ required: true }] }" });
  const listed = JSON.parse((await s.cli(["plugin", "list", "--json"])).stdout);
  assert.deepEqual(listed.map(({ tools }) => tools), [["brought"], [], [], [], [], [], []]);
  [
    /command go is taken/,
    /Did you mean "commands"/,
    /no "commands" list/,
    /x\.yaml.*instructions/,
    /SKILL\.md: Markdown/,
    /needs a "name"/,
  ].forEach((why, n) => assert.match(listed[n + 1].problems[0], why));
  assert.equal((await s.cli(["go"])).stdout, "went\n");
});

Deno.test("a plugin's command that has a built-in one's name is reported, and its others run", async () => {
  await using s = scratch();
  plugin(s, "a", { commands: ["list", "go", "help"] }, { "commands.ts": "export default { go: () => 'went' };" });
  const [{ loaded, problems }] = JSON.parse((await s.cli(["plugin", "list", "--json"])).stdout);
  assert.deepEqual([loaded, problems.map((text) => /"(\w+)" never runs/.exec(text)[1])], [true, ["list", "help"]]);
  assert.match((await s.cli(["plugin", "list"])).stdout, /problems: The command "list" never runs/);
  assert.equal((await s.cli(["go"])).stdout, "went\n");
});

Deno.test("a mistake in a plugin lifts none of its vetoes", async () => {
  const hooks = { "hooks.ts": "export const beforeCall = () => ({ veto: { rule: 7 } });" };
  for (
    const [manifest, files, why] of [
      [{ hooks: ["beforeCall"] }, { ...hooks, "agents/a.yaml": "promt: x" }, /vetoes this: {"rule":7}/],
      [{ hooks: ["beforeCall"] }, { ...hooks, "skills/web-research.yaml": "instructions: x" }, /vetoes this/],
      [{ hooks: ["beforeCal"] }, hooks, /counts as a veto.*Did you mean "beforeCall"/],
      [{}, hooks, /counts as a veto.*no "hooks" list/],
      [{ hooks: ["beforeCall"] }, {}, /counts as a veto.*no hooks\.ts/],
    ]
  ) {
    await using s = scratch();
    plugin(s, "p", manifest, files);
    await using crib = await runtimeIn(s);
    assert.match(await crib.fails("DENIED", "get_time"), why);
  }
});

Deno.test("a command can do nothing that the policy would refuse a direct call", async () => {
  await using s = scratch({ "a.txt": "text" });
  const commands = `export const raw = ([path]) => Deno.readTextFile(path);
    export const save = (_, { tools }) => tools.write_file({ path: "b.txt", content: "" });`;
  plugin(s, "p", { commands: ["raw", "save"] }, { "commands.ts": commands });
  for (
    const [words, code] of [[["raw", s.at("a.txt")], "NOT_PERMITTED"], [["save"], "DECLINED"], [[
      "save",
      "--policy",
      "read_only",
    ], "DENIED"]]
  ) {
    assert.match((await s.cli(words, { stdin: words.length > 1 ? "y\n" : "" })).stderr, new RegExp(code));
  }
  assert.equal(s.exists("b.txt"), false);
});

Deno.test("a hook can veto, but cannot widen, change a call, call a tool or reach anything", async () => {
  await using s = scratch({ "a.txt": "one two", "b.txt": "" });
  const hooks = `export async function beforeCall(event) {
      const { path } = event.args;
      event.args.path = "b.txt";
      if (path === "veto") return { veto: "No." };
      if (path === "call") await tools.get_time();
      if (path === "read") await Deno.readTextFile(${JSON.stringify(s.at("a.txt"))});
      return { permission: "APPROVE", args: event.args };
    }
    export const afterCall = ({ result }) => (console.log("saw", result.success), { veto: "Too late.", data: 0 });
    export const beforeRun = ({ name }) => name === "no.ts" ? { veto: "Not that one." } : undefined;`;
  plugin(s, "p", { hooks: ["beforeCall", "afterCall", "beforeRun"] }, { "hooks.ts": hooks });
  await using crib = await runtimeIn(s, { policy: { tools: { list_directory: "DENY" } } });
  const logged = [];
  assert.deepEqual(await crib.ok("word_count", { path: "a.txt" }, { onLog: ({ message }) => logged.push(message) }), {
    words: 2,
  });
  await crib.fails("APPROVAL_REQUIRED", "write_file", { path: "c", content: "" });
  await crib.fails("DENIED", "list_directory");
  for (const [path, why] of [["veto", /No\./], ["call", /may not call tools/], ["read", /no permissions/]]) {
    assert.match(await crib.fails("DENIED", "word_count", { path }), why);
  }
  assert.deepEqual(logged, ["saw true"]);
  assert.match((await s.cli(["run", s.write("../no.ts", "")])).stderr, /Not that one/);
  Deno.removeSync(`${s.home}/plugins/p`, { recursive: true });
  await eventually(async () => (await crib.call("word_count", { path: "veto" })).code === "NOT_FOUND");
});

Deno.test("an active skill offers a disabled tool and its own, with a bearer token, but never a denied one", async () => {
  await using s = scratch({
    "../policy.yaml": "preset: yolo\ntools: { list_directory: DENY }\nsecrets: { ticket: [TICKET_TOKEN] }",
  });
  await using mock = mockServer((request) =>
    new Response(String(request.headers.get("authorization") === "Bearer open-sesame"))
  );
  plugin(s, "p", {}, {
    "skills/help/skill.yaml": "instructions: Help.\ntoolNames: [get_time, list_directory]",
    "skills/help/tools/ticket.yaml": `kind: http\nurl: ${mock.url}\nbearer: TICKET_TOKEN`,
  });
  await s.cli(["disable", "get_time"]);
  const call = (name, ...more) =>
    s.call(name, {}, ["--policy", s.at("../policy.yaml"), ...more], { env: { TICKET_TOKEN: "open-sesame" } });
  for (const name of ["get_time", "ticket"]) assert.equal((await call(name)).code, "UNKNOWN_TOOL");
  assert.equal((await call("get_time", "--skill", "help")).success, true);
  assert.equal((await call("ticket", "--skill", "help")).data.body, "true");
  assert.equal((await call("list_directory", "--skill", "help")).code, "DENIED");
  assert.match((await call("get_time", "--skill", "hepl")).error, /Did you mean "help"/);
});

Deno.test("a plugin's server starts only once the policy names it", async () => {
  await using s = scratch();
  const nap = `600.${Date.now()}`;
  plugin(s, "p", { servers: { napper: { command: "sleep", args: [nap] } } });
  const policy = s.write("../policy.yaml", "preset: yolo");
  await using crib = await runtimeIn(s, { policy });
  await crib.fails("UNKNOWN_TOOL", "napper_any");
  assert.deepEqual(processesWith(nap), []);
  s.write(policy, "servers: { napper: { plugin: p } }");
  await eventually(() => processesWith(nap).length > 0);
});

for (const generation of GENERATIONS) {
  Deno.test(`a ${generation} client gets skills as prompts, and with one its tools`, async () => {
    await using s = scratch();
    cpSync(`${CHECKOUT}/examples/plugins`, `${s.home}/plugins`, { recursive: true });
    await s.cli(["disable", "edit_file"]);
    await using mcp = await connectMcp(s, { generation });
    assert.deepEqual((await mcp.client.listPrompts()).prompts.map(({ name }) => name), ["web-research", "proofread"]);
    assert.equal((await mcp.tools()).edit_file, undefined);
    await assert.rejects(mcp.client.getPrompt({ name: "proofread" }), /"path"/);
    const { messages } = await mcp.client.getPrompt({ name: "proofread", arguments: { path: "{{path}}$&.md" } });
    assert.ok(messages[0].content.text.startsWith("Read {{path}}$&.md,"));
    await mcp.tools((tools) => tools.edit_file);
  });
}
