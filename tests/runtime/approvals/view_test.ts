import assert from "node:assert/strict";
import { around, parkedIn } from "../../support/approvals.ts";
import { codeOf, connectMcp, GENERATIONS } from "../../support/mcp_client.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const offersView = (request) => request.choices.some(({ answer }) => answer === "view");

Deno.test("v shows the whole of a long command, and asks again", async () => {
  await using s = scratch();
  const command = `: ${"a".repeat(10_000)}; touch MIDDLE; : ${"b".repeat(10_000)}`;
  const policy = s.write("../policy.yaml", "rules: [{ tool: run_shell, permission: ASK_USER }]");
  const args = ["call", "run_shell", JSON.stringify({ command }), "--policy", policy];
  const { stderr } = await s.cli(args, { stdin: "v\ny\n" });
  const [cut, whole] = stderr.split("Allow?");
  assert.match(cut, /characters not shown[^]*\[v\] view/);
  assert.ok(!cut.includes("MIDDLE") && whole.includes(command) && !whole.includes("[v]"));
  assert.ok(s.exists("MIDDLE"));
});

Deno.test("confirm can view cut arguments, diffs and lists of files, and is offered that only then", async () => {
  await using s = scratch();
  const many = `async (_, ctx) => { for (let i = 0; i < 250; i++) await ctx.files.write("f" + i, ""); }`;
  s.tool("many", toolSource({ classification: "WRITE", preview: true }, many));
  const huge = `(_, ctx) => ctx.files.write("huge", "x".repeat(17 * 2 ** 20) + "\\nLAST\\n")`;
  s.tool("huge", toolSource({ classification: "WRITE", preview: true }, huge));
  await using crib = await runtimeIn(s, { answer: (request) => offersView(request) ? "view" : "yes" });
  const cases = [
    ["write_file", { path: "a", content: around("MIDDLE") }, "+MIDDLE"],
    ["many", {}, "create f249"],
    ["huge", {}, "+LAST"],
  ];
  for (const [tool, args, hidden] of cases) {
    await crib.ok(tool, args);
    const [cut, whole, ...more] = crib.asked.splice(0);
    assert.deepEqual([cut.text.includes(hidden), more], [false, []]);
    assert.ok(whole.text.includes(hidden) && whole.diff.includes(hidden));
    assert.ok(cut.wholeText() === whole.text);
  }
  await crib.ok("write_file", { path: "short", content: "short" });
  assert.deepEqual(crib.asked.map(offersView), [false]);
});

for (const generation of GENERATIONS) {
  Deno.test(`an MCP form of ${generation} shows all of a long diff, in parts`, async () => {
    await using s = scratch();
    const forms = [];
    const onForm = ({ message, requestedSchema }) => {
      forms.push(message);
      const decision = requestedSchema.properties.decision.enum.includes("view") ? "view" : "yes";
      return { action: "accept", content: { decision } };
    };
    await using mcp = await connectMcp(s, { generation, onForm });
    assert.equal(codeOf(await mcp.call("write_file", { path: "a", content: around("MIDDLE", 10_000) })), undefined);
    assert.deepEqual(forms.map((form) => form.includes("+MIDDLE")), [false, true, false]);
    assert.match(forms[2], /^Part 2 of 2 /);
  });
}

Deno.test("a parked call's yes is bound to the part of the diff that was cut too", async () => {
  await using s = scratch({ source: around("one") });
  const execute = `async (_, ctx) => ctx.files.write("copy", await Deno.readTextFile(ctx.workspace + "/source"))`;
  s.tool("copy", toolSource({ classification: "WRITE", preview: true }, execute));
  await using crib = await runtimeIn(s);
  await crib.fails("APPROVAL_REQUIRED", "copy");
  const parked = parkedIn(s);
  await parked.answer((await parked.list())[0], "yes");
  s.write("source", around("two"));
  await crib.fails("APPROVAL_REQUIRED", "copy");
  s.write("source", around("one"));
  await crib.ok("copy");
});
