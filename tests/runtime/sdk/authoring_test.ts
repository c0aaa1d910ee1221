import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../../support/scratch.ts";

const zodTool = (fields, classification = "READ") => `
  import { defineTool, pathArg, ToolError, z } from "toolcrib";
  export default defineTool({ description: "For a test.", classification: "${classification}", ${fields} });`;

Deno.test("invalid input is refused before anyone is asked, naming the field and what would work", async () => {
  await using s = scratch();
  const schema = `z.strictObject({
    mode: z.enum(["fast", "slow"]),
    items: z.array(z.object({ count: z.int().min(1) })).optional(),
    code: z.string().regex(/^[A-Z]+$/).optional(),
    even: z.number().refine((n) => n % 2 === 0, "must be even").optional(),
    path: pathArg().optional(),
  })`;
  s.tool("strict", zodTool(`inputSchema: ${schema}, execute: (args) => args`, "WRITE"));
  await using crib = await runtimeIn(s, { answer: true });
  const cases = [
    [{}, /"mode" is missing: give one of "fast", "slow"/],
    [{ mode: "fats" }, /Did you mean "fast"/],
    [{ mode: "fast", items: [{ count: 0 }] }, /"items\[0\]\.count" must be at least 1/],
    [{ mode: "fast", itmes: [] }, /Did you mean "items"/],
    [{ mode: "fast", code: "abc" }, /code: .*\^\[A-Z\]/],
    [{ mode: "fast", even: 3 }, /even: must be even/],
    [[], /must be an object/],
    [{ mode: 1n }, /not JSON/],
  ];
  for (const [args, message] of cases) assert.match(await crib.fails("INVALID_INPUT", "strict", args), message);
  await crib.fails("NOT_PERMITTED", "strict", { mode: "fast", path: "a/../../x" });
  await crib.fails("LIMIT", "strict", { mode: "x".repeat(17 * 2 ** 20) });
  assert.equal(crib.asked.length, 0);

  const sloppy = { mode: "fast", items: '[{"count": 2}]', code: null, path: s.at("a/./b/../c") };
  const clean = { mode: "fast", items: [{ count: 2 }], path: "a/c" };
  assert.deepEqual([await crib.ok("strict", sloppy), crib.asked[0].args], [clean, clean]);
});

Deno.test("defaults are filled in, a computed one afresh for each call", async () => {
  await using s = scratch();
  s.tool(
    "computed",
    zodTool("inputSchema: z.object({ id: z.string().default(() => crypto.randomUUID()) }), execute: (a) => a.id"),
  );
  s.tool(
    "plain",
    toolSource({ inputSchema: { type: "object", properties: { n: { type: "number", default: 3 } } } }, "(a) => a"),
  );
  await using crib = await runtimeIn(s);
  assert.notEqual(await crib.ok("computed"), await crib.ok("computed"));
  assert.deepEqual(await crib.ok("plain"), { n: 3 });
});

Deno.test("a union is published as one object, and checked as the union that it is", async () => {
  await using s = scratch();
  const union = `z.discriminatedUnion("op", [
    z.strictObject({ op: z.literal("add"), n: z.number() }),
    z.strictObject({ op: z.literal("say"), text: z.string() }),
  ])`;
  s.tool("either", zodTool(`inputSchema: ${union}, execute: (args) => args.op`));
  await using crib = await runtimeIn(s);
  const { inputSchema } = crib.list().find(({ name }) => name === "either");
  assert.deepEqual(Object.keys(inputSchema).sort(), ["additionalProperties", "properties", "required", "type"]);
  assert.deepEqual(inputSchema.properties.op.enum, ["add", "say"]);
  assert.equal(await crib.ok("either", { op: "add", n: 1, text: null }), "add");
  assert.match(await crib.fails("INVALID_INPUT", "either", { op: "add", text: "" }), /"n" is missing/);
});

Deno.test("a pattern that backtracks for ever times the tool out, and not the host", async () => {
  await using s = scratch();
  const inputSchema = { type: "object", properties: { text: { type: "string", pattern: "^(a+)+$" } } };
  s.tool("slow", toolSource({ inputSchema, limits: { timeoutMs: 500 } }));
  await using crib = await runtimeIn(s);
  await crib.fails("TIMEOUT", "slow", { text: `${"a".repeat(60)}!` });
});

