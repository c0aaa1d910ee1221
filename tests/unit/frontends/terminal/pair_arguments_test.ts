import assert from "node:assert/strict";
import { pairArguments } from "../../../../runtime/frontends/terminal/call_arguments.ts";

const schema = {
  properties: {
    path: { type: "string" },
    limit: { type: "integer" },
    deep: { type: "boolean" },
    note: { type: ["string", "null"] },
    size: { anyOf: [{ type: "number" }, { type: "null" }] },
    id: { anyOf: [{ type: "string" }, { type: "number" }] },
    level: { enum: [1, 2] },
    tags: { type: "array", items: { type: "string" } },
    sizes: { type: "array", items: { type: "number" } },
    edits: { type: "array", items: { type: "object" } },
    headers: { type: "object" },
    anything: {},
  },
};

Deno.test("key=value takes its type from the schema", () => {
  for (
    const [word, value] of [
      ["path=007", "007"],
      ["path=5", "5"],
      ["path=true", "true"],
      ["path=a=b", "a=b"],
      ["path=", ""],
      ['path={"a":1}', '{"a":1}'],
      ["limit=5", 5],
      ["limit=-5", -5],
      ["deep=true", true],
      ["deep=No", false],
      ["note=null", "null"],
      ["size=null", null],
      ["size=1.5", 1.5],
      ["id=5", 5],
      ["id=1.10", "1.10"],
      ["level=2", 2],
      ["tags=007", ["007"]],
      ["tags=", []],
      ["tags=[[Note]]", ["[[Note]]"]],
      ['tags=["a","b"]', ["a", "b"]],
      ['edits={"old":"a"}', [{ old: "a" }]],
      ['headers={"a":"b"}', { a: "b" }],
      ["anything=[1]", [1]],
      ["anything=007", "007"],
    ]
  ) assert.deepEqual(Object.values(pairArguments([word], schema)), [value], word);
});

Deno.test("a value that would change as a number is left as text for the gate to refuse", () => {
  for (const text of ["", "five", "0x10", "1e999", "9007199254740993"]) {
    assert.deepEqual(pairArguments([`limit=${text}`], schema), { limit: text });
  }
});

Deno.test("a repeated key makes an array, where the schema has one", () => {
  assert.deepEqual(pairArguments(["sizes=1", "sizes=[2,3]"], schema), { sizes: [1, 2, 3] });
  assert.throws(() => pairArguments(["path=a", "path=b"], schema), /"path" is given 2 times/);
});

Deno.test("a word that is no pair, or broken JSON, is refused by name", () => {
  assert.throws(() => pairArguments(["a.txt"], schema), /"a.txt" is not of the form key=value.*path, limit/);
  assert.throws(() => pairArguments(["edits=[{old"], schema), /"edits" is not valid JSON/);
});

Deno.test("keys that every object inherits are ordinary keys", () => {
  assert.deepEqual(Object.keys(pairArguments(["__proto__={}", "constructor=x"], schema)), ["__proto__", "constructor"]);
});
