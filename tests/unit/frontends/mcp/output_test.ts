import { ToolSchema } from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import assert from "node:assert/strict";
import { z } from "zod";
import { publishedOutputSchema, toolResult } from "../../../../runtime/frontends/mcp/tool_format.ts";

const tree = z.object({
  get children() {
    return z.array(tree);
  },
});
const CASES = {
  "a closed object": [z.object({ n: z.number() }), { n: 1 }, { n: 1, notice: "Cut." }],
  "an open object": [z.looseObject({}), { notice: 5 }, { notice: 5, _notice: "Cut." }],
  "an object with its own notice": [z.object({ notice: z.number() }), { notice: 5 }, { notice: 5, _notice: "Cut." }],
  "a recursive object": [tree, { children: [{ children: [] }] }, { children: [{ children: [] }], notice: "Cut." }],
  "a record": [z.record(z.string(), z.number()), { a: 1 }],
  "a union": [z.union([z.object({ a: z.number() }), z.string()]), { a: 1 }],
  "a list with references": [z.array(tree), [{ children: [{ children: [] }] }]],
  "a text that was cut": [z.array(z.object({ pattern: z.base64() })).min(5), [{ pattern: "AAAA\n[cut]" }]],
  "a string": [z.string(), "text"],
  "null": [z.null(), null],
};

for (const [kind, [type, data, expected = { result: data, notice: "Cut." }]] of Object.entries(CASES)) {
  Deno.test(`${kind} is published as an object that a validating client accepts, with or without a notice`, () => {
    const schema = z.toJSONSchema(type);
    const outputSchema = publishedOutputSchema(schema);
    ToolSchema.parse({ name: "tool", inputSchema: { type: "object" }, outputSchema });
    const validate = new AjvJsonSchemaValidator().getValidator(outputSchema);
    const noted = toolResult({ success: true, data, notice: "Cut." }, schema);
    assert.deepEqual(noted.structuredContent, expected);
    assert.equal(noted.content.at(-1).text, "Cut.");
    assert.equal(validate(noted.structuredContent).errorMessage, undefined);
    assert.equal(validate(toolResult({ success: true, data }, schema).structuredContent).errorMessage, undefined);
  });
}
