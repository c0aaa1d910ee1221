import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { refusal } from "./policy_files.ts";

/** Each case is the file, the line to blame, and words that the message must have. */
function refuses(what, cases, name = "p.yaml") {
  Deno.test(`${what} is refused with its line and a fix`, async () => {
    for (const [text, line, words] of cases) {
      const message = await refusal(text, name);
      assert.ok(message.startsWith(`${name}:${line}: `) && message.includes(words), `${text}\n${message}`);
    }
  });
}

refuses("an unknown key", [
  ["version: 1\npresett: yolo", 2, `Unknown key "presett". Did you mean "preset"?`],
  ["features:\n  f:\n    overides: {}", 3, `in features.f. Did you mean "overrides"?`],
  ["limits:\n  timeout: 5", 2, `Did you mean "timeoutMs"?`],
  ["tools:\nrun_shell: DENY", 2, "The keys here are version, preset"],
  ["classifications: { WRTIE: DENY }", 1, `Did you mean "WRITE"?`],
  ["constructor: 1", 1, "Unknown key"],
]);

refuses("an unknown value", [
  ["\npreset: cautios", 2, `but is "cautios". Did you mean "cautious"?`],
  [
    "tools:\n  a: DENY\n  b: alow",
    3,
    `tools.b must be APPROVE, ASK_USER or DENY, but is "alow". Did you mean "allow"?`,
  ],
  ["tools: { a: false }", 1, "must be APPROVE, ASK_USER or DENY"],
  ["tools: { a: constructor }", 1, "must be APPROVE, ASK_USER or DENY"],
  ["tools:\n  a:\n  b: DENY", 2, "but is empty"],
  ["preset:", 1, "but is empty"],
]);

refuses("a shell or a variable that commands cannot have", [
  ["sandbox: { shell: { program: zsh } }", 1, "must be sh or bash"],
  ["sandbox: { shell: { network: [true, a.example] } }", 1, "in place of the list"],
  ["sandbox:\n  shell:\n    env: { PATH: /x }", 3, "the PATH that toolcrib was started with"],
  ["sandbox: { shell: { env: { HOME: /x } } }", 1, "The sandbox sets it"],
  ["sandbox: { shell: { env: { GIT_CONFIG_COUNT: 1 } } }", 1, "The sandbox sets it"],
  ["sandbox: { shell: { env: { toolcrib_0: x } } }", 1, "The sandbox sets it"],
  ["sandbox: { shell: { env: { BASH_ENV: x } } }", 1, "how the shell itself works"],
  ['sandbox: { shell: { env: { "A;b": x } } }', 1, "only letters, digits"],
  ["sandbox: { shell: { env: { A: [x] } } }", 1, "must be text"],
  ['sandbox: { shell: { env: { A: "\\0" } } }', 1, "cannot hold a NUL"],
]);

refuses("a secret that cannot be kept from a server", [
  ["servers: { s: { command: x } }\nsecrets: { s: [{ env: A, hosts: [a.example] }] }", 2, "Give it a sandbox"],
  ['servers: { s: { url: "https://a.example" } }\nsecrets: { s: [{ env: A, hosts: [a.example] }] }', 2, "with a url"],
  ["servers: { s: { command: x, sandbox: {} } }\nsecrets: { s: [{ env: A, plain: true }] }", 2, "through its own env"],
]);

refuses("a version other than 1", [
  ["newKey: 1\nversion: 2", 2, "version 2, and this toolcrib reads version 1. Upgrade"],
  ["version: 0", 1, "must be 1"],
  ["version: one", 1, "must be 1"],
]);

