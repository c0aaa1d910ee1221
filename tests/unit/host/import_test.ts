import assert from "node:assert/strict";
import { join } from "node:path";
import { readClientConfig } from "../../../runtime/host/import/client_config.ts";
import { importServers } from "../../../runtime/host/import/import_servers.ts";
import { withServers } from "../../../runtime/host/import/policy_edit.ts";
import { readPolicy } from "../../../runtime/policy/format.ts";
import { objectSource } from "../../../runtime/policy/source.ts";
import { yamlSource } from "../../../runtime/policy/yaml_source.ts";
import { seeded } from "../../support/random.ts";
import { CHECKOUT, scratch } from "../../support/scratch.ts";

const BUBBLEWRAP = { isKernel: true, masksPaths: true, forcesProxy: true };
const NOTHING = { workspace: "none", net: [], read: [], write: [] };

function imported(s, file, wall = BUBBLEWRAP) {
  const all = importServers(readClientConfig(file, s.workspace), { workspace: s.workspace, taken: [], wall });
  return {
    entries: Object.fromEntries(all.flatMap(({ name, entry }) => entry ? [[name, entry]] : [])),
    notes: all.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`)).join("\n"),
  };
}

function importedEntry(s, entry, wall = BUBBLEWRAP) {
  const { entries, notes } = imported(s, s.write("../mcp.json", JSON.stringify({ mcpServers: { one: entry } })), wall);
  return { ...entries.one, notes };
}

const fixture = (name) => join(CHECKOUT, "tests/fixtures/clients", name);
const pasted = (entry) => readPolicy(objectSource({ servers: { one: entry } })).servers[0];

/** For each client's file, the servers that it gives, each with some of its keys. */
const CLIENTS = {
  "claude_desktop_config.json": {
    filesystem: { sandbox: { ...NOTHING, workspace: "read" } },
    memory: { command: "npx", sandbox: NOTHING },
    github: { sandbox: undefined, env: { GITHUB_TOKEN: "${GITHUB_TOKEN}" } },
  },
  "claude_code.json": {
    tracker: { headers: { Authorization: "Bearer ${TRACKER_TOKEN}" } },
    db: { args: ["postgres://app:${DB_TOKEN}@db.example/app"], sandbox: { ...NOTHING, net: true } },
  },
  "codex.toml": {
    fetch: { env: { LANG: "${LANG:-}", MODE: "007" }, timeoutMs: 1500, sandbox: { ...NOTHING, net: ["*"] } },
    figures: { includeTools: ["draw"], disabled: true },
  },
  "cursor.json": {
    "Cafe-Docs": { command: "npx", args: ["-y", "docs-mcp", "--api-key", "${CAFE_DOCS_API_KEY}"] },
    crm: { url: "https://crm.example/mcp" },
  },
  "gemini_settings.json": {
    notes: { env: { NOTES_KEY: "${MY_KEY}" }, timeoutMs: 15000 },
    web: { url: "https://web.example/mcp" },
    events: { type: "sse", disabled: true },
  },
  "opencode.json": { everything: { command: "npx", env: { A: "${B}" } }, jira: { type: "http" } },
  "vscode.jsonc": { search: { sandbox: { ...NOTHING, net: ["api.search.example"] } } },
  "windsurf.json": { design: { type: "sse", excludeTools: ["delete"] }, git: { disabled: true } },
  "zed.jsonc": { time: { command: "uvx" }, older: { command: "node", args: ["server.js", "."] } },
};

for (const [file, expected] of Object.entries(CLIENTS)) {
  Deno.test(`${file} is imported as a valid policy, with none of its secrets`, async () => {
    await using s = scratch({}, { emptyCache: true });
    const { entries, notes } = imported(s, fixture(file));
    assert.deepEqual(Object.keys(entries), Object.keys(expected));
    for (const [name, keys] of Object.entries(expected)) {
      for (const [key, value] of Object.entries(keys)) assert.deepEqual(entries[name][key], value, `${name}.${key}`);
    }
    assert.doesNotMatch(withServers("", "toolcrib.yaml", entries) + notes, /literal-secret/);
  });
}

Deno.test("a file gives the same entries with a BOM, CRLF, UTF-16, comments or trailing commas", async () => {
  await using s = scratch({}, { emptyCache: true });
  const text = Deno.readTextFileSync(fixture("claude_desktop_config.json"));
  const variants = [
    `\ufeff${text}`,
    text.replaceAll("\n", "\r\n"),
    new Uint8Array(Uint16Array.from(`\ufeff${text}`, (character) => character.charCodeAt(0)).buffer),
    `// Mine\n${text.replace('"mcpServers"', '/* all */ "mcpServers"').replace('"/"]', '"/",],')}`,
    JSON.stringify(JSON.parse(text).mcpServers),
  ];
  const { entries } = imported(s, fixture("claude_desktop_config.json"));
  for (const variant of variants) assert.deepEqual(imported(s, s.write("../a.json", variant)).entries, entries);
});

