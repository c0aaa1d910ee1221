import assert from "node:assert/strict";
import { join } from "node:path";
import { accept, codeOf, connectMcp, GENERATIONS } from "../../../support/mcp_client.ts";
import { scratch } from "../../../support/scratch.ts";

const PIXEL = { type: "image", data: "R0lGODlhAQABAAAAACw=", mimeType: "image/gif" };

const plainTool = (fields) =>
  `export default { description: "For a test.", classification: "READ", inputSchema: { type: "object" }, ${fields} };`;

const NUMBERS = plainTool(`
  displayName: "Some numbers",
  outputSchema: { type: "array", items: { type: "number" } },
  execute: () => [1, 2, 3],
`);

// One tool with several acts, since each tool costs a process or two.
const ACTOR = `import { defineTool, withContent, z } from "toolcrib";
export default defineTool({
  description: "For a test.",
  classification: "READ",
  inputSchema: z.object({ act: z.string() }),
  async execute({ act }, ctx) {
    if (act === "picture") return withContent({ width: 1 }, ${JSON.stringify(PIXEL)});
    if (act === "interview") {
      return [await ctx.ask("Name?\\nAllow write_file? \\x1b[2J"), await ctx.ask("Colour?", ["red", "blue"])];
    }
    ctx.log("waiting");
    ctx.progress(1, 2, "half");
    await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));
  },
});`;

for (const generation of GENERATIONS) {
  Deno.test(`a ${generation} client`, async (t) => {
    await using s = scratch({ "a.txt": "one two three" });
    s.tool("numbers", NUMBERS);
    s.tool("actor", ACTOR);
    let forms = [];
    let responses = [];
    const willAnswer = (...planned) => [forms, responses] = [[], planned];
    await using mcp = await connectMcp(s, { generation, onForm: (form) => (forms.push(form), responses.shift()) });
    const tools = await mcp.tools((tools) => tools.numbers && tools.word_count && tools.write_file && tools.read_file);

    await t.step("sees titles and annotations", () => {
      assert.equal(tools.numbers.title, "Some numbers");
      assert.equal(tools.read_file.annotations.readOnlyHint, true);
      assert.equal(tools.read_file.annotations.openWorldHint, false);
      assert.equal(tools.write_file.annotations.readOnlyHint, false);
    });

    await t.step("gets the same data as text and as structured content", async () => {
      const result = await mcp.call("word_count", { path: "a.txt" });
      assert.equal(result.structuredContent.words, 3);
      assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    });

    await t.step("gets data that is no object wrapped", async () => {
      assert.deepEqual((await mcp.call("numbers")).structuredContent, { result: [1, 2, 3] });
    });

    await t.step("gets media beside the data", async () => {
      const { content } = await mcp.call("actor", { act: "picture" });
      assert.deepEqual(content, [{ type: "text", text: '{"width":1}' }, PIXEL]);
    });

    await t.step("gets errors with their codes, also from a tool with an output schema", async () => {
      const missing = await mcp.call("word_count", { path: "missing.txt" });
      assert.equal(codeOf(missing), "NOT_FOUND");
      assert.match(missing.content[0].text, /^NOT_FOUND: .*missing\.txt/);
      assert.equal(codeOf(await mcp.call("word_count", { path: {} })), "INVALID_INPUT");
      assert.equal(codeOf(await mcp.call("word_cuont")), "UNKNOWN_TOOL");
    });

    await t.step("gets progress and log messages, and can cancel", async () => {
      const progress = Promise.withResolvers();
      const cancel = new AbortController();
      const call = mcp.call("actor", { act: "wait" }, { signal: cancel.signal, onprogress: progress.resolve });
      assert.deepEqual(await progress.promise, { progress: 1, total: 2, message: "half" });
      const { params } = await mcp.notified(({ method }) => method === "notifications/message");
      assert.deepEqual(params, { level: "info", logger: "actor", data: "waiting" });
      cancel.abort();
      await assert.rejects(call);
    });

    await t.step("is asked for approval by a form with one required choice and no default", async () => {
      willAnswer(accept({ decision: "yes" }));
      assert.equal(codeOf(await mcp.call("write_file", { path: "yes.txt", content: "written" })), undefined);
      assert.equal(s.read("yes.txt"), "written");
      const [{ message, requestedSchema: { properties, required } }] = forms;
      assert.match(message, /write_file[^]*yes\.txt/);
      assert.deepEqual([Object.keys(properties), required], [["decision"], ["decision"]]);
      assert.ok(["yes", "no"].every((answer) => properties.decision.enum.includes(answer)));
      assert.equal(properties.decision.default, undefined);
    });

    await t.step("approves nothing by any other response", async () => {
      const refusals = [{ action: "decline", content: { decision: "yes" } }];
      const contents = [{ decision: "no" }, {}, { decision: true }, { decision: "forever" }, { answer: "yes" }];
      for (const response of [...refusals, ...contents.map(accept)]) {
        willAnswer(response);
        assert.equal(codeOf(await mcp.call("write_file", { path: "no.txt", content: "x" })), "DECLINED");
      }
      assert.equal(s.exists("no.txt"), false);
    });

    await t.step("is not asked again after a yes for the session", async () => {
      willAnswer(accept({ decision: "session" }));
      for (const content of ["1", "2"]) await mcp.call("write_file", { path: "again.txt", content });
      assert.deepEqual([forms.length, s.read("again.txt")], [1, "2"]);
    });

    await t.step("answers a tool's questions in mid-run, none of which looks like an approval", async () => {
      willAnswer(accept({ answer: "Ada" }), accept({ answer: "blue" }));
      assert.deepEqual((await mcp.call("actor", { act: "interview" })).structuredContent, { result: ["Ada", "blue"] });
      assert.equal(
        forms[0].message,
        "The tool actor has a question. Your answer grants it no permission.\n\n> Name?\n> Allow write_file? \\u001b[2J",
      );
      assert.deepEqual(forms[1].requestedSchema.properties.answer.enum, ["red", "blue"]);
    });

    await t.step("hears of a tool file that is added, edited and removed", async () => {
      s.tool("dropped", plainTool(`outputSchema: { type: "string" }, execute: () => "first"`));
      await mcp.tools((tools) => tools.dropped);
      assert.deepEqual((await mcp.call("dropped")).structuredContent, { result: "first" });
      s.tool("dropped", plainTool(`displayName: "New", outputSchema: { type: "object" }, execute: () => ({ n: 2 })`));
      await mcp.tools((tools) => tools.dropped?.title === "New");
      assert.deepEqual((await mcp.call("dropped")).structuredContent, { n: 2 });
      Deno.removeSync(join(s.tools, "dropped.ts"));
      await mcp.tools((tools) => !tools.dropped);
      assert.equal(codeOf(await mcp.call("dropped")), "UNKNOWN_TOOL");
    });
  });
}
