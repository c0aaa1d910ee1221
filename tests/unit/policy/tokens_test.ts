import assert from "node:assert/strict";
import { decide } from "../../../runtime/policy/decide.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";

Deno.test("a token's feature is a ceiling that only its own overrides lift", async () => {
  const policy = await loadPolicy({
    named: {
      tools: { named: "APPROVE" },
      rules: [{ tool: "ruled", permission: "APPROVE" }],
      features: { careful: { preset: "cautious", overrides: { own: "APPROVE" } } },
      tokens: { ci: { env: "CI_TOKEN", feature: "careful" } },
    },
  });
  const under = (feature) =>
    ["named", "ruled", "own"].map((name) =>
      decide(policy, { name, classes: ["WRITE"], alwaysAsk: false }, { args: {}, paths: new Map() }, feature).permission
    );
  assert.deepEqual(under("careful"), ["APPROVE", "APPROVE", "APPROVE"]);
  assert.deepEqual(under(policy.tokens[0].feature), ["ASK_USER", "ASK_USER", "APPROVE"]);
});

Deno.test("a token that is written inline, or names no feature, is refused without being repeated", async () => {
  for (const ci of ["open-sesame", { env: "open-sesame", feature: "f" }, { env: "A" }, { env: "A", feature: "g" }]) {
    const refusal = await loadPolicy({ named: { features: { f: {} }, tokens: { ci } } }).catch((error) =>
      error.message
    );
    assert.match(refusal, /feature/);
    assert.doesNotMatch(refusal, /sesame/);
  }
});
