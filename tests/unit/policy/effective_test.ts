import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { CLASSIFICATIONS } from "../../../runtime/core/manifest.ts";
import { checkFeature, effectivePermission } from "../../../runtime/policy/decide.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import { seeded } from "../../support/random.ts";
import { load, tool } from "./policy_files.ts";

const TABLE = {
  read_only: ["APPROVE", "DENY", "DENY", "DENY"],
  cautious: ["APPROVE", "ASK_USER", "ASK_USER", "ASK_USER"],
  edit_mode: ["APPROVE", "APPROVE", "ASK_USER", "ASK_USER"],
  coding: ["APPROVE", "APPROVE", "ASK_USER", "ASK_USER"],
  yolo: ["APPROVE", "APPROVE", "APPROVE", "APPROVE"],
};

const row = (policy, feature = undefined) =>
  CLASSIFICATIONS.map((c) => effectivePermission(policy, tool("t", c), feature).permission);

for (const [preset, expected] of Object.entries(TABLE)) {
  Deno.test(`${preset} answers for every classification, by name, as a file, in a policy and in a feature`, async () => {
    const file = fileURLToPath(new URL(`../../../policies/${preset}.json`, import.meta.url));
    assert.deepEqual(row(await loadPolicy({ named: preset })), expected);
    assert.deepEqual(row(await loadPolicy({ named: file })), expected);
    assert.deepEqual(row(await load(`preset: ${preset}`)), expected);
    assert.deepEqual(row(await load(`preset: read_only\nfeatures: { f: { preset: ${preset} } }`), "f"), expected);
  });
}

Deno.test("the coding preset's settings are defaults under a policy's own keys, and a feature brings none", async () => {
  const shell = async (text) => (await load(text)).sandbox.shell;
  assert.equal((await loadPolicy({ named: "coding" })).sandbox.shell.preview, true);
  assert.equal((await loadPolicy({ named: "coding" })).sandbox.shell.program, "bash");
  for (const rest of ["", "sandbox:", "sandbox: { shell: [] }", "Sandbox: { requireKernelWall: true }"]) {
    assert.equal((await shell(`Preset: Coding\n${rest}`)).preview, true, rest);
  }
  const opened = await shell("preset: coding\nsandbox: { shell: { read: [/opt] } }");
  assert.deepEqual([opened.preview, opened.read], [true, ["/opt"]]);
  assert.equal((await shell("preset: coding\nsandbox: { shell: { Preview: no } }")).preview, false);
  assert.equal((await shell("preset: edit_mode\nfeatures: { f: { preset: coding } }")).preview, false);
});

Deno.test("classifications change the preset beside them, and custom starts from cautious", async () => {
  const changed = ["APPROVE", "APPROVE", "ASK_USER", "DENY"];
  assert.deepEqual(row(await load("preset: custom")), TABLE.cautious);
  assert.deepEqual(row(await load("preset: custom\nclassifications: { WRITE: APPROVE, EXTERNAL: DENY }")), changed);
  assert.deepEqual(row(await load("classifications: { WRITE: APPROVE, EXTERNAL: DENY }")), changed);
  assert.deepEqual(row(await load("preset: edit_mode\nclassifications: { EXTERNAL: DENY }")), changed);
  assert.deepEqual(row(await load("preset: yolo\nfeatures: { f: { preset: custom } }"), "f"), TABLE.cautious);
});

Deno.test("the first layer that speaks decides, and the reason names its line", async () => {
  const policy = await load(`preset: cautious
tools: { a: DENY, b: APPROVE }
features:
  research:
    preset: read_only
    overrides: { a: APPROVE }
`);
  const decide = (name, feature) => {
    const { permission, reason } = effectivePermission(policy, tool(name, "WRITE"), feature);
    return [permission, reason];
  };
  assert.deepEqual(decide("a", "research"), ["APPROVE", "features.research.overrides.a is APPROVE (p.yaml:6)"]);
  assert.deepEqual(decide("a", undefined), ["DENY", "tools.a is DENY (p.yaml:2)"]);
  assert.deepEqual(decide("b", "research"), ["APPROVE", "tools.b is APPROVE (p.yaml:2)"]);
  assert.deepEqual(decide("c", "research"), [
    "DENY",
    "WRITE is DENY in the read_only preset of the feature research (p.yaml:5)",
  ]);
  assert.deepEqual(decide("c", undefined), ["ASK_USER", "WRITE is ASK_USER in the cautious preset (p.yaml:1)"]);

  const layers = (name, feature) =>
    effectivePermission(policy, tool(name, "WRITE"), feature).layers.map(({ name, said }) => [name, said?.permission]);
  assert.deepEqual(layers("a", "research"), [
    ["feature override", "APPROVE"],
    ["tool", "DENY"],
    ["feature preset", "DENY"],
    ["global preset", "ASK_USER"],
  ]);
  assert.deepEqual(layers("c", undefined).map(([, said]) => said), [undefined, undefined, undefined, "ASK_USER"]);
});