Deno.test("every way of returning and of failing means the same", async () => {
  await using s = scratch();
  const image = { type: "image", data: "AAAA", mimeType: "image/png" };
  const ways = {
    "7": { success: true, data: 7 },
    "undefined": { success: true, data: null },
    "({ success: true, data: [1] })": { success: true, data: [1] },
    "({ success: false, error: 'No.' })": { success: false, error: "No.", code: "FAILED" },
    "Promise.reject(new ToolError('Try b.', 'NOT_FOUND'))": { success: false, error: "Try b.", code: "NOT_FOUND" },
    [`(${JSON.stringify(image)})`]: { success: true, data: null, content: [image] },
  };
  const returns = Object.keys(ways).map((way) => `() => ${way}`).join(", ");
  s.tool("ways", zodTool(`inputSchema: z.object({ n: z.number() }), execute: ({ n }) => [${returns}][n]()`));
  await using crib = await runtimeIn(s);
  for (const [n, expected] of Object.values(ways).entries()) assert.deepEqual(await crib.call("ways", { n }), expected);
});

Deno.test("output that does not fit its schema is refused, and its changes are not made", async () => {
  await using s = scratch();
  const execute = "async (_, ctx) => (await ctx.files.write('a.txt', ''), { n: 'one' })";
  s.tool("with_zod", zodTool(`outputSchema: z.object({ n: z.number() }), execute: ${execute}`, "WRITE"));
  const outputSchema = { type: "object", properties: { n: { type: "number" } } };
  s.tool("with_json", toolSource({ classification: "WRITE", outputSchema }, execute));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const name of ["with_zod", "with_json"]) assert.match(await crib.fails("INVALID_OUTPUT", name), /\bn\b.*number/);
  assert.equal(s.exists("a.txt"), false);
});

Deno.test("ctx gives the workspace, the policy's config, a private cache folder and a way to ask", async () => {
  await using s = scratch();
  const execute = `async (_, ctx) => {
    await Deno.writeTextFile(ctx.cacheDir + "/kept", "x");
    return [Deno.cwd(), ctx.workspace, ctx.config, await ctx.ask("Which?", ["a", "b"]), ctx.cacheDir];
  }`;
  s.tool("curious", toolSource({}, execute));
  s.tool("nosy", toolSource({}, "({ folder }) => Deno.readTextFile(folder + '/kept')"));
  await using crib = await runtimeIn(s, {
    policy: { config: { curious: { n: 1 } } },
    ask: ({ options }) => options[1],
  });
  const data = await crib.ok("curious");
  assert.deepEqual(data.slice(0, 4), [s.workspace, s.workspace, { n: 1 }, "b"]);
  await crib.fails("NOT_PERMITTED", "nosy", { folder: data[4] });
});

Deno.test("ctx.call reaches the declared tools alone, through the gate, to a bounded depth", async () => {
  await using s = scratch({ "a.txt": "one two" });
  const permissions = { call: ["word_count", "write_file", "relay"] };
  s.tool("relay", toolSource({ permissions }, "async (a, ctx) => ({ inner: await ctx.call(a.tool, a.args ?? a) })"));
  await using crib = await runtimeIn(s, { policy: { tools: { relay: "APPROVE" } }, answer: false });
  const relay = async (tool, args) => (await crib.ok("relay", { tool, args })).inner;
  assert.deepEqual(await relay("word_count", { path: "a.txt" }), { success: true, data: { words: 2 } });
  assert.equal((await relay("write_file", { path: "b.txt", content: "" })).code, "DECLINED");
  assert.equal((await relay("read_file", { path: "a.txt" })).code, "NOT_PERMITTED");
  assert.match(JSON.stringify(await relay("relay")), /LIMIT/);
});

Deno.test("defineTool infers the types of the arguments and of the result from zod", async () => {
  await using s = scratch();
  const file = s.tool(
    "typed",
    `
    import { defineTool, pathArg, z } from "toolcrib";
    const about = { description: "", classification: "READ" } as const;
    const schemas = { inputSchema: z.object({ path: pathArg(), n: z.number().default(1) }), outputSchema: z.string() };
    defineTool({ ...about, ...schemas, execute: ({ path, n }) => path.repeat(n) });
    // @ts-expect-error: there is no such argument
    defineTool({ ...about, ...schemas, execute: ({ other }) => other });
    // @ts-expect-error: the result is not a string
    defineTool({ ...about, ...schemas, execute: ({ n }) => n });`,
  );
  const { code, stderr } = await run(Deno.execPath(), ["check", "--config", `${CHECKOUT}/deno.json`, file]);
  assert.equal(code, 0, stderr);
});
