import assert from "node:assert/strict";
import type { JsonObject } from "../../../runtime/core/json.ts";
import { decide, deniedChanges, prepareToDecide } from "../../../runtime/policy/decide.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import { hostOfUrl } from "../../../runtime/policy/urls.ts";
import { load, policyFolder, refusal, tool } from "./policy_files.ts";

const WRITE = tool("write_file", "WRITE");
const SHELL = tool("run_shell", "DESTRUCTIVE", "EXTERNAL");
const facts = (args: JsonObject = {}, paths = {}, changes?: string[]) => ({
  args,
  paths: new Map<string, string>(Object.entries(paths)),
  changes,
});

/** Asserts which values a rule with one condition matches. */
async function matching(permission: string, name: string, pattern: unknown, yes: unknown[], no: unknown[]) {
  const policy = await loadPolicy({ named: { rules: [{ when: { [name]: pattern }, permission }] } });
  for (const value of [...yes, ...no]) {
    await prepareToDecide(policy, WRITE, { [name]: value });
    const { matched } = decide(policy, WRITE, facts({ [name]: value }));
    assert.equal(matched.length > 0, yes.includes(value), `${permission} ${pattern} on ${JSON.stringify(value)}`);
  }
}

Deno.test("the strictest matching rule decides, and cites its line", async () => {
  const policy = await load(`rules:
  - { tool: "write_*", permission: APPROVE }
  - { when: { path: "a/b/**" }, permission: DENY, reason: Keep out. }
  - { when: { path: "a/**" }, permission: ASK_USER }`);
  const on = (path: string) => decide(policy, WRITE, facts({ path }, { [path]: path }));
  assert.deepEqual(["x", "a/x", "a/b/x"].map((path) => on(path).permission), ["APPROVE", "ASK_USER", "DENY"]);
  assert.equal(on("a/b/x").reason, "rules[1] says DENY (p.yaml:3): Keep out");
  assert.equal(on("a/b/x").matched.length, 3);
});

Deno.test("a rule's identity is its content, not its line or reason", async () => {
  const id = async (text: string) => decide(await load(text), WRITE, facts()).rule;
  const first = await id("rules: [{ tool: write_file, permission: ask }]");
  assert.equal(await id("\n\nrules: [{ permission: ASK_USER, tool: write_file, reason: x }]"), first);
  assert.notEqual(await id("rules: [{ tool: write*, permission: ask }]"), first);
});

Deno.test("no rule lifts a DENY, and only an exact name lifts alwaysAsk", async () => {
  const on = async (head: string, name: string, alwaysAsk: boolean) =>
    decide(await load(`${head}\nrules: [{ tool: ${name}, permission: APPROVE }]`), { ...WRITE, alwaysAsk }, facts());
  assert.equal((await on("preset: read_only", "write_file", false)).permission, "DENY");
  assert.equal((await on("preset: yolo", "write_*", true)).permission, "ASK_USER");
  assert.equal((await on("preset: yolo", "write_file", true)).permission, "APPROVE");
});

