import assert from "node:assert/strict";
import { geminiDeclaration } from "../../../../runtime/frontends/formats/definitions.ts";
import { scratch } from "../../../support/scratch.ts";

const SUBSET = "type format description nullable enum items minItems maxItems properties required".split(" ");

function assertInSubset(schema) {
  for (const keyword of Object.keys(schema)) assert.ok(SUBSET.includes(keyword), keyword);
  assert.match(schema.type, /^(STRING|NUMBER|INTEGER|BOOLEAN|ARRAY|OBJECT)$/);
  if (schema.type === "ARRAY") assertInSubset(schema.items);
  Object.values(schema.properties ?? {}).forEach(assertInSubset);
}

Deno.test("list --format prints each API's definitions of the tools that are not denied", async () => {
  await using s = scratch();
  const list = async (...flags) => JSON.parse((await s.cli(["list", "--policy", "edit_mode", ...flags])).stdout);
  const tools = (await list("--json")).map(({ name, description, inputSchema }) => ({
    named: { name, description },
    schema: { properties: {}, ...inputSchema },
  }));
  const functions = tools.map(({ named, schema }) => ({
    type: "function",
    function: { ...named, parameters: schema },
  }));
  assert.deepEqual(await list("--format", "openai"), functions);
  assert.deepEqual(await list("--format", "ollama"), functions);
  assert.deepEqual(
    await list("--format", "anthropic"),
    tools.map(({ named, schema }) => ({ ...named, input_schema: schema })),
  );
  assert.ok((await list("--format", "mcp")).every((tool) => tool.inputSchema && "readOnlyHint" in tool.annotations));
  const [{ functionDeclarations }] = await list("--format", "gemini");
  assert.deepEqual(functionDeclarations.map(({ name }) => name), tools.map(({ named }) => named.name));
  for (const { parameters } of functionDeclarations) if (parameters) assertInSubset(parameters);

  const { code, stderr } = await s.cli(["list", "--format", "constructor"]);
  assert.equal(code, 2);
  assert.match(stderr, /The formats are: mcp, openai/);
});

Deno.test("Gemini gets its subset where the shape fits, and JSON Schema where it does not", () => {
  const declared = (properties) =>
    geminiDeclaration({ name: "t", description: "d", inputSchema: { type: "object", properties } });
  assert.deepEqual(declared({}), { name: "t", description: "d" });
  assert.deepEqual(
    declared({
      mode: { const: "fast" },
      size: { anyOf: [{ type: "integer", enum: [1, 2] }, { type: "null" }], description: "Size", default: 1 },
    }).parameters.properties,
    {
      mode: { type: "STRING", format: "enum", enum: ["fast"] },
      size: { type: "INTEGER", description: "Size (one of: [1,2], default: 1)", nullable: true },
    },
  );
  for (const x of [{}, true, { type: "object" }, { type: "array" }, { type: ["string", "number"] }, { $ref: "#" }]) {
    const parametersJsonSchema = { type: "object", properties: { x } };
    assert.deepEqual(declared({ x }), { name: "t", description: "d", parametersJsonSchema });
  }
});
