import assert from "node:assert/strict";
import { createPatch, FILE_HEADERS_ONLY } from "diff";
import { linesOf, piecesOf, sideBySideRows } from "../../../runtime/frontends/console/page/diff/lines.ts";
import { argumentsOf, fieldsOf, typedOf } from "../../../runtime/frontends/console/page/views/tools_fields.ts";
import { seeded } from "../../support/random.ts";

const linesBetween = (before, after, context = 3) =>
  linesOf(createPatch("a", before, after, undefined, undefined, { context, headerOptions: FILE_HEADERS_ONLY }));
const marked = (line) => piecesOf(line)?.map(({ text, changed }) => changed ? `[${text}]` : text).join("");

Deno.test("both layouts of a diff have every line, in order and with its number", () => {
  const random = seeded();
  const words = ["a", "b", "é", "--- a/x", "+++ b/x", "@@ -1 +1 @@", "\\ No", "", "\u2028", "\r."];
  const text = () => random.list(25, () => random.list(3, () => random.pick(words)).join(" ")).join("\n");
  for (let round = 0; round < 300; round++) {
    const texts = [text(), text()];
    if (texts[0] === texts[1]) continue;
    const context = random.pick([0, 3, 100]);
    const lines = linesBetween(...texts, context);
    const rows = sideBySideRows(lines);
    const message = `seed ${random.seed}, round ${round}`;
    ["oldNumber", "newNumber"].forEach((number, side) => {
      const written = texts[side].split(/(?<=\n)/).filter(Boolean).map((line) => line.replace(/\n$/, ""));
      const shown = lines.filter((line) => line[number]);
      for (const line of shown) assert.equal(line.text, written[line[number] - 1], message);
      if (context === 100) assert.equal(shown.length, written.length, message);
      assert.deepEqual(rows.map((row) => row[side]).filter((line) => line?.[number]), shown, message);
    });
    for (const line of lines) assert.equal(piecesOf(line)?.map(({ text }) => text).join("") ?? line.text, line.text);
  }
});

Deno.test("changed words are marked against the most similar line, and not at all in a rewritten one", () => {
  const [, ...lines] = linesBetween("return the sum;\n", "if (empty) stop();\nreturn the whole new sum;\n");
  assert.deepEqual(lines.map(marked), ["return the sum;", undefined, "return the [whole new ]sum;"]);
  assert.deepEqual(linesBetween("apples and pears\n", "nothing of that\n").map(marked).filter(Boolean), []);
});

Deno.test("a carriage return is dropped only if every line ends in one", () => {
  const texts = (...sides) => linesBetween(...sides).filter(({ kind }) => kind !== "note").map(({ text }) => text);
  assert.deepEqual(texts("a\r\nb\r\nend", "a\r\nc\r\nend"), ["a", "b", "c", "end"]);
  assert.deepEqual(texts("a\n", "a\r\n"), ["a", "a\r"]);
});

Deno.test("a patch whose counts no longer fit loses no line", () => {
  const lines = linesOf("--- a/k\n+++ b/k\n@@ -0,0 +1,9 @@\n+[redacted]\nstray\n+last");
  assert.deepEqual(lines.map(({ text }) => text), ["@@ -0,0 +1,9 @@", "[redacted]", "stray", "last"]);
});

Deno.test("a filled form gives arguments of the schema's types", () => {
  const cases = {
    text: [{ type: "string" }, "12", "12"],
    count: [{ anyOf: [{ type: "integer" }, { type: "null" }] }, " 12", 12],
    flag: [{ type: "boolean" }, "false", false],
    level: [{ oneOf: [{ const: 1 }, { enum: ["high"] }] }, '"high"', "high"],
    tags: [{ type: "array", items: { type: "string" } }, "a, b\n\nc\n", ["a, b", "c"]],
    edits: [{ type: "array", items: { type: "object" } }, '[{"a":1}]', [{ a: 1 }]],
    id: [{ type: ["string", "integer"] }, "latest", "latest"],
    constructor: [true, "7", 7],
  };
  const column = (index) => Object.entries(cases).map(([name, values]) => [name, values[index]]);
  const fields = fieldsOf({ properties: Object.fromEntries(column(0)), required: ["text", "count"] });
  assert.deepEqual(argumentsOf(fields, new Map(column(1))), Object.fromEntries(column(2)));
  assert.deepEqual(argumentsOf(fields, new Map()), { text: "" });
  const args = Object.fromEntries(column(2));
  assert.deepEqual(argumentsOf(fields, typedOf(fields, args)), args);
  for (const odd of [{ text: 1 }, { count: null }, { level: "low" }, { tags: ["a\nb"] }, { tags: [] }, { other: 1 }]) {
    assert.throws(() => typedOf(fields, odd), /No field can hold/, JSON.stringify(odd));
  }
  assert.throws(() => argumentsOf(fields, new Map([["count", "1,5"]])), /count must be a number/);
  assert.throws(() => argumentsOf(fields, new Map([["edits", "[{"]])), /edits must be JSON/);
});

Deno.test("a JSON field has an example of what its schema requires", () => {
  const properties = { kind: { enum: ["move"] }, at: { type: ["integer", "null"] }, note: { type: "string" } };
  const steps = { type: "array", items: { type: "object", properties, required: ["kind", "at"] } };
  const fields = fieldsOf({ properties: { steps, options: { type: "object", properties }, name: { type: "string" } } });
  const examples = [[{ kind: "move", at: 0 }], { kind: "move", at: 0, note: "" }, undefined];
  assert.deepEqual(fields.map(({ example }) => example), examples);
});
