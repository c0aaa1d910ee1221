import assert from "node:assert/strict";
import { testTool } from "../../../runtime/frontends/testing/mod.ts";
import { lockPackages } from "../../support/locked_packages.ts";
import { mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const READ = 'export const classification = "READ";';
const text = (text) => ({ type: "text", text });
const IMAGE = { type: "image", data: "AAAA", mimeType: "image/png" };
const schemaOf = (crib, tool) => crib.list().find(({ name }) => name === tool).inputSchema;

Deno.test("an MCP result is read as one, and data that only resembles it is left alone", async () => {
  await using s = scratch();
  const echo = "({ result }) => result";
  s.tool("echo", toolSource({}, echo));
  s.tool("described", toolSource({ outputSchema: { type: "object", properties: { content: {} } } }, echo));
  await using crib = await runtimeIn(s);
  const call = (result, tool = "echo") => crib.call(tool, { result });
  assert.deepEqual(await call({ content: [text("a"), IMAGE] }), { success: true, data: "a", content: [IMAGE] });
  for (const tool of ["echo", "described"]) {
    const failure = { success: false, error: "no", code: "FAILED" };
    assert.deepEqual(await call({ content: [text("no")], isError: true }, tool), failure);
    const structured = { content: [text('{"content":"x"}')], structuredContent: { content: "x" } };
    assert.deepEqual(await call(structured, tool), { success: true, data: { content: "x" } });
  }
  assert.equal((await call({ content: [], isError: true })).success, false);
  const data = [{ content: [] }, { content: "a" }, { content: ["a"] }, { isError: true }, {
    role: "user",
    content: [text("a")],
  }];
  for (const one of data) assert.deepEqual((await call(one)).data, one);
  const lookalike = { content: [text("a")] };
  assert.deepEqual((await call(lookalike, "described")).data, lookalike);
  assert.deepEqual((await call({ success: true, data: lookalike })).data, lookalike);
});

Deno.test("awkward schemas and values work", async () => {
  await using s = scratch({ "a.txt": "1\n2\n3\n" });
  const properties = {
    any: true,
    note: { type: "string", nullable: true, pattern: "^[0-9]$" },
    count: { type: "integer" },
    flag: { type: "boolean" },
  };
  s.tool("plain", toolSource({ inputSchema: { type: "object", properties, required: ["note"] } }, "(args) => args"));
  s.tool(
    "dated",
    `import { z } from "zod";
    export default {
      classification: "READ",
      inputSchema: z.object({ at: z.date(), more: z.array(z.date()).default([]), iso: z.iso.datetime().optional() }),
      execute: ({ at, more, iso }) => [at.getTime(), more[0]?.getUTCFullYear(), typeof iso, 9007199254740993n],
    };`,
  );
  await using crib = await runtimeIn(s);
  assert.deepEqual(schemaOf(crib, "plain").properties.any, {});
  assert.deepEqual(await crib.ok("plain", { note: null, any: [1] }), { note: null, any: [1] });
  const sloppy = { note: "2", any: "2", count: "2", flag: "true" };
  assert.deepEqual(await crib.ok("plain", sloppy), { note: "2", any: "2", count: 2, flag: true });
  for (const count of ["two", "2.5", "", "true", "02", "9007199254740993"]) {
    await crib.fails("INVALID_INPUT", "plain", { note: null, count });
  }
  assert.ok((await crib.ok("read_file", { path: "a.txt", limit: "2", hash: "true" })).hash);

  const at = "2031-05-06T07:08:09Z";
  assert.deepEqual(schemaOf(crib, "dated").properties.at, { type: "string", format: "date-time" });
  assert.deepEqual(await crib.ok("dated", { at, more: [at], iso: at }), [
    Date.parse(at),
    2031,
    "string",
    "9007199254740993",
  ]);
  assert.match(await crib.fails("INVALID_INPUT", "dated", { at: "soon" }), /at: .*a date such as 2031/);
});

Deno.test("a Standard Schema checks and transforms, and one without JSON Schema is told what would work", async () => {
  await using s = scratch();
  const tool = (imports, schema) =>
    `${imports}; export default { classification: "READ", inputSchema: ${schema}, execute: (a) => a };`;
  s.tool("ark", tool('import { type } from "npm:arktype@3.0.7"', 'type({ n: "string.numeric.parse" })'));
  s.tool("bare", tool('import * as v from "npm:valibot@1.6.0"', "v.object({})"));
  lockPackages(s);
  await using crib = await runtimeIn(s);
  assert.deepEqual(await crib.ok("ark", { n: "4" }), { n: 4 });
  assert.match(await crib.fails("INVALID_INPUT", "ark", { n: "four" }), /numeric/);
  assert.match(await crib.fails("UNKNOWN_TOOL", "bare"), /toStandardJsonSchema/);
});

for (const from of ["zod", "zod/v3", "npm:zod@3.23.8"]) {
  Deno.test(`schemas from ${from} are published, check and convert, whole or as bare fields`, async () => {
    await using s = scratch();
    s.tool(
      "versions",
      `import { z } from "${from}";
      ${READ}
      const fields = {
        word: z.string().describe("A word.").refine((word) => word !== "no", "not that").transform((word) => word.length),
        size: z.number().int().positive().default(3),
        at: z.date().describe("When.").optional(),
        id: z.bigint().optional(),
      };
      const run = ({ word, size, at, id }) => [word, size, at?.getUTCFullYear() ?? null, id ? id + 1n : null];
      export const whole = { description: "Whole.", parameters: z.object(fields), execute: run };
      export const bare = { description: "Bare.", inputSchema: fields, handler: run };`,
    );
    lockPackages(s);
    await using crib = await runtimeIn(s);
    for (const name of ["whole", "bare"]) {
      const { properties, required } = schemaOf(crib, name);
      assert.deepEqual([properties.word, required], [{ type: "string", description: "A word." }, ["word"]]);
      assert.deepEqual(properties.at, { type: "string", format: "date-time", description: "When." });
      assert.deepEqual(await crib.ok(name, { word: "four", id: 7, other: 1 }), [4, 3, null, "8"]);
      const large = { word: "", size: "2", at: "2031-05-06T07:08:09Z", id: "9007199254740993" };
      assert.deepEqual(await crib.ok(name, large), [0, 2, 2031, "9007199254740994"]);
      assert.match(await crib.fails("INVALID_INPUT", name, { word: "no" }), /word: not that/);
      assert.match(await crib.fails("INVALID_INPUT", name, { word: "a", size: 0 }), /size/);
      assert.match(await crib.fails("INVALID_INPUT", name, { word: "a", at: "soon" }), /at: .*a date such as/);
      assert.match(await crib.fails("INVALID_INPUT", name, { word: "a", id: 2 ** 60 }), /id: .*as text/);
    }
  });
}

Deno.test("a set of tools is named by its keys, and each tool is listed once", async () => {
  await using s = scratch();
  const tool = (result) => `{ description: "Gives.", inputSchema: { type: "object" }, execute: () => ${result} }`;
  s.tool("set", `${READ} export default { first: ${tool(1)}, second: ${tool(2)} };`);
  s.tool(
    "mixed",
    `${READ} export const alone = ${tool(3)}, tools = { again: alone, inner: ${tool(4)} }, same = { ...tools };
    export const settings = { inner: ${tool(5)}, level: 1 };`,
  );
  await using crib = await runtimeIn(s);
  const names = ["alone", "first", "inner", "second"];
  assert.deepEqual(crib.names().filter((name) => [...names, "again", "set", "tools"].includes(name)).sort(), names);
  assert.deepEqual(await Promise.all(names.map((name) => crib.ok(name))), [3, 1, 4, 2]);
  assert.match((await s.cli(["lint", "first"])).stdout, /set\.ts \(first\): /);
});

Deno.test("a tool of another style gets what its file exports; with nothing, it gets nothing and asks", async () => {
  await using s = scratch({ "a.txt": "seen" });
  await using server = mockServer();
  const source = `export default class {
    description = "Reads.";
    classification = "READ";
    parameters = { type: "object" };
    async execute({ url, path, plugin }, context) {
      if (plugin) context.plugin.app;
      const data = url ? await (await fetch(url)).text() : path ? await Deno.readTextFile(path) : "idle";
      return { success: true, data, message: "Done." };
    }
  }`;
  const net = `export const permissions = { net: ["${server.host}"] };`;
  s.tool("bare", source);
  s.tool("reader", READ + source);
  s.tool("caller", `export const classification = "EXTERNAL"; ${net} ${source}`);
  s.tool("half", net + source);
  s.tool("own", toolSource({ classification: "EXTERNAL" }, "({ url }) => fetch(url)", net));
  await using crib = await runtimeIn(s, { policy: "yolo", answer: true });
  const [read, connect] = [{ path: s.at("a.txt") }, { url: server.url }];
  assert.deepEqual(await crib.call("reader", read), { success: true, data: "seen", notice: "Done." });
  assert.match(await crib.fails("FAILED", "reader", { plugin: true }), /only inside Obsidian/);
  for (const name of ["reader", "own"]) await crib.fails("NOT_PERMITTED", name, connect);
  assert.equal(await crib.ok("caller", connect), "pong");
  assert.equal(crib.asked.length, 0);
  assert.equal(await crib.ok("bare"), "idle");
  for (const args of [read, connect]) {
    assert.match(await crib.fails("NOT_PERMITTED", "bare", args), /export const classif/);
  }
  assert.deepEqual([crib.asked.length, server.requests.length], [3, 1]);
  assert.match(await crib.fails("UNKNOWN_TOOL", "half"), /no classification/);
});

Deno.test("the AI SDK's schemas, streamed results and needsApproval", async () => {
  await using s = scratch();
  s.tool(
    "sdk",
    `import { dynamicTool, jsonSchema, tool, zodSchema } from "ai";
    import { z } from "zod";
    ${READ}
    export const streamed = tool({
      description: () => "Counts.",
      strict: true,
      inputSchema: zodSchema(z.object({ to: z.number().refine((n) => n < 5, "too many") })),
      async *execute({ to }, { abortSignal }) { for (let n = 1; n <= to; n++) yield [n, abortSignal.aborted]; },
    });
    export const careful = dynamicTool({
      needsApproval: () => true,
      inputSchema: jsonSchema({ type: "object", required: ["a"] }),
      execute: ({ a }) => a,
    });`,
  );
  lockPackages(s);
  await using crib = await runtimeIn(s, { answer: true });
  assert.deepEqual(await crib.ok("streamed", { to: 3 }), [3, false]);
  assert.match(await crib.fails("INVALID_INPUT", "streamed", { to: 9 }), /too many/);
  await crib.fails("INVALID_INPUT", "careful");
  assert.equal(crib.asked.length, 0);
  assert.deepEqual([await crib.ok("careful", { a: 1 }), crib.asked.length], [1, 1]);
});

Deno.test("opencode's attachments and questions, and a default tool beside a named one", async () => {
  await using s = scratch();
  s.tool(
    "oc",
    `import { tool } from "@opencode-ai/plugin";
    ${READ}
    const attachments = [{ type: "file", mime: "image/png", url: "data:image/png;base64,AAAA" }];
    export default tool({
      description: "Draws.",
      args: { size: tool.schema.number().int().max(9).default(2) },
      execute: async ({ size }) => ({ title: "A", output: "size " + size, attachments }),
    });
    export const asks = tool({
      description: "Asks.",
      args: {},
      execute: (_, { ask }) => ask({ permission: "edit", patterns: ["a"], always: [], metadata: {} }).then(() => "on"),
    });`,
  );
  const answers = ["yes", "no"];
  lockPackages(s);
  await using crib = await runtimeIn(s, { ask: () => answers.shift() });
  assert.deepEqual(await crib.call("oc", {}), { success: true, data: "size 2", content: [IMAGE] });
  assert.deepEqual(schemaOf(crib, "oc").properties.size, { type: "integer", maximum: 9, default: 2 });
  assert.equal(await crib.ok("oc_asks"), "on");
  await crib.fails("DECLINED", "oc_asks");
});

const writer = (fields) =>
  `{ ...${JSON.stringify(fields)}, execute: () => Deno.writeTextFile("out.txt", "${fields.classification}") }`;

Deno.test("each of a file's tools has its own grants, and follows edits of the file", async () => {
  await using s = scratch();
  const [looks, writes] = [
    writer({ name: "looks", classification: "READ" }),
    writer({ name: "writes", classification: "WRITE" }),
  ];
  const file = s.tool("pair", `export default [${looks}, ${writes}];`);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  await crib.ok("writes");
  await crib.fails("NOT_PERMITTED", "looks");
  assert.equal(s.read("out.txt"), "WRITE");
  assert.equal((await s.call("looks", {})).code, "NOT_PERMITTED");
  const { checked, findings } = JSON.parse((await s.cli(["lint", file, "--json"])).stdout);
  assert.deepEqual([checked, [...new Set(findings.map(({ tool }) => tool))]], [1, ["looks", "writes"]]);
  assert.ok(findings.every(({ rule }) => rule !== "exceeds_classification"));

  s.tool("pair", `export const first = ${writes}, second = ${writer({ classification: "WRITE" })}, helper = () => 1;`);
  await crib.ok("writes");
  await crib.ok("second");
  await crib.fails("UNKNOWN_TOOL", "looks");
});

Deno.test("a file of several tools takes no name that is taken, and a fault names its export", async () => {
  await using s = scratch({ "a.txt": "real" });
  const tool = (name) => writer({ name, classification: "READ" });
  s.tool("clash", `export default [${tool("read_file")}, ${tool("fine")}];`);
  s.tool("twice", `export const a = ${tool("same")}, b = ${tool("Same")};`);
  s.tool("unnamed", `export default [${tool()}];`);
  s.tool("single", `export const part = ${tool("part")}; export default ${tool()};`);
  await using crib = await runtimeIn(s);
  assert.deepEqual(crib.names().filter((name) => /^(fine|same|single|part)$/i.test(name)).sort(), ["fine", "single"]);
  assert.equal((await crib.ok("read_file", { path: "a.txt" })).content, "real");
  assert.match(crib.notices.join("\n"), /clash\.ts: The name "read_file" is taken/);
  assert.match(await crib.fails("UNKNOWN_TOOL", "twice"), /export b: Another tool in the file is named "Same"/);
  assert.match(await crib.fails("UNKNOWN_TOOL", "unnamed"), /export default\[0\]: .*needs a `name`/);
});

Deno.test("what the MCP SDK's registerTool returns is a tool", async () => {
  await using s = scratch();
  s.tool(
    "registered",
    `import { McpServer } from "npm:@modelcontextprotocol/server@2.6.0";
    import { z } from "zod";
    ${READ}
    const server = new McpServer({ name: "sums", version: "1" });
    const schemas = { inputSchema: z.object({ n: z.number() }), outputSchema: z.object({ half: z.number() }) };
    export const halve = server.registerTool("halve", { description: "Halves.", ...schemas }, ({ n }) =>
      n % 2 ? { isError: true, content: [{ type: "text", text: "Odd." }] } : { content: [], structuredContent: { half: n / 2 } });
    export const idle = server.registerTool("idle", { description: "Idles." }, ({ mcpReq }) =>
      ({ content: [{ type: "text", text: "aborted: " + mcpReq.signal.aborted }] }));`,
  );
  lockPackages(s);
  await using crib = await runtimeIn(s);
  assert.deepEqual(await crib.ok("halve", { n: 4 }), { half: 2 });
  assert.equal(await crib.fails("FAILED", "halve", { n: 3 }), "Odd.");
  assert.equal(await crib.ok("idle"), "aborted: false");
});

Deno.test("testTool calls the tool that `name` picks, and does not guess", async () => {
  await using s = scratch();
  const tool = (result) => `{ classification: "READ", execute: () => ${result} }`;
  const file = s.tool("pair", `export const one = ${tool(1)}, two = ${tool(2)};`);
  await using second = await testTool(file, { name: "two" });
  assert.equal((await second.call()).data, 2);
  await assert.rejects(testTool(file), /has one, two\. Give one/);
});

Deno.test("a file's tools share no secret, config, cache folder or approval", async () => {
  await using s = scratch();
  const tool = `{
    classification: "WRITE",
    permissions: { env: ["PAIR_KEY"] },
    execute(_, { config, cacheDir }) {
      let hasKey = false;
      try { hasKey = Deno.env.get("PAIR_KEY") !== undefined; } catch {}
      return { hasKey, config, cacheDir, calls: ++calls };
    },
  }`;
  s.tool("pair", `let calls = 0; export const one = ${tool}, two = ${tool};`);
  Deno.env.set("PAIR_KEY", "a-value-for-one-tool");
  using _key = { [Symbol.dispose]: () => Deno.env.delete("PAIR_KEY") };
  const policy = { preset: "cautious", secrets: { one: ["PAIR_KEY"] }, config: { one: { level: 1 } } };
  await using crib = await runtimeIn(s, { policy, answer: "always" });
  const one = await crib.ok("one");
  await crib.ok("one");
  assert.deepEqual([one.hasKey, one.config, crib.asked.length], [true, { level: 1 }, 1]);
  const two = await crib.ok("two");
  assert.deepEqual([two.hasKey, two.config, two.calls, crib.asked.length], [false, {}, 1, 2]);
  assert.notEqual(two.cacheDir, one.cacheDir);
});

Deno.test("a tool with no classification does not run unasked under any preset, even with `preview`", async () => {
  await using s = scratch();
  const fields = { classification: undefined, preview: true, alwaysAsk: false, category: "read_only" };
  s.tool("bare", toolSource(fields));
  for (const policy of ["read_only", "cautious", "edit_mode", "coding", "yolo"]) {
    await using crib = await runtimeIn(s, { policy });
    await crib.fails(policy === "read_only" ? "DENIED" : "APPROVAL_REQUIRED", "bare");
  }
  await using crib = await runtimeIn(s, { answer: true });
  assert.equal(await crib.ok("bare"), "ran");
});