Deno.test("a broken file's error gives the line, and does not quote it", async () => {
  await using s = scratch({}, { emptyCache: true });
  const broken = { "a.json": '{\n"TOKEN": "literal-secret" "b": 1 }', "a.toml": 'a = 1\nTOKEN = "literal-secret' };
  for (const [name, text] of Object.entries(broken)) {
    assert.throws(
      () => imported(s, s.write(name, text)),
      ({ message }) => /:2: /.test(message) && !/secret/.test(message),
    );
  }
  assert.throws(() => imported(s, s.write("b.json", "")), /no servers under mcpServers/);
  assert.throws(() => imported(s, s.at("missing.json")), /no such file/);
});

Deno.test("an entry is granted the paths that it names, to read, but none that is protected", async () => {
  await using s = scratch({ "docs/a.md": "", ".env": "", "../data/old": "", "../.ssh/key": "" }, { emptyCache: true });
  const paths = ["./docs", s.at("../data"), "./.env", s.at("../.ssh"), "/etc", "./missing"];
  const { sandbox, notes } = importedEntry(s, { command: "npx", args: ["some-server", ...paths] });
  assert.deepEqual({ ...sandbox, read: sandbox.read.map(s.at) }, { ...NOTHING, read: paths.slice(0, 2).map(s.at) });
  assert.equal(notes.match(/It is not granted/g).length, 4);
  const env = { MEMORY_FILE_PATH: s.at("../data/memory.jsonl") };
  assert.equal(importedEntry(s, { command: "npx", args: ["server-memory"], env }).sandbox.write.length, 1);
});