Deno.test("the user's own DENY rules stay in force, and their other rules do not", async () => {
  using folder = policyFolder();
  const userFile = folder.write(
    "u.yaml",
    "rules: [{tool: run_shell, permission: DENY}, {tool: w*, permission: allow}]",
  );
  const policy = await loadPolicy({ named: { tools: { run_shell: "APPROVE" } }, userFile });
  assert.match(decide(policy, SHELL, facts()).reason, /DENY in the user's own policy/);
  assert.equal(decide(policy, WRITE, facts()).permission, "ASK_USER");
});

Deno.test("by class, approval needs every class that a tool draws on", async () => {
  const on = async (rule: string) => decide(await load(`rules: [{ ${rule} }]`), SHELL, facts()).permission;
  assert.equal(await on("classification: EXTERNAL, permission: APPROVE"), "ASK_USER");
  assert.equal(await on("classification: [EXTERNAL, DESTRUCTIVE], permission: APPROVE"), "APPROVE");
  assert.equal(await on("classification: EXTERNAL, permission: DENY"), "DENY");
});

Deno.test("changes: one path denies, and approval needs all of some", async () => {
  const policy = await load(`rules:
  - { changes: "drafts/**", permission: APPROVE }
  - { changes: ["journal/**", "*.lock"], permission: DENY }
  - { changes: "x/**", when: { a: b }, permission: DENY }`);
  const on = (changes?: string[]) => decide(policy, WRITE, facts({}, {}, changes)).permission;
  assert.deepEqual([on(), on([]), on(["drafts/a", "b"])], ["ASK_USER", "ASK_USER", "ASK_USER"]);
  assert.deepEqual([on(["drafts/a"]), on(["drafts/a", "Journal/b"]), on(["a/b.lock"])], ["APPROVE", "DENY", "DENY"]);
  assert.deepEqual(deniedChanges(policy, WRITE), ["journal/**", "*.lock/**", "**/*.lock/**"]);
});

Deno.test("a path is approved only if it also really leads there", async () => {
  const policy = await load(`rules: [{ when: { path: "drafts/*" }, permission: APPROVE }]`);
  const on = (path: string, real = path) => decide(policy, WRITE, facts({ path }, { [path]: real })).permission;
  assert.equal(on("drafts/a"), "APPROVE");
  for (const got of [on("drafts/a", "b"), on("b", "drafts/a"), on("Drafts/a"), on("drafts/a/b")]) {
    assert.equal(got, "ASK_USER");
  }
  await matching("APPROVE", "file", "drafts/**", ["drafts/a", ["drafts/a"]], ["drafts/../x", ["drafts/a", "x"], []]);
});

Deno.test("a URL is approved by its parsed parts", async () => {
  const tricks = [
    "https://good.test@evil.test/",
    "https://good.test.evil.test/",
    "https://evil.test/good.test",
    "https://good.test\\@evil.test/",
    "https://good.test:8443/",
    "evil.test?good.test",
  ];
  for (const pattern of ["good.test", "https://good.test/**", "https://good.test*"]) {
    await matching("APPROVE", "url", pattern, ["https://GOOD.test.:443/a/b?c"], tricks);
  }
  await matching("APPROVE", "url", "*.good.test", ["https://a.good.test"], ["https://e.test/a.good.test", ...tricks]);
  const outside = [
    "https://h.test/a/../b",
    "https://h.test/a/%2e%2e/b",
    "https://h.test/a/..%2fb",
    "http://h.test/a/b",
  ];
  await matching("APPROVE", "url", "https://h.test/a/**", ["https://h.test/a/b"], outside);
  await matching("DENY", "url", "127.0.0.1", ["http://0x7f.1:80", "http://2130706433", "http://[::ffff:7f00:1]"], []);
  await matching("DENY", "url", "http://*", ["http://h.test:81/a"], ["https://h.test/a"]);
  assert.deepEqual(["https://A.test.:443/", "http://a.test:81", "file:///a", 1].map(hostOfUrl), [
    "a.test",
    "a.test:81",
    undefined,
    undefined,
  ]);
});

Deno.test("the command of a tool other than the shell is approved only alone, and denied wherever it stands", async () => {
  const tails = ["; rm x", " && rm x", " | sh", "\nrm x", " > x", " $(rm x)", " `rm x`", " $HOME", " <(rm x)"];
  await matching("APPROVE", "command", "git status*", ["git  status -s"], tails.map((tail) => `git status${tail}`));
  await matching("APPROVE", "command", "make && make test", ["make && make test"], ["make && make test; x"]);
  const hidden = ["ls;rm x", "'r'm  x", "sudo /bin/rm x", "A=1 rm x", `sh -c "rm x"`, "a $(rm x)", ">o rm x"];
  await matching("DENY", "command", "rm *", [...hidden, ["rm", "x"]], ["git rm x", "format x"]);
});

Deno.test("literals match numbers and booleans, and dotted names reach into lists", async () => {
  await matching("DENY", "method", ["post", "put"], ["POST"], ["GET"]);
  await matching("APPROVE", "n", 5, [5], [50, null]);
  await matching("DENY", "force", "yes", [true], [false]);
  const policy = await load("rules: [{ when: { edits.old: a }, permission: APPROVE }]");
  const on = (edits: unknown) => decide(policy, WRITE, facts({ edits })).permission;
  assert.deepEqual([on([{ old: "a" }]), on([{ old: "a" }, {}])], ["APPROVE", "ASK_USER"]);
});

Deno.test("malformed rules and tests are refused with their line", async () => {
  for (
    const [key, item, message] of [
      ["rules", "{ tool: a }", "has no permission"],
      ["rules", "{ permission: DENY }", "which calls"],
      ["rules", "{ tool: 'a, b', permission: DENY }", "as a list"],
      ["rules", "{ tool: [], permission: DENY }", "empty list"],
      ["rules", "{ tool: a, when: , permission: APPROVE }", "names no argument"],
      ["rules", "{ when: { path: '!a' }, permission: DENY }", "negate"],
      ["rules", "{ when: { a: { b: c } }, permission: DENY }", "with dots"],
      ["rules", "{ changes: /a, permission: DENY }", "workspace"],
      ["tests", "{ tool: a }", "has no expect"],
    ]
  ) assert.match(await refusal(`${key}:\n  - ${item}`), new RegExp(`^p.yaml:2: .*${message}`));
});
