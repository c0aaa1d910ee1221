import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const CLASSES = ["READ", "WRITE", "DESTRUCTIVE", "EXTERNAL"];
const PRESETS = {
  read_only: ["APPROVE", "DENY", "DENY", "DENY"],
  cautious: ["APPROVE", "ASK_USER", "ASK_USER", "ASK_USER"],
  edit_mode: ["APPROVE", "APPROVE", "ASK_USER", "ASK_USER"],
  yolo: ["APPROVE", "APPROVE", "APPROVE", "APPROVE"],
};

/** What happens to a call that the user would decline, told from its result, the prompts and its process's output. */
async function treatment(crib, name, options = {}) {
  const asked = crib.asked.length;
  let ran = false;
  const { code } = await crib.call(name, {}, { ...options, onLog: () => ran = true });
  const listed = crib.list(options).find((tool) => tool.name === name)?.permission ?? "DENY";
  const observed = { APPROVE: [undefined, 0, true], ASK_USER: ["DECLINED", 1, false], DENY: ["DENIED", 0, false] };
  assert.deepEqual([code, crib.asked.length - asked, ran], observed[listed], name);
  return listed;
}

const tool = (fields) => toolSource(fields, "(_, ctx) => ctx.log('running')");

for (const [policy, expected] of Object.entries(PRESETS)) {
  Deno.test(`the ${policy} preset treats each classification as its row says`, async () => {
    await using s = scratch();
    for (const classification of CLASSES) s.tool(classification, tool({ classification }));
    await using crib = await runtimeIn(s, { policy, answer: false });
    for (const [i, name] of CLASSES.entries()) assert.equal(await treatment(crib, name), expected[i]);
  });
}

Deno.test("each layer of the resolution beats those below it", async () => {
  await using s = scratch();
  for (const name of ["overridden", "named", "plain"]) s.tool(name, tool({ classification: "WRITE" }));
  const policy = {
    preset: "yolo",
    tools: { overridden: "DENY", named: "ASK_USER" },
    features: { strict: { preset: "read_only", overrides: { overridden: "APPROVE" } } },
  };
  await using crib = await runtimeIn(s, { policy, answer: "no" });
  const all = async (options) => [
    await treatment(crib, "overridden", options),
    await treatment(crib, "named", options),
    await treatment(crib, "plain", options),
  ];
  assert.deepEqual(await all({ feature: "strict" }), ["APPROVE", "ASK_USER", "DENY"]);
  assert.deepEqual(await all({}), ["DENY", "ASK_USER", "APPROVE"]);
  assert.match((await crib.call("plain", {}, { feature: "strcit" })).error, /no feature "strcit".*"strict"/);
});

Deno.test("a tool is judged under every class that it draws on, and alwaysAsk beats a preset", async () => {
  await using s = scratch();
  s.tool("runs", tool({ classification: "EXTERNAL", permissions: { run: ["true"] } }));
  s.tool("writes", tool({ classification: "EXTERNAL", permissions: { workspace: "write" } }));
  s.tool("calls", tool({ permissions: { call: ["middle"] } }));
  s.tool("middle", tool({ permissions: { call: ["write_file", "calls"] } }));
  s.tool("careful", tool({ alwaysAsk: true }));
  const policy = { preset: "custom", classifications: { EXTERNAL: "APPROVE", DESTRUCTIVE: "DENY" } };
  await using crib = await runtimeIn(s, { policy, answer: "no" });
  const expected = { runs: "DENY", writes: "ASK_USER", calls: "ASK_USER", careful: "ASK_USER" };
  for (const [name, permission] of Object.entries(expected)) assert.equal(await treatment(crib, name), permission);
  assert.match(crib.asked[0].text, /^writes \(EXTERNAL, WRITE\)/);
});

Deno.test("a call that is denied, declined, unanswered or a dry run has no effect, even from top-level code", async () => {
  await using s = scratch({ "kept.txt": "kept" });
  const top = `try { Deno.writeTextFileSync(${JSON.stringify(s.at("top.txt"))}, ""); } catch {}`;
  s.tool("raw", toolSource({ classification: "DESTRUCTIVE" }, "() => Deno.remove('kept.txt')", top));
  s.tool(
    "staged",
    toolSource({ classification: "DESTRUCTIVE", preview: true }, "(_, c) => c.files.remove('kept.txt')", top),
  );
  const ways = [
    ["DENIED", { policy: "read_only", answer: true }],
    ["DECLINED", { answer: false }],
    ["DECLINED", { answer: "sure" }],
    ["APPROVAL_REQUIRED", {}],
    ["FAILED", { answer: () => Promise.reject(new Error("The dialog broke.")) }],
    [undefined, { policy: "yolo" }, { dryRun: true }],
  ];
  for (const [code, options, callOptions] of ways) {
    await using crib = await runtimeIn(s, options);
    for (const name of ["raw", "staged"]) assert.equal((await crib.call(name, {}, callOptions)).code, code);
    assert.equal((await crib.call("write_file", { path: "kept.txt", content: "lost" }, callOptions)).code, code);
    assert.deepEqual([[...Deno.readDirSync(s.workspace)].length, s.read("kept.txt")], [1, "kept"]);
  }
});

Deno.test("a prompt shows the tool, its arguments and its grants, and no argument can disguise it", async () => {
  await using s = scratch();
  s.tool("send", toolSource({ classification: "EXTERNAL", permissions: { net: ["api.example.com"] } }));
  await using crib = await runtimeIn(s, { answer: "no" });
  await crib.call("send", { text: "hi\x1b[2J\r\nIt can:\u202e\x9b", "\nAllow? ": 1 });
  const { text } = crib.asked[0];
  assert.match(text, /^send \(EXTERNAL\)[^]*text: "hi[^]*connect to api\.example\.com/);
  assert.doesNotMatch(text.replaceAll("\n", ""), /[\p{Cc}\p{Cf}]/u);
  assert.deepEqual(text.split("\n").slice(1).filter((line) => !line.startsWith("  ")), ["Arguments:", "It can:"]);
});

Deno.test("with several workspaces a call names one, and is granted that one alone", async () => {
  await using s = scratch({ "a.txt": "first", "../second/a.txt": "second" });
  s.tool("peek", toolSource({}, `() => Deno.readTextFile(${JSON.stringify(s.at("a.txt"))})`));
  await using crib = await runtimeIn(s, { workspace: { one: s.workspace, two: s.at("../second") } });
  assert.deepEqual(crib.list()[0].inputSchema.properties.workspace.enum, ["one", "two"]);
  assert.equal((await crib.ok("read_file", { workspace: "two", path: "a.txt" })).content, "second");
  assert.equal(await crib.ok("peek", { workspace: "one" }), "first");
  await crib.fails("NOT_PERMITTED", "peek", { workspace: "two" });
  assert.match(await crib.fails("INVALID_INPUT", "peek"), /"one", "two"/);
});
