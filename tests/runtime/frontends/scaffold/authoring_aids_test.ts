import assert from "node:assert/strict";
import { testTool } from "../../../../runtime/frontends/testing/mod.ts";
import { toolSource } from "../../../support/runtime.ts";
import { check, scaffoldsTestsAndLints } from "../../../support/scaffolding.ts";
import { scratch } from "../../../support/scratch.ts";

Deno.test("each kind of new tool passes its own test and lint, as does the manual's test", async () => {
  await using s = scratch();
  await scaffoldsTestsAndLints(s);
  s.write("tools/bad_test.ts", 'Deno.test("bad", () => { throw new Error("no"); });');
  assert.equal((await s.cli(["test", s.at("tools/bad_test.ts")])).code, 1);
});

Deno.test("new overwrites nothing and trusts nothing, and tests need trust", async () => {
  await using s = scratch({ "tools/kept_test.ts": "mine", "tools/deno.json": "{}", "../outside_test.ts": "" });
  assert.match((await s.cli(["new", "fresh"])).stderr, /not trusted/);
  for (const command of ["test", "lint"]) {
    const { code, stderr } = await s.cli([command]);
    assert.deepEqual([code, /not trusted/.test(stderr)], [2, true], stderr);
  }
  for (
    const args of [["Fresh", "--kind", "shell"], ["kept"], ["read_file"], ["../up"], ["a_test"], ["a", "--kind", "c"]]
  ) {
    assert.equal((await s.cli(["new", ...args])).code, 2, args[0]);
  }
  assert.match((await s.cli(["init"])).stderr, /Kept tools\/deno.json/);
  assert.deepEqual([s.read("tools/kept_test.ts"), s.read("tools/deno.json"), s.exists("tools/kept.ts")], [
    "mine",
    "{}",
    false,
  ]);
  assert.match((await s.cli(["test", s.at("../outside_test.ts")])).stderr, /outside the workspace/);
});

Deno.test("a tool under test gets scripted answers, stays sandboxed and leaves nothing behind", async () => {
  await using s = scratch();
  const execute = "({ write }, ctx) => write ? Deno.writeTextFile('a', 'x') : ctx.ask('Colour?')";
  const file = s.tool("asker", toolSource({}, execute));
  let workspace;
  {
    await using tool = await testTool(file, { answers: ["blue"] });
    workspace = tool.workspace;
    assert.deepEqual(await tool.call(), { success: true, data: "blue" });
    assert.equal((await tool.call()).success, false);
    assert.equal(tool.questions[0].question, "Colour?");
    assert.equal((await tool.call({ write: true })).code, "NOT_PERMITTED");
    assert.equal(tool.read("a"), undefined);
    assert.equal(tool.audit().length, 3);
  }
  assert.equal(s.exists(workspace), false);
  await assert.rejects(testTool(file, { files: { "../a": "" } }), /outside the test's workspace/);
  await assert.rejects(testTool(file, { approval: [] }), /approvals/);
});

Deno.test("types checks a script's calls, whatever the descriptions hold", async () => {
  await using s = scratch();
  s.tool(
    "new",
    toolSource({
      description: "Ends */ early\u2028and\n@ts-nocheck",
      inputSchema: {
        type: "object",
        properties: {
          'a"b': { enum: ["x", 1], description: "*/ oops" },
          pair: { type: "array", prefixItems: [{ type: "string" }] },
        },
        required: ['a"b'],
      },
      outputSchema: { type: "array", items: { type: ["integer", "null"] } },
    }),
  );
  assert.equal((await s.cli(["types", "--output", s.at("tools.d.ts")])).code, 0);
  s.write(
    "script.ts",
    `/// <reference path="./tools.d.ts" />
    export const list: (number | null)[] = await tools.new({ 'a"b': "x", pair: [args[0]] });
    await tools.get_time().catch((error: ToolFailure) => error.code === "DENIED");
    // @ts-expect-error: not among the values
    await tools.new({ 'a"b': "y" });
    // @ts-expect-error: no path
    await tools.read_file({});
    // @ts-expect-error: no such tool
    await tools.nothing();`,
  );
  const checked = await check(s.workspace, ["--all", "--no-config", "script.ts", "tools.d.ts"]);
  assert.equal(checked.code, 0, checked.stderr);
});
