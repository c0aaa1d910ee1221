import assert from "node:assert/strict";
import { lockPackages } from "../support/locked_packages.ts";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

Deno.test("the examples of other styles", async (t) => {
  await using s = scratch({ "a.md": "one two\n\nthree\n", "good.json": "[1]" });
  const tools = `${CHECKOUT}/examples/styles`;
  lockPackages(s, tools);
  await using crib = await runtimeIn(s, { tools, policy: "cautious", answer: true });
  assert.deepEqual(crib.notices, []);

  await t.step("the AI SDK's tool()", async () => {
    assert.deepEqual(await crib.ok("count_lines", { path: "a.md" }), { lines: 2 });
    await crib.fails("NOT_PERMITTED", "count_lines", { path: s.write("../outside.txt", "text") });
  });

  await t.step("a plugin's class", async () => {
    assert.deepEqual(await crib.ok("reading_time", { path: "a.md" }), { words: 3, minutes: 1 });
    assert.match(await crib.fails("FAILED", "reading_time", { path: "good.json" }), /is not a note/);
  });

  await t.step("an MCP handler", async () => {
    assert.equal(await crib.ok("check_json", { path: "good.json" }), "good.json is valid.");
    assert.match(await crib.fails("FAILED", "check_json", { path: "a.md" }), /^a\.md is not valid/);
  });

  await t.step("a Standard Schema", async () => {
    assert.deepEqual(await crib.ok("days_between", { from: "2031-05-06", to: "2031-06-06" }), { days: 31 });
    assert.match(await crib.fails("INVALID_INPUT", "days_between", { from: "May", to: "2031-06-06" }), /from: .*date/);
  });

  await t.step("opencode's tool()", async () => {
    assert.equal(crib.asked.length, 0);
    assert.equal(await crib.ok("todo_add", { item: "milk" }), "Added: milk");
    assert.equal(await crib.ok("todo_list"), "- [ ] milk");
    assert.equal(crib.asked.length, 2);
    const { item } = crib.list().find(({ name }) => name === "todo_add").inputSchema.properties;
    assert.deepEqual(item, { type: "string", minLength: 1, description: "What there is to do" });
  });
});
