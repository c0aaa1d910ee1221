import assert from "node:assert/strict";
import { EnabledTools } from "../../../runtime/catalog/enabled_tools.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { sample } from "../../support/sample_server.ts";
import { scratch } from "../../support/scratch.ts";

const TOOLS = ["form", "events", "die", "both", "link", "write", "add_prompt", "wait", "release"];
const ALL_DENIED = Object.fromEntries(TOOLS.map((name) => [`s_${name}`, "DENY"]));
const NAMED = { "s-resources": "APPROVE", "s-prompts": "APPROVE" };

/** The outcomes of reading a resource and a prompt, which must agree. */
async function outcomeIn(crib, options = {}) {
  const resource = await crib.call("s-resources", { uri: "note://open/a" }, options);
  const prompt = await crib.call("s-prompts", { name: "greet", arguments: { who: "Ann" } }, options);
  assert.equal(resource.code, prompt.code);
  return resource.code ?? resource.content[0].resource.text;
}

Deno.test("a policy that does not name a server's readers gives them no more than it gives the tools", async () => {
  await using s = scratch();
  await using server = sample("2026", "http");
  const cases = [
    ["Note a.", { preset: "yolo" }],
    ["Note a.", { preset: "read_only", servers: { s: { ...server.entry, classification: "READ" } } }],
    ["APPROVAL_REQUIRED", { preset: "cautious" }],
    ["DENIED", { preset: "read_only", servers: { s: { ...server.entry, tools: { "*": "READ" } } } }],
    ["DENIED", { preset: "yolo", tools: ALL_DENIED }],
    ["DENIED", { preset: "yolo", rules: [{ tool: "s_*", permission: "DENY" }] }],
    ["DENIED", { preset: "yolo", rules: [{ category: "s", permission: "DENY" }] }],
    ["DENIED", { preset: "yolo", features: { f: { overrides: ALL_DENIED } } }, { feature: "f" }],
    ["APPROVAL_REQUIRED", { preset: "yolo", tools: { s_link: "DENY" } }],
    ["APPROVAL_REQUIRED", { preset: "yolo", rules: [{ tool: "s_*", when: { path: "*.key" }, permission: "DENY" }] }],
    ["APPROVAL_REQUIRED", { preset: "cautious", rules: [{ tool: "s*", permission: "APPROVE" }] }],
    ["APPROVAL_REQUIRED", { preset: "cautious", rules: [{ category: "s", permission: "APPROVE" }] }],
    ["Note a.", { preset: "cautious", rules: [{ tool: Object.keys(NAMED), permission: "APPROVE" }] }],
    ["Note a.", { preset: "yolo", tools: { ...ALL_DENIED, ...NAMED } }],
  ];
  for (const [expected, policy, options] of cases) {
    await using crib = await runtimeIn(s, { policy: { servers: { s: server.entry }, ...policy } });
    assert.equal(await outcomeIn(crib, options), expected, JSON.stringify(policy));
    assert.deepEqual(crib.notices, []);
  }
});

Deno.test("naming a reader does not lift the user's own denial of all the tools", async () => {
  await using s = scratch();
  await using server = sample("2026", "http");
  const policy = { preset: "yolo", servers: { s: server.entry }, tools: NAMED };
  s.write(`${s.home}/toolcrib.yaml`, JSON.stringify({ tools: ALL_DENIED }));
  await using crib = await runtimeIn(s, { policy });
  assert.equal(await outcomeIn(crib), "DENIED");
});

Deno.test("a disabled tool bounds the readers as a denied one does", async () => {
  await using s = scratch();
  await using server = sample("2026", "http");
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", servers: { s: server.entry } } });
  assert.equal(await outcomeIn(crib), "Note a.");
  const switches = new EnabledTools({ state: `${s.home}/state` });
  for (const name of Object.keys(ALL_DENIED)) switches.set(name, false);
  assert.equal(await outcomeIn(crib), "DENIED");
});

Deno.test("a rule on a resource's URI holds for the other ways to write it", async () => {
  await using s = scratch();
  await using server = sample("2026", "http");
  const rules = [
    { tool: "s-resources", when: { uri: "note://open/*" }, permission: "APPROVE" },
    { tool: "s-resources", when: { uri: "note://open/long" }, permission: "DENY" },
  ];
  await using crib = await runtimeIn(s, { policy: { servers: { s: server.entry }, rules } });
  await crib.ok("s-resources", { uri: "note://open/a" });
  for (
    const path of ["long", "./long", "x/../long", "x/%2e%2e/long", "%6cong", "lo\tng", "long?a", "long#a", "/long"]
  ) {
    await crib.fails("DENIED", "s-resources", { uri: `note://open/${path}` });
  }
  for (const path of ["../secret/b", "%2e%2e/secret/b", "..%2Fsecret/b", ".\n./secret/b"]) {
    await crib.fails("APPROVAL_REQUIRED", "s-resources", { uri: `note://open/${path}` });
  }
});