refuses("a value of the wrong type", [
  ["yolo", 1, "The policy must be a mapping"],
  ["tools: [run_shell]", 1, "tools must be a mapping, but is a list"],
  ["protect: a, b", 1, "protect must be a list"],
  ["protect:\n  - a\n  -\n", 3, "protect[1] must be a glob"],
  ["network:\n  allowOnly:\n", 2, "Write [] to allow no public host"],
  ["sandbox: { requireKernelWall: maybe }", 1, "true or false"],
  ["config: { t: text }", 1, "config.t must be a mapping"],
  ["secrets: { t: [A B] }", 1, "a list of variable names"],
  ["secrets:\n  t:\n    - { hosts: [a.example] }", 3, "secrets.t[0] needs env"],
  ["secrets: { t: [{ env: A }] }", 1, "needs the hosts that get A, or plain: true"],
  ["secrets: { t: [{ env: A, hosts: [] }] }", 1, "needs the hosts that get A"],
  ["secrets: { t: [{ env: A, host: [a.example] }] }", 1, 'Did you mean "hosts"'],
  ["secrets: { t: [{ env: A, hosts: a.example }] }", 1, "hosts must be a list"],
  ['secrets: { t: [{ env: A, hosts: ["*"] }] }', 1, "stands only before a domain"],
  ['secrets: { t: [{ env: A, hosts: ["https://a.example/v1"] }] }', 1, "Leave out the scheme"],
  ["secrets: { t: [{ env: A, hosts: [a.example], plain: true }] }", 1, "is plain"],
  ["secrets: { t: [{ env: A, hosts: [a.example], header: Host }] }", 1, "cannot use the header Host"],
  ["secrets: { t: [{ env: PATH, hosts: [a.example] }] }", 1, "cannot be PATH"],
  ["secrets:\n  t:\n    - A\n    - { env: A, hosts: [a.example] }", 4, "has A twice"],
  ...["0", "-1", "1.5", "30s", "30.000", '"30,000"', "030", ".inf", "true"].map((number) => [
    `limits: { timeoutMs: ${number} }`,
    1,
    "a whole number of milliseconds",
  ]),
  ["limits: { timeoutMs: 3000000000 }", 1, "at most 2147483647"],
  ...["007", "12345678901234567890", ".nan"].map((n) => [`config: { t: { id: ${n} } }`, 1, "Put it in quotes"]),
]);

refuses("a key that could match no tool", [
  ['tools: { "web_*": DENY }', 1, "patterns and lists do not work here"],
  ["tools: { run_shell:DENY }", 1, "a space after the colon"],
  ["tools: { [a, b]: DENY }", 1, "a key that is not text"],
  ["tools: { __proto__: DENY }", 1, "__proto__"],
  ["config:\n  t:\n    deep: [{ __proto__: { x: 1 } }]", 3, "__proto__"],
]);

refuses("a repeated key", [
  ["preset: yolo\n\npreset: cautious", 3, "preset is given twice, first on line 1"],
  ["tools:\n  a: DENY\n  A: APPROVE", 3, "tools.A is given twice, first on line 2"],
  ["limits:\n  timeoutMs: 1\n  timeout_ms: 2", 3, "given twice"],
  ["features:\n  É:\n  é:", 3, "given twice"],
  ["config:\n  t:\n    1: a\n    '1': b", 4, "given twice"],
  ["tools: &t { a: DENY }\nfeatures: { f: { overrides: {\n  <<: *t,\n  <<: *t } } }", 4, "given twice"],
]);

refuses(
  "a glob that cannot work",
  [
    ["/etc/x", "Start from the workspace"],
    ["~/.ssh", "Start from the workspace"],
    ["C:\\notes", "Start from the workspace"],
    ["private\\**", `Separate folders with "/"`],
    ["../x", `".." cannot`],
    ["!x", "unprotect"],
    ["“private/**”", "curly"],
    ["private/**,", "Remove the comma"],
    ["./", `write "**"`],
    ["{a,b}".repeat(9), "too many alternatives"],
  ].map(([glob, words]) => [`protect:\n  - ok\n  - '${glob}'`, 3, words]),
);

