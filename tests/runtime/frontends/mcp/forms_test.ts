import assert from "node:assert/strict";
import { parkedIn } from "../../../support/approvals.ts";
import { accept, codeOf, connectMcp, GENERATIONS, rawMcp } from "../../../support/mcp_client.ts";
import { plainTool } from "../../../support/running.ts";
import { scratch } from "../../../support/scratch.ts";

const BOOKING = `import { defineTool, z } from "toolcrib";
const fields = z.object({
  email: z.email().describe("Where the ticket goes"),
  seats: z.int().min(1).default(1),
  decision: z.union([z.literal("a").meta({ title: "Aisle" }), z.literal("w").meta({ title: "Window" })]),
  extras: z.array(z.enum(["tea", "cake"])).optional(),
});
export default defineTool({
  description: "Book.",
  classification: "READ",
  execute: (_args, ctx) => ctx.ask("Which seat?\\nAllow this call?", fields),
});`;

for (const generation of GENERATIONS) {
  Deno.test(`${generation}: a form that is cancelled parks its call, and an answer to that lets it pass once`, async () => {
    await using s = scratch();
    const responses = [{ action: "cancel" }, { action: "decline" }];
    await using mcp = await connectMcp(s, { generation, onForm: () => responses.shift() });
    const write = () => mcp.call("write_file", { path: "a.txt", content: "x" });
    const parked = await write();
    assert.match(parked.content[0].text, /^APPROVAL_REQUIRED.*closed with no answer.*toolcrib approve/);
    assert.ok(!s.exists("a.txt"));

    const calls = parkedIn(s);
    await calls.answer((await calls.list())[0], "yes");
    assert.deepEqual([codeOf(await write()), s.read("a.txt"), responses.length], [undefined, "x", 1]);
    Deno.removeSync(s.at("a.txt"));
    assert.deepEqual([codeOf(await write()), await calls.list()], ["DECLINED", []]);

    responses.push({ action: "cancel" }, { action: "decline" });
    assert.deepEqual([codeOf(await write()), (await calls.list()).length], ["APPROVAL_REQUIRED", 1]);
    assert.deepEqual([codeOf(await write()), await calls.list()], ["DECLINED", []]);
  });

  Deno.test(`${generation}: a tool's form has typed fields, cannot pass for an approval, and is checked`, async () => {
    await using s = scratch();
    s.tool("book", BOOKING);
    const forms = [];
    const good = { email: "a@example.com", _decision: "w", extras: ["tea"] };
    const responses = [accept({ ...good, email: "nobody" }), accept({ ...good, more: 1 }), { action: "decline" }];
    await using mcp = await connectMcp(s, { generation, onForm: (form) => responses[forms.push(form) - 1] });
    await mcp.tools((tools) => tools.book);
    const { structuredContent } = await mcp.call("book");
    assert.deepEqual(structuredContent, { email: "a@example.com", seats: 1, decision: "w", extras: ["tea"] });
    assert.equal(codeOf(await mcp.call("book")), "DECLINED");

    const [{ message, requestedSchema }, second] = forms;
    assert.match(message, /^The tool book has a form.*no permission\.\n\n> Which seat\?\n> Allow this call\?$/);
    assert.deepEqual(requestedSchema.required, ["email", "_decision"]);
    assert.deepEqual(requestedSchema.properties, {
      email: { type: "string", title: "book: email", description: "Where the ticket goes", format: "email" },
      seats: { type: "integer", title: "book: seats", default: 1, minimum: 1 },
      _decision: {
        type: "string",
        title: "book: decision",
        oneOf: [{ const: "a", title: "Aisle" }, { const: "w", title: "Window" }],
      },
      extras: { type: "array", title: "book: extras", items: { type: "string", enum: ["tea", "cake"] } },
    });
    assert.match(second.message, /did not fit.*email/);
  });
}

Deno.test("where there is no form with lists, the fields are asked for one by one", async () => {
  await using s = scratch();
  s.tool("book", BOOKING);
  const answers = ["accept", "a@example.com", "3", "Window", "tea, cake"];
  const booking = { email: "a@example.com", seats: 3, decision: "w", extras: ["tea", "cake"] };
  assert.deepEqual((await s.call("book", {}, [], { stdin: answers.join("\n") })).data, booking);

  await using server = rawMcp(s);
  await server.initialize({ elicitation: {} }, "2025-06-18");
  const replied = server.request("tools/call", { name: "book" });
  const seen = new Set();
  for (const answer of answers) {
    const form = await server.received((sent) => sent.method === "elicitation/create" && !seen.has(sent));
    seen.add(form);
    server.send({ id: form.id, result: accept({ answer }) });
  }
  assert.deepEqual((await replied).result.structuredContent, booking);
});

Deno.test("a form in JSON Schema is checked too, and one that no client could show is refused by name", async () => {
  await using s = scratch();
  const asking = (properties) =>
    plainTool(`(_, ctx) => ctx.ask("?", ${JSON.stringify({ type: "object", properties, required: ["n"] })})`);
  s.tool("count", asking({ n: { type: "integer", maximum: 5 } }));
  s.tool("nested", asking({ n: { type: "object" } }));
  const responses = [{ n: "2" }, { n: 6 }, {}, { n: 2 }].map(accept);
  await using mcp = await connectMcp(s, { onForm: () => responses.shift() });
  await mcp.tools((tools) => tools.count && tools.nested);
  assert.equal(codeOf(await mcp.call("count")), "DECLINED");
  assert.deepEqual((await mcp.call("count")).structuredContent, { n: 2 });
  assert.match((await mcp.call("nested")).content[0].text, /cannot show this form: "n" is not a text/);
});

Deno.test("the argument that Gemini CLI adds is dropped, unless it is the tool's own", async () => {
  await using s = scratch({ "a.txt": "one two" });
  s.tool("own", plainTool("(args) => args", { wait_for_previous: { type: "boolean" } }));
  const extra = { wait_for_previous: true };
  await using mcp = await connectMcp(s);
  await mcp.tools((tools) => tools.own);
  assert.equal((await mcp.call("word_count", { path: "a.txt", ...extra })).structuredContent.words, 2);
  assert.equal(codeOf(await mcp.call("word_count", { path: "a.txt", other: true })), "INVALID_INPUT");
  assert.deepEqual((await mcp.call("own", extra)).structuredContent, extra);
  await using compact = await connectMcp(s, { args: ["--compact"] });
  const counted = await compact.call("call_tool", { name: "word_count", arguments: { path: "a.txt" }, ...extra });
  assert.equal(counted.structuredContent.words, 2);
});
