// Calls that follow each other at once take a shorter way through a stdio server.
import assert from "node:assert/strict";
import { connectMcp } from "../../../support/mcp_client.ts";
import { SLOWDOWN } from "../../../support/running.ts";
import { eventually, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

const EXECUTE = `async ({ text = "", waitMs, loops, later }, ctx) => {
  while (loops);
  if (waitMs) await new Promise((resolve) => setTimeout(resolve, waitMs));
  if (later) setTimeout(() => Deno.writeTextFileSync(ctx.cacheDir + "/later", ""), 1);
  return { text, folder: ctx.cacheDir };
}`;

async function burst(mcp) {
  for (let n = 0; n < 60; n++) {
    assert.equal((await mcp.call("echo", { text: `é${n}` })).structuredContent.text, `é${n}`);
  }
}

Deno.test("within a burst, large, slow and endless calls end as they do alone, and timers still run", async () => {
  await using s = scratch();
  // The limit also covers the start of a process, several of which may start at once.
  s.tool("echo", toolSource({ limits: { timeoutMs: 8_000 * SLOWDOWN } }, EXECUTE));
  await using mcp = await connectMcp(s);
  for (const args of [{ text: "é".repeat(40_000) }, { text: "slow", waitMs: 30 }]) {
    await burst(mcp);
    assert.equal((await mcp.call("echo", args)).structuredContent.text, args.text);
  }
  await burst(mcp);
  const texts = Array.from({ length: 20 }, (_, n) => String(n));
  const together = await Promise.all(texts.map((text) => mcp.call("echo", { text })));
  assert.deepEqual(together.map(({ structuredContent }) => structuredContent.text), texts);

  await burst(mcp);
  const { folder } = (await mcp.call("echo", { later: true })).structuredContent;
  await eventually(() => Array.from(Deno.readDirSync(folder)).some(({ name }) => name === "later"));
  await burst(mcp);
  assert.match((await mcp.call("echo", { loops: true })).content[0].text, /^TIMEOUT/);
  await burst(mcp);
});

Deno.test("every read of a burst is logged, in order, and before a call that writes", async () => {
  await using s = scratch();
  s.tool("echo", toolSource({}, EXECUTE));
  await using mcp = await connectMcp(s, { args: ["--policy", "edit_mode"] });
  const logged = async () => JSON.parse((await s.cli(["audit", "--json", "--limit", "1000"])).stdout);
  await burst(mcp);
  await mcp.call("write_file", { path: "a.txt", content: "a" });
  await burst(mcp);
  const records = await eventually(async () => (await logged()).length === 121 && logged());
  const reads = Array.from({ length: 60 }, (_, n) => `é${n}`);
  const inOrder = records.sort((a, b) => a.seq - b.seq).map(({ args }) => args.text ?? args.path);
  assert.deepEqual(inOrder, [...reads, "a.txt", ...reads]);
  assert.equal((await s.cli(["audit", "verify"])).code, 0);
});
