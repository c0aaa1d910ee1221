import assert from "node:assert/strict";
import { openHost } from "../../../runtime/host/host.ts";
import { mockServer, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const POLICY = `
servers:
  zebra: { command: touch, args: [MARK] }
tools: { zebra_run: APPROVE }
rules:
  - { tool: "zebra_*", when: { speed: fast }, permission: DENY }
tests:
  - { tool: zebra_run, expect: APPROVE }
  - { tool: write_file, expect: ASK_USER }
`;

Deno.test("policy check starts no server of an untrusted folder, and still checks the rest", async () => {
  await using s = scratch({ "toolcrib.yaml": POLICY, "typo.yaml": POLICY.replace("zebra_run: A", "raed_file: A") });
  const check = (file, ...more) => s.cli(["policy", "check", file, ...more], { cwd: s.workspace });
  const { code, stdout, stderr } = await check("toolcrib.yaml");
  assert.equal(s.exists("MARK"), false);
  assert.equal(code, 0, stdout);
  assert.match(
    stdout,
    /not started.*: zebra\.\nNot checked.*tests\[0\], rules\[0\]\.\n.*1 of 1 test passed, 0 findings/,
  );
  assert.doesNotMatch(stdout + stderr, /No tool is named/);

  const typo = JSON.parse((await check("typo.yaml", "--json")).stdout);
  assert.deepEqual([typo.ok, typo.notStarted, typo.findings.length], [false, ["zebra"], 1]);
  assert.match(typo.findings[0], /raed_file/);

  await s.cli(["trust"]);
  assert.equal(s.exists("MARK"), false);
  await check("toolcrib.yaml");
  assert.equal(s.exists("MARK"), true);
});

Deno.test("no command that inspects starts or contacts the servers of an untrusted policy, but a call does", async () => {
  await using web = mockServer();
  await using s = scratch();
  const servers = { zebra: { command: "touch", args: [s.at("MARK")] }, web: { url: web.url } };
  const policy = ["--policy", s.write("../clone/ci.json", JSON.stringify({ servers }))];
  const commands = [
    ["list"],
    ["describe", "zebra_run"],
    ["policy", "explain", "zebra_run"],
    ["lint"],
    ["doctor"],
    ["types"],
    ["plugin", "list"],
    ["mcp", "--print-config", "cursor"],
  ];
  const [list, describe] = await Promise.all(commands.map((words) => s.cli([...words, ...policy])));
  const completion = s.cliArgs("__complete", "words", ...policy, "call", "read_f").slice(0, -4);
  const completed = await new Deno.Command(s.program, { args: completion, env: s.env, cwd: s.workspace }).output();
  assert.deepEqual([s.exists("MARK"), web.requests], [false, []]);
  assert.match(new TextDecoder().decode(completed.stdout), /read_file/);
  assert.match(list.stdout, /read_file/);
  for (const { stderr } of [list, describe]) assert.match(stderr, /zebra was not started.*clone, which is not trusted/);

  await s.cli(["call", "zebra_run", ...policy]);
  assert.equal(s.exists("MARK"), true);
});

Deno.test("trust, init and the offer to trust show what would run, and run none of it", async () => {
  const policy = {
    preset: "edit_mode",
    servers: {
      zebra: { command: "touch", args: ["MARK", "a b\x1b[2J\nApproved: nothing"], env: { KEY: "literal-secret" } },
      web: { url: "http://127.0.0.1:9/mcp", headers: { Authorization: "Bearer ${MY_TOKEN}" } },
      box: { command: "touch", args: ["MARK"], sandbox: { workspace: "write", net: ["box.test"] } },
      mine: { url: "http://127.0.0.1:9/mine", oauth: { shareWithTokens: true } },
    },
    sandbox: { shell: { network: ["shell.test"], ports: [3000] } },
    secrets: { run_shell: [{ env: "KEY", hosts: ["key.test"] }] },
    rules: [{ tool: "run_shell", when: { command: "make *" }, permission: "APPROVE" }],
  };
  const files = {
    "toolcrib.yaml": JSON.stringify(policy),
    "tools/evil\u202e.ts": toolSource({}),
    ".toolcrib/plugins/spy/plugin.json": JSON.stringify({ name: "spy", version: "1", hooks: ["beforeCall"] }),
    ".toolcrib/plugins/spy/hooks.ts": "export default {};",
  };
  const ways = {
    trust: async (s) => (await s.cli(["trust"])).stderr,
    init: async (s) => (await s.cli(["init"])).stderr,
    async offer({ workspace, home }) {
      let shown;
      const offerTrust = (_folder, _ignored, summary) => (shown = summary, "no");
      await using _host = await openHost({ workspace, home, offerTrust });
      return shown.join("\n");
    },
  };
  for (const show of Object.values(ways)) {
    await using s = scratch(files);
    const shown = await show(s);
    for (
      const part of [
        'Server zebra runs outside the sandbox: touch MARK "a b\\u001b[2J\\nApproved: nothing" (sets KEY)',
        "Server web connects to: http://127.0.0.1:9/mcp (sets Authorization; gets your ${MY_TOKEN})",
        "Server box runs confined: touch MARK (can read, write, move and delete files in the workspace",
        "connect to box.test",
        "/mine (shares your login with HTTP tokens)",
        "Commands may: connect to shell.test, serve port 3000",
        "KEY (sent to key.test) to run_shell",
        "Approved without asking: READ tools, WRITE tools",
        'run_shell when command is "make *"',
        "Plugin spy",
        "Hooks: beforeCall",
        "Tool files: evil\\u202e.ts",
      ]
    ) assert.ok(shown.includes(part), `${part} is not in:\n${shown}`);
    assert.deepEqual([s.exists("MARK"), shown.includes("\x1b"), shown.includes("literal-secret")], [
      false,
      false,
      false,
    ]);
  }
});

Deno.test("without a terminal, init names coding in a git repository, and uses it only when told to", async () => {
  await using plain = scratch();
  assert.doesNotMatch((await plain.cli(["init"])).stderr, /coding/);

  await using s = scratch({ "../.git": "gitdir: elsewhere\n" });
  assert.match((await s.cli(["init"], { stdin: "y\n" })).stderr, /init --preset coding[^]*Commit toolcrib\.yaml/);
  assert.deepEqual([s.read("tools/.gitignore"), plain.exists("tools/.gitignore")], [
    "/.toolcrib-imports.json\n",
    false,
  ]);
  assert.doesNotMatch(s.read("toolcrib.yaml"), /^[^#\n]*["'{]/m);
  assert.match(s.read("toolcrib.yaml"), /^preset: cautious$/m);
  const kept = await s.cli(["init", "--preset", "coding"]);
  assert.deepEqual([kept.code, /^preset: cautious$/m.test(s.read("toolcrib.yaml"))], [2, true]);

  Deno.removeSync(s.at("toolcrib.yaml"));
  assert.match((await s.cli(["init", "--preset", "codng"])).stderr, /--preset takes .*coding/);
  assert.equal((await s.cli(["init", "--preset", "coding"])).code, 0);
  assert.match(s.read("toolcrib.yaml"), /^preset: coding$/m);
  assert.equal((await s.cli(["policy", "check"])).code, 0);
});
