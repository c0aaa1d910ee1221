import { Validator } from "@cfworker/json-schema";
import assert from "node:assert/strict";
import { parse } from "yaml";
import schema from "../../../policies/policy.schema.json" with { type: "json" };
import { isObject, type JsonObject } from "../../../runtime/core/json.ts";
import { policySchema } from "../../../runtime/policy/format.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import { PRESET_NAMES } from "../../../runtime/policy/policy.ts";
import { SETTINGS } from "../../../runtime/policy/settings.ts";

const read = (path: string) => Deno.readTextFileSync(new URL(`../../../${path}`, import.meta.url));
const complaint = (policy: unknown) => loadPolicy({ named: policy as JsonObject }).then(() => "", (e) => e.message);

/** The format lists its keys and words when it refuses one, so its own refusals say what the schema must hold. */
async function compare(node: unknown, wrap: (value: unknown) => unknown): Promise<void> {
  if (!isObject(node)) return;
  for (const part of [node.allOf, node.anyOf].flat()) await compare(part, wrap);
  if (Array.isArray(node.enum)) {
    const [, words] = /must be (.*), but/.exec(await complaint(wrap("?"))) ?? [];
    assert.deepEqual(node.enum, words.split(/, | or /));
  }
  if (isObject(node.properties)) {
    const [, keys] = /The keys here are (.*)\.$/.exec(await complaint(wrap({ "?": 1 }))) ?? [];
    assert.deepEqual(Object.keys(node.properties).sort(), keys.split(", ").sort());
    for (const [key, inner] of Object.entries(node.properties)) await compare(inner, (value) => wrap({ [key]: value }));
  }
  await compare(node.items, (value) => wrap([value]));
  await compare(node.additionalProperties, (value) => wrap({ name: value }));
}

Deno.test("policy.schema.json is what the format generates", () => {
  assert.deepEqual(schema, JSON.parse(JSON.stringify(policySchema())), "Run `deno task generate`.");
});

Deno.test("the manual names every setting", () => {
  const manual = read("docs/policy.md");
  const keysIn = ({ properties = {} }) => Object.entries(properties).flatMap(([key, inner]) => [key, ...keysIn(inner)]);
  const keys = Object.entries(SETTINGS).flatMap(([key, shape]) => [key, ...keysIn(shape.schema)]);
  assert.ok(keys.includes("requireKernelWall"));
  const missing = keys.filter((key) => !new RegExp(`[\`.]${key}[\`.]`).test(manual));
  assert.deepEqual(missing, [], "Describe these under Settings in docs/policy.md.");
});

Deno.test("the schema has the keys and words of the format, at every depth", () => compare(schema, (value) => value));

Deno.test("the schema and the format agree on the presets, the manual's example and some mistakes", async () => {
  const good = [
    ...PRESET_NAMES.map((name) => JSON.parse(read(`policies/${name}.json`))),
    parse(/```yaml\n([^]*?)```/.exec(read("docs/policy.md"))![1]),
  ];
  const bad = [{ rules: [{ tool: "a" }] }, { rules: [{ permission: "DENY" }] }, { tests: [{}] }, { protect: "a" }];
  const validator = new Validator(structuredClone(schema) as JsonObject, "7");
  for (const policy of [...good, ...bad]) {
    assert.equal(validator.validate(policy).valid, good.includes(policy), JSON.stringify(policy));
    assert.equal(await complaint(policy) === "", good.includes(policy), JSON.stringify(policy));
  }
});