Deno.test("the import says what will not work", async () => {
  await using s = scratch({}, { emptyCache: true });
  const cases = [
    [{ command: "no-such-program" }, /no program "no-such-program" on the PATH/],
    [{ command: "bunx", args: ["a"] }, /not pinned/],
    [{ command: "npx", args: ["mcp-remote", "https://a.example/mcp"] }, /Give the entry a url/],
    [{ command: "npx", args: ["a"], remarks: "mine" }, /key "remarks" means nothing/],
    [{ command: "npx", args: ["-c", "a"] }, /Left out\. npx's option -c/],
    [{ args: ["a"] }, /Left out\..*needs one of a command/],
  ];
  for (const [entry, note] of cases) assert.match(importedEntry(s, entry).notes, note);
  const landlock = { isKernel: true, masksPaths: false, forcesProxy: false };
  assert.match(importedEntry(s, { command: "uvx", args: ["mcp-server-fetch"] }, landlock).notes, /will not start/);
});

Deno.test("a random token is copied from no place in an entry", async () => {
  await using s = scratch({}, { emptyCache: true });
  const random = seeded();
  const places = [
    (token) => ({ command: "npx", args: ["a", token] }),
    (token) => ({ command: "npx", args: ["a", `--with=${token}`] }),
    (token) => ({ command: "npx", args: ["a", "--config", JSON.stringify({ one: token })] }),
    (token) => ({ command: "npx", args: ["a"], env: { ANY: `\${OTHER:-${token}}` } }),
    (token) => ({ command: "docker", args: ["run", "-e", `ANY=${token}`, "image"] }),
    (token) => ({ url: `https://a.example/${token}/mcp` }),
    (token) => ({ url: "https://a.example", headers: { "X-Any": token } }),
  ];
  for (let round = 0; round < 100; round++) {
    const token = `a1${
      Array.from({ length: random.int(18, 40) }, () => random.pick([..."abcdefXYZ0123456789"])).join("")
    }`;
    const entry = importedEntry(s, random.pick(places)(token));
    assert.ok((entry.command || entry.url) && !JSON.stringify(entry).includes(token), JSON.stringify(entry));
  }
});

Deno.test("entries are added to a policy of any layout, and nothing else in it changes", () => {
  const added = { added: { command: "node", args: ["007", "a: b", "${X}"], sandbox: NOTHING } };
  const policies = [
    ["a.yaml", "# Mine\nversion: 1"],
    ["a.yaml", "servers: # none yet\npreset: cautious\n"],
    ["a.yaml", "servers: {}\n"],
    ["a.yaml", "servers:\n    old:\n        command: a\n        args: [007] # kept\n# The rest\npreset: cautious\n"],
    ["a.yaml", "servers: { old: { command: a } }\n"],
    ["a.json", '{ "preset": "cautious" }'],
    ["a.jsonc", '{\n  // Mine\n  "servers": { "old": { "command": "a" } }\n}\n'],
  ];
  for (const [file, text] of policies) {
    const edited = withServers(text, file, added);
    const { args } = readPolicy(yamlSource(edited, file)).servers.find(({ name }) => name === "added");
    assert.deepEqual(args, added.added.args);
    for (const word of text.match(/[\w#/]+/g)) assert.ok(edited.includes(word), edited);
  }
});

Deno.test("a policy takes an entry as each client writes it", () => {
  const stdio = pasted({ command: "npx", args: ["-y", "a"], env: { A: "${B}" } });
  const asWritten = [
    { type: "stdio", command: "npx", args: ["-y", "a"], env: { A: "${B}", C: null }, gallery: true },
    { command: "npx -y a", env: { A: "${B}" }, autoApprove: ["all"], disabled: false },
    { type: "local", command: ["npx", "-y", "a"], environment: { A: "{env:B}" }, enabled: true },
    { source: "custom", command: { path: "npx", args: ["-y", "a"], env: { A: "${B}" } } },
  ];
  for (const entry of asWritten) assert.deepEqual(pasted(entry), stdio);
  const http = pasted({ url: "https://a.example", headers: { Authorization: "Bearer ${T}" } });
  for (const key of ["url", "httpUrl", "serverUrl"]) {
    assert.deepEqual(pasted({ [key]: "https://a.example", bearer_token_env_var: "T" }), http);
  }
  assert.equal(pasted({ command: "a", enabled: false }), undefined);
});

Deno.test("a pasted key that cannot be honoured is refused, with what to write", () => {
  assert.throws(() => pasted({ command: "a", envFile: ".env" }), /Name each variable under env/);
  assert.throws(() => pasted({ url: "https://a.example", sandbox: true }), /cannot be confined/);
  for (const network of [[], ["a.example"], false]) {
    assert.throws(() => pasted({ command: "a", sandbox: { network } }), /sandbox\.network is called net/);
  }
  assert.throws(() => pasted({ command: "a", sandbox: { filesystem: [] } }), /filesystem/);
  assert.throws(() => pasted({ files: { command: "a" } }), /holds whole entries/);
  assert.throws(() => readPolicy(objectSource({ mcpServers: {} })), /toolcrib import/);
});
