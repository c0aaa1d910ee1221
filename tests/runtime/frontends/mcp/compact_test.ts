import assert from "node:assert/strict";
import { accept, codeOf, connectMcp, httpMcp } from "../../../support/mcp_client.ts";
import { toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

Deno.test("compact mode finds and calls tools through two fixed ones", async () => {
  await using s = scratch({ "a.txt": "one two" });
  await using server = await httpMcp(s, {
    args: ["--compact", "--policy", s.write("../p.yaml", "tools: { get_time: DENY }")],
  });
  await using mcp = await connectMcp(s, {
    generation: "2026",
    url: server.url,
    onForm: () => accept({ decision: "yes" }),
  });
  const search = async (args) => (await mcp.call("search_tools", args)).structuredContent;
  const call = (name, args) => mcp.call("call_tool", { name, arguments: args });

  assert.deepEqual(Object.keys(await mcp.tools()), ["search_tools", "call_tool"]);
  assert.deepEqual((await call("word_count", '{"path":"a.txt"}')).structuredContent, { words: 2 });
  const [best] = (await search({ query: "count the words" })).tools;
  assert.deepEqual([best.name, best.inputSchema.required], ["word_count", ["path"]]);
  assert.equal((await search({ query: "file" })).nextOffset, 5);
  assert.match((await search({ query: "zzzz" })).hint, /without a query/);
  s.tool("fresh", toolSource({}));
  assert.equal(codeOf(await call("fresh")), undefined);
  const names = (await search({})).tools.map(({ name }) => name);
  assert.deepEqual([names.includes("fresh"), names.includes("get_time")], [true, false]);

  assert.equal(codeOf(await call("write_file", { path: "b.txt", content: "b" })), undefined);
  assert.equal(codeOf(await call("get_time")), "DENIED");
  assert.equal(codeOf(await mcp.call("call_tool", { name: "word_count", path: "a.txt" })), "INVALID_INPUT");
  assert.equal(codeOf(await mcp.call("word_count", { path: "a.txt" })), "UNKNOWN_TOOL");
});
