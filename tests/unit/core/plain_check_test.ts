import assert from "node:assert/strict";
import { validate } from "@cfworker/json-schema";
import { repaired } from "../../../runtime/core/schema/branches.ts";
import { plainCheck } from "../../../runtime/core/schema/plain_check.ts";
import { seeded } from "../../support/random.ts";

const KEYS = ["a", "b", "toString"];
const SCALARS = [0, 1, 2.5, -1, "", "a", "ab", "😀", "😀😀", "7", "[1]", true, null];

Deno.test("the plain check passes only what the validator does, and what needs no repair", () => {
  const random = seeded();
  const fields = (make) => Object.fromEntries(random.list(2, () => [random.pick(KEYS), make()]));
  const keywords = {
    enum: () => random.list(4, () => random.pick(SCALARS)),
    const: () => random.pick(SCALARS),
    required: () => random.list(1, () => random.pick(KEYS)),
    additionalProperties: (depth) => random.pick([true, false, schemaOf(depth)]),
    properties: (depth) => fields(() => schemaOf(depth)),
    items: (depth) => schemaOf(depth),
    description: () => "Text.",
    ...Object.fromEntries(
      ["minimum", "maximum", "minLength", "maxLength", "minItems"].map((name) => [name, () => random.int(0, 2)]),
    ),
  };
  const schemaOf = (depth) => ({
    type: random.pick(["string", "number", "integer", "boolean", "array", "object", "object"]),
    ...Object.fromEntries(
      random.list(depth > 0 ? 2 : 0, () => random.pick(Object.keys(keywords))).map((
        one,
      ) => [one, keywords[one](depth - 1)]),
    ),
  });
  const valueOf = (depth) => {
    if (depth === 0 || random.chance()) return random.pick(SCALARS);
    return random.chance(0.3) ? random.list(2, () => valueOf(depth - 1)) : fields(() => valueOf(depth - 1));
  };
  let passed = 0;
  for (let round = 0; round < 20_000; round++) {
    const [schema, value] = [schemaOf(2), valueOf(2)];
    if (!plainCheck(schema)(value)) continue;
    passed++;
    const seen = `seed ${random.seed}: ${JSON.stringify([schema, value])}`;
    assert.ok(validate(value, structuredClone(schema), "2020-12").valid, seen);
    assert.deepEqual(repaired(schema, value), value, seen);
  }
  assert.ok(passed > 1000, `${passed} passed`);
});
