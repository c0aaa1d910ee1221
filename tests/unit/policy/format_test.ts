import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { ConfigError } from "../../../runtime/core/result.ts";
import { forTool } from "../../../runtime/policy/policy.ts";
import { seeded } from "../../support/random.ts";
import { load } from "./policy_files.ts";

const YAML = `$schema: ./policy.schema.json
version: 1
preset: edit_mode
tools: { run_shell: DENY }
features:
  research: { preset: read_only, overrides: { http_fetch: APPROVE } }
protect:
  - café/**
unprotect: [.env.example]
network: { allowPrivate: ["127.0.0.1:8080"], allowOnly: ["*.example.com"] }
secrets: { issues: [Api_Token] }
config:
  web_search: { baseUrl: "https://search.example/*a*/", depth: [1, null, true] }
sandbox: { requireKernelWall: true, shell: { network: true, read: [/opt] } }
limits: { timeoutMs: 5000, memoryMb: 64, outputBytes: 900, callsPerMinute: { web_search: 10 } }
store: { url: "\${VALKEY_URL}" }
webhook: { url: "https://chat.example/hook" }
`;

const SETTINGS = {
  protect: ["café/**"],
  unprotect: [".env.example"],
  network: { allowPrivate: ["127.0.0.1:8080"], allowOnly: ["*.example.com"] },
  secrets: { issues: ["Api_Token"] },
  config: { web_search: { baseUrl: "https://search.example/*a*/", depth: [1, null, true] } },
  sandbox: {
    requireKernelWall: true,
    shell: { network: true, ports: [], read: ["/opt"], write: [], program: "sh", env: {}, preview: false },
  },
  limits: { timeoutMs: 5000, memoryMb: 64, outputBytes: 900, callsPerMinute: { web_search: 10 } },
};

const SERVICES = { store: { variable: "VALKEY_URL" }, webhook: { url: "https://chat.example/hook" } };

const JSON_TEXT = JSON.stringify({ tools: { run_shell: "DENY" }, ...SETTINGS }, null, "\t");

const settingsOf = (policy) => Object.fromEntries(Object.keys(SETTINGS).map((key) => [key, policy[key]]));

