import assert from "node:assert/strict";
import { checker } from "../../../runtime/core/schema/check.ts";
import { modelSchema } from "../../../runtime/catalog/model_schema.ts";
import { seeded } from "../../support/random.ts";

const published = (field) => modelSchema({ type: "object", properties: { field } }).properties.field;

Deno.test("what a grammar cannot hold moves to the description, and the rest stays", () => {
  for (
    const kept of [{ maxLength: 1000 }, { pattern: "^[^a-f]{64}$" }, { properties: { maxLength: {}, pattern: {} } }]
  ) {
    assert.deepEqual(published(kept), kept);
  }
  assert.deepEqual(published({ description: "Text", minLength: 1, maxLength: 2000 }), {
    description: "Text (maxLength: 2000)",
    minLength: 1,
  });
  for (const pattern of ["abc", "^\\d+$", "^(?!a).$", "^a{1,3000}$", "^a$|^b$"]) {
    assert.deepEqual(published({ items: { pattern } }), { items: { description: `(pattern: ${pattern})` } });
  }
  assert.deepEqual(published({ format: "email", pattern: "^\\w@$" }), { format: "email" });
  assert.equal(published({ format: "starts_with", pattern: "^PR-.*" }).description, "(pattern: ^PR-.*)");
});

Deno.test("every list has one schema for its items", () => {
  const [type, pair] = ["array", [{ type: "string" }, { type: "integer" }]];
  assert.deepEqual(published({ type }), { type, items: {} });
  assert.deepEqual(published({ type, items: pair }), { type, prefixItems: pair, items: {} });
  assert.deepEqual(published({ type, prefixItems: pair, items: false }), {
    type,
    prefixItems: pair,
    items: { anyOf: pair },
    maxItems: 2,
  });
});

Deno.test("a client that checks arguments against the published schema refuses none that the tool takes", () => {
  const random = seeded();
  const leaves = [{ pattern: "a" }, { pattern: "^\\d+$" }, { pattern: "^b$" }, { minLength: 1001 }, {
    maxLength: 1001,
  }];
  const schemaOf = (depth) => {
    if (depth === 0) return random.pick(leaves);
    const inner = () => schemaOf(random.int(0, depth - 1));
    const list = { [random.pick(["anyOf", "oneOf", "allOf"])]: [inner(), inner()] };
    return random.pick([list, list, { not: inner() }, { if: inner(), then: inner() }]);
  };
  let taken = 0;
  for (let i = 0; i < 300; i++) {
    const schema = { type: "object", properties: { field: schemaOf(3) } };
    for (const field of ["a", "b", "12", "a".repeat(1002)]) {
      if (checker(schema)({ field }).length > 0) continue;
      taken++;
      assert.deepEqual(checker(modelSchema(schema))({ field }), [], `seed ${random.seed}: ${JSON.stringify(schema)}`);
    }
  }
  assert.ok(taken > 100);
});
