import assert from "node:assert/strict";
import { decide, STRICTNESS } from "../../../runtime/policy/decide.ts";
import { seeded } from "../../support/random.ts";
import { load, tool } from "./policy_files.ts";

const PERMISSIONS = ["APPROVE", "ASK_USER", "DENY"];
const peers = [tool("s_read", "READ"), tool("s_write", "WRITE")].map((one) => ({
  ...one,
  category: "s",
  isDisabled: false,
}));
const reader = { ...tool("s-resources", "READ"), category: "s", peers };
const facts = (args) => ({ args, paths: new Map() });

Deno.test("an unnamed reader runs unasked only if every tool does, and is denied if every tool is", async () => {
  const random = seeded();
  const seen = new Set();
  const entries = () => Object.fromEntries(random.list(2, () => [random.pick(peers).name, random.pick(PERMISSIONS)]));
  const selectors = [{ tool: "s_*" }, { tool: "s*" }, { tool: "s_read" }, { category: "s" }];
  for (let round = 0; round < 200; round++) {
    const file = JSON.stringify({
      preset: random.pick(["read_only", "cautious", "edit_mode", "yolo"]),
      tools: entries(),
      features: { f: { overrides: entries() } },
      rules: random.list(2, () => ({
        ...random.pick(selectors),
        ...random.chance() && { when: { path: "a" } },
        permission: random.pick(PERMISSIONS),
      })),
    });
    const policy = await load(file);
    const feature = random.pick([undefined, "f"]);
    const calls = peers.flatMap((peer) => ["a", "b"].map((path) => decide(policy, peer, facts({ path }), feature)));
    const { permission } = decide(policy, reader, facts({ uri: "n:a" }), feature);
    const mildest = Math.min(...calls.map((call) => STRICTNESS[call.permission]));
    assert.ok(STRICTNESS[permission] >= mildest, `seed ${random.seed}: ${file}`);
    if (permission === "APPROVE") assert.ok(calls.every((call) => call.permission === "APPROVE"), file);
    seen.add(permission);
  }
  assert.equal(seen.size, PERMISSIONS.length);
});

Deno.test("naming a reader does not give it to a token whose feature denies all the tools", async () => {
  const policy = await load(JSON.stringify({
    tools: { "s-resources": "APPROVE" },
    features: {
      none: { preset: "yolo", overrides: { s_read: "DENY", s_write: "DENY" } },
      some: { preset: "yolo", overrides: { s_write: "DENY" } },
      only: { preset: "yolo", overrides: { s_read: "DENY", s_write: "DENY", "s-resources": "APPROVE" } },
    },
    tokens: Object.fromEntries(
      ["none", "some", "only"].map((name) => [name, { env: name.toUpperCase(), feature: name }]),
    ),
  }));
  const permissions = policy.tokens.map(({ feature }) =>
    decide(policy, reader, facts({ uri: "n:a" }), feature).permission
  );
  assert.deepEqual(permissions, ["DENY", "APPROVE", "APPROVE"]);
});
