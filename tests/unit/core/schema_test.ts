import assert from "node:assert/strict";
import { repaired } from "../../../runtime/core/schema/branches.ts";
import { checker } from "../../../runtime/core/schema/check.ts";
import { structureOf } from "../../../runtime/core/schema/rewrite.ts";
import { seeded } from "../../support/random.ts";

function generators() {
  const random = seeded();
  const key = () => random.pick(["a", "b", "constructor"]);
  const leaves = [{ type: "string" }, { type: "string", pattern: "^x" }, { type: "null" }, { enum: [1, "x"] }, {}];
  const schema = (depth) => {
    const inner = () => schema(depth - 1);
    return depth === 0 ? random.pick(leaves) : random.pick([
      inner,
      () => ({ type: "array", items: inner(), ...random.chance(0.3) && { uniqueItems: true } }),
      () => ({ type: "object", properties: { [key()]: inner() }, required: random.list(1, key) }),
      () => ({ type: "object", properties: { [key()]: inner() }, additionalProperties: false }),
      () => ({ [random.pick(["anyOf", "oneOf", "allOf"])]: [inner(), inner()] }),
      () => ({ not: inner() }),
    ])();
  };
  const value = (depth) =>
    depth === 0 || random.chance(0.4)
      ? random.pick(["x", "y", "[1]", '{"a":1}', 1, null])
      : random.chance(0.5)
      ? random.list(2, () => value(depth - 1))
      : Object.fromEntries(random.list(2, () => [key(), value(depth - 1)]));
  return { schema, value };
}

Deno.test("the host's check never refuses what the whole schema accepts", () => {
  const { schema, value } = generators();
  for (let round = 0; round < 4000; round++) {
    const [whole, given] = [schema(3), value(3)];
    if (checker(whole)(given).length > 0) continue;
    assert.deepEqual(checker(structureOf(whole))(given), [], JSON.stringify([whole, given]));
  }
});

Deno.test("repairing leaves a valid value valid", () => {
  const { schema, value } = generators();
  for (let round = 0; round < 4000; round++) {
    const [whole, given] = [schema(2), value(3)];
    if (/"(not|oneOf|anyOf)"/.test(JSON.stringify(whole)) || checker(whole)(given).length > 0) continue;
    assert.deepEqual(repaired(whole, given), given, JSON.stringify([whole, given]));
  }
});