Deno.test("the strictest of a tool's classes wins, also when a feature speaks of only one", async () => {
  const policy = await load("preset: read_only\nfeatures: { web: { classifications: { EXTERNAL: APPROVE } } }");
  assert.equal(effectivePermission(policy, tool("t", "EXTERNAL", "READ"), "web").permission, "APPROVE");
  assert.match(effectivePermission(policy, tool("t", "EXTERNAL", "WRITE"), "web").reason, /^WRITE is DENY/);
  assert.equal(effectivePermission(policy, tool("t")).permission, "DENY");
});

Deno.test("alwaysAsk turns a preset's APPROVE into ASK_USER, and nothing else", async () => {
  const policy = await load("preset: yolo\nclassifications: { EXTERNAL: DENY }\ntools: { named: APPROVE }");
  const asking = (name, c) => effectivePermission(policy, { ...tool(name, c), alwaysAsk: true });
  assert.equal(asking("t", "WRITE").permission, "ASK_USER");
  assert.match(asking("t", "WRITE").reason, /always asks/);
  assert.equal(asking("t", "EXTERNAL").permission, "DENY");
  assert.equal(asking("named", "WRITE").permission, "APPROVE");
});

Deno.test("tools and features match ignoring case, and inherited names match nothing", async () => {
  const policy = await load("tools: { Run_Shell: DENY }\nfeatures: { Research: { preset: yolo } }");
  assert.equal(effectivePermission(policy, tool("RUN_shell", "READ")).permission, "DENY");
  assert.equal(effectivePermission(policy, tool("constructor", "WRITE"), "rESEARCH").permission, "APPROVE");
  assert.equal(effectivePermission(policy, tool("__proto__", "WRITE")).permission, "ASK_USER");
  assert.throws(() => checkFeature(policy, "constructor"), { name: "ConfigError" });
});

Deno.test("an unknown feature is an error that lists the features", async () => {
  const policy = await load("features: { research: , drafting: }");
  const error = { name: "ConfigError", message: /"reserch"\. Did you mean "research"\? .* research, drafting\.$/ };
  assert.throws(() => checkFeature(policy, "reserch"), error);
  assert.throws(() => effectivePermission(policy, tool("t", "READ"), "reserch"), error);
  checkFeature(policy, "research");
  checkFeature(policy, undefined);
  const preset = await loadPolicy({});
  assert.throws(() => checkFeature(preset, "x"), /\(cautious\) has no feature "x"\. It has none/);
});

Deno.test("random policies resolve as the four layers say", async () => {
  const random = seeded();
  const order = ["APPROVE", "ASK_USER", "DENY"];
  const some = (keys) => Object.fromEntries(keys.filter(() => random.chance(0.3)).map((k) => [k, random.pick(order)]));
  const presets = () => ({
    preset: random.pick([...Object.keys(TABLE), "custom", undefined]),
    classifications: some(CLASSIFICATIONS),
  });
  const says = ({ preset, classifications }, c) =>
    classifications[c] ?? TABLE[preset === "custom" ? "cautious" : preset]?.[CLASSIFICATIONS.indexOf(c)];

  for (let round = 0; round < 2000; round++) {
    const named = { ...presets(), tools: some(["a", "b"]), features: { f: { ...presets(), overrides: some(["a"]) } } };
    const classes = [random.pick(CLASSIFICATIONS), ...random.list(2, () => random.pick(CLASSIFICATIONS))];
    const subject = { name: random.pick(["a", "b"]), classes, alwaysAsk: random.chance(0.3) };
    const feature = random.chance() ? named.features.f : undefined;

    const answers = classes.map((c) =>
      (feature && says(feature, c)) ?? says(named, c) ?? says({ preset: "cautious", classifications: {} }, c)
    );
    if (subject.alwaysAsk) answers.push("ASK_USER");
    const expected = feature?.overrides[subject.name] ?? named.tools[subject.name] ??
      order.findLast((permission) => answers.includes(permission));

    const { permission } = effectivePermission(await loadPolicy({ named }), subject, feature && "f");
    assert.equal(permission, expected, JSON.stringify({ seed: random.seed, named, subject, feature: !!feature }));
  }
});