refuses(
  "a bad host",
  [
    ["a.com,b.com", "its own item"],
    ["https://a.com/x", `the path: "a.com"`],
    ["a.com/x", `the path: "a.com"`],
    ["::1", `"[::1]"`],
    ["a.com:65536", "A port is"],
    ["a.com:0", "A port is"],
    ["*", "only before a domain"],
    ["a.*.com", "only before a domain"],
    ["*.10.0.0.1", "only before a domain"],
    ["10.0.0.0/33", "A range looks like"],
    ...["010.0.0.1", "8080", "300.1.1.1", "me@a.com", "a..com", "[::g]"].map((host) => [host, "must be a host"]),
  ].map(([host, words]) => [`network:\n  allowPrivate:\n    - '${host}'`, 3, words]),
);

refuses("a range of public hosts", [["network: { allowOnly: [8.8.0.0/16] }", 1, "Only network.allowPrivate"]]);

refuses("YAML that would lose or change something", [
  ["tools:\n\ta: DENY", 2, "Indent with spaces"],
  ["features:\n\u00a0\u00a0preset: yolo", 2, "no-break"],
  ["preset:\u00a0yolo", 1, "no-break"],
  ["```yaml\npreset: yolo\n```", 1, "code fence"],
  ["protect:\n  - a\n    - b", 2, "runs on into the next line"],
  ["protect: [\n  a\n  b\n]", 2, "runs on into the next line"],
  ["protect:\n  - *.pem", 2, "Put quotes around"],
  ["protect:\n  - **/secret", 2, "Put quotes around"],
  ["protect:\n  - !secret x", 2, "Put quotes around"],
  ["protect:\n  - ! x", 2, "Put quotes around"],
  ["network:\n  allowPrivate:\n    - [::1]:80", 3, "Put quotes around"],
  ["config: { t: { a: !!binary aGk= } }", 1, "not valid YAML"],
  ["preset: yolo\n---\ntools: { a: DENY }", 2, "A second document"],
  ["config: { t: { <<: text } }", 1, "merges mappings only"],
  ["config: &a { t: *a }", 1, "contains itself"],
  [Buffer.from("preset: yolo\nprotect: [café]", "latin1"), 2, "Save the file as UTF-8"],
  [Buffer.from("preset: yolo", "utf16le"), 1, "Save the file as UTF-8"],
]);

refuses("broken JSON", [
  ['{\n"preset": "yolo",\n"preset": "cautious"\n}', 3, "given twice"],
  ['{\n"preset": yolo\n}', 2, "not valid JSON"],
  ['{\n"protect": ["a" "b"]\n}', 2, "not valid JSON"],
  ['{\n"preset": "yolo"', 2, "not valid JSON"],
  ['{}\n{"preset": "yolo"}', 2, "not valid JSON"],
  ['{}\n/* "preset": "yolo"', 2, "not valid JSON"],
], "p.json");

Deno.test("a secret's value, typed in place of its name, is not repeated in the message", async () => {
  const entries = ["{ TOKEN: hunter-2 }", "{ env: hunter-2 }", '{ env: A, hosts: [a.example], header: "K: hunter-2" }'];
  const bare = ["{ t: [TOKEN=hunter-2] }", "{ t: TOKEN=hunter-2 }", "{ t: { TOKEN: hunter-2 } }"];
  for (const secrets of [...bare, ...entries.map((entry) => `{ t: [${entry}] }`)]) {
    assert.doesNotMatch(await refusal(`secrets: ${secrets}`), /hunter/);
  }
});

Deno.test("a policy that is huge, deep or an alias bomb is refused", async () => {
  assert.match(await refusal("#".repeat(LIMITS.policyBytes + 1)), /over 1048576 bytes/);
  assert.match(await refusal(`config: { t: { a: ${"[".repeat(100)}${"]".repeat(100)} } }`), /64 levels/);
  assert.match(await refusal("[".repeat(20_000) + "]".repeat(20_000)), /nests too deeply/);
  const levels = Array.from({ length: 12 }, (_, i) => `    a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`);
  assert.match(await refusal(`config:\n  t:\n    a0: &a0 laugh\n${levels.join("\n")}`), /every alias expanded/);
});