const SAVED = {
  "as it is": (text) => text,
  "with a byte-order mark": (text) => `\ufeff${text}`,
  "with CRLF": (text) => text.replaceAll("\n", "\r\n"),
  "with CR": (text) => text.replaceAll("\n", "\r"),
  "as UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "as UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

for (const [how, save] of Object.entries(SAVED)) {
  Deno.test(`every setting and its line is read from YAML and JSON saved ${how}`, async () => {
    for (const [text, name, line] of [[YAML, "p.yaml", 4], [JSON_TEXT, "p.json", 3], [JSON_TEXT, "policy", 3]]) {
      const policy = await load(save(text), name);
      assert.deepEqual(settingsOf(policy), SETTINGS);
      if (text === YAML) assert.partialDeepStrictEqual(policy, SERVICES);
      assert.equal(policy.tools.run_shell.reason, `tools.run_shell is DENY (${name}:${line})`);
    }
  });
}

Deno.test("an empty file or section says nothing", async () => {
  const sections = "tools:\nfeatures: []\nprotect:\nnetwork:\nsecrets:\nconfig: {}\nsandbox:\n  shell:\nlimits: ~\n";
  for (const text of ["", "# nothing\n", "---\n", "{}", sections, "---\nversion: 1\n...\n---\n# the end\n"]) {
    const policy = await load(text);
    assert.equal(policy.classes.WRITE.permission, "ASK_USER");
    assert.deepEqual(settingsOf(policy), {
      protect: [],
      unprotect: [],
      network: { allowPrivate: [] },
      secrets: {},
      config: {},
      sandbox: {
        requireKernelWall: false,
        shell: { network: false, ports: [], read: [], write: [], program: "sh", env: {}, preview: false },
      },
      limits: { callsPerMinute: {} },
    });
  }
  assert.deepEqual((await load("network: { allowOnly: [] }")).network.allowOnly, []);
});

Deno.test("keys and values are accepted in any case and usual spelling", async () => {
  const policy = await load(`Version: "1"
PRESET: Read-Only
Classifications: { write: Allow }
Tools: { a: allow, b: Approve, c: ask, d: ask-user, e: askUser, f: deny }
Sandbox: { require_kernel_wall: Yes, shell: { network: "off" } }
limits: { timeout-ms: 30_000, memoryMB: "64", outputBytes: 1e5 }
secrets: { GitHub: [Token] }
`);
  const tools = Object.values(policy.tools).map(({ permission }) => permission);
  assert.deepEqual(tools, ["APPROVE", "APPROVE", "ASK_USER", "ASK_USER", "ASK_USER", "DENY"]);
  assert.deepEqual([policy.classes.WRITE.permission, policy.classes.EXTERNAL.permission], ["APPROVE", "DENY"]);
  assert.deepEqual([policy.sandbox.requireKernelWall, policy.sandbox.shell.network], [true, false]);
  assert.deepEqual(policy.limits, { timeoutMs: 30000, memoryMb: 64, outputBytes: 100000, callsPerMinute: {} });
  assert.deepEqual(forTool(policy.secrets, "gitHUB"), ["Token"]);
});

Deno.test("names that look like numbers, dates or booleans stay as they were typed", async () => {
  for (const head of ["", "%YAML 1.1\n---\n"]) {
    const policy = await load(
      `${head}protect: [007, 1.10, 2024-01-01, no, True]\nconfig: { t: { 01: 2024-01-01, A: no, a: 1 } }`,
    );
    assert.deepEqual(policy.protect, ["007", "1.10", "2024-01-01", "no", "True"]);
    assert.deepEqual(policy.config.t, { "01": "2024-01-01", A: "no", a: 1 });
  }
});

Deno.test("hosts take the form that a URL gives them", async () => {
  const { network } = await load(
    `network: { allowPrivate: [NAS.local., "[0:0:0:0:0:0:0:1]:80", 10.0.0.0/8, "*.Bücher.example:443", localhost] }`,
  );
  const hosts = ["nas.local", "[::1]:80", "10.0.0.0/8", "*.xn--bcher-kva.example:443", "localhost"];
  assert.deepEqual(network.allowPrivate, hosts);
});

Deno.test("anchors, aliases and merge keys work", async () => {
  const policy = await load(`tools: &base { a: DENY, b: DENY }
features: { f: { overrides: { b: APPROVE, <<: *base } } }
protect: &paths [x]
unprotect: *paths
`);
  const { a, b } = policy.features.get("f").overrides;
  assert.deepEqual([a.permission, b.permission, policy.unprotect], ["DENY", "APPROVE", ["x"]]);
});

Deno.test("JSON may have comments and trailing commas", async () => {
  const policy = await load(
    `// mine\n{ /* a\n"b" */ "protect": ["a/**/b", // why\n "c//d",],\n"tools": {"t": "DENY"}, }`,
    "p.json",
  );
  assert.deepEqual(policy.protect, ["a/**/b", "c//d"]);
  assert.match(policy.tools.t.reason, /p\.json:5/);
});

Deno.test("the examples in the manual load", async () => {
  const manual = await Deno.readTextFile(new URL("../../../docs/policy.md", import.meta.url));
  const examples = [...manual.matchAll(/```yaml\n([^]*?)```/g)];
  assert.ok(examples.length > 0);
  for (const [, example] of examples) await load(example);
});

Deno.test("a damaged policy loads or is refused with a printable message, and never crashes", async () => {
  const random = seeded();
  const pieces = [
    ..."{}[]:,-?*&!|>#%@'\"\\\n\t \0\x1b\u202e",
    ...["\n---\n", "&a ", "*a", "<<: ", "!!set ", "!!binary ", "__proto__", "null", ".inf", "1e999", "/*", "\\ud800"],
  ];
  for (let round = 0; round < Number(Deno.env.get("TEST_ROUNDS") ?? 500); round++) {
    let [text, name] = random.pick([[YAML, "p.yaml"], [JSON_TEXT, "p.json"], [JSON_TEXT, "p.yaml"]]);
    for (let edits = random.int(1, 3); edits > 0; edits--) {
      const [at, from] = [random.int(0, text.length), random.int(0, text.length)];
      const piece = random.chance(0.8) ? random.pick(pieces) : text.slice(from, from + 40);
      text = text.slice(0, at) + piece + text.slice(at + random.pick([0, 0, 1, 5, 30]));
    }
    await load(text, name).catch((error) => {
      const context = `seed ${random.seed}: ${error.stack}\n${JSON.stringify(text)}`;
      assert.ok(error instanceof ConfigError, context);
      assert.match(error.message, /p\.(yaml|json):\d+: [^\p{Cc}\u202e]+$/u, context);
    });
  }
});
