// An MCP client that cancels a form about a command: the call is parked, and a yes lets just that call pass.
import assert from "node:assert/strict";
import { parkedIn } from "../../support/approvals.ts";
import { commandTest, OVERLAY } from "../../support/commands.ts";
import { codeOf, connectMcp } from "../../support/mcp_client.ts";
import { needs } from "../../support/programs.ts";
import { mockServer } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const cancelling = (s, policy) => connectMcp(s, { args: ["--policy", policy], onForm: () => ({ action: "cancel" }) });

async function approveOnly(s) {
  const parked = parkedIn(s);
  assert.equal((await parked.list()).length, 1);
  await parked.answer((await parked.list())[0], "yes");
}

commandTest(OVERLAY, "a yes after a cancelled form commits the run that was shown, once", async () => {
  await using s = scratch({ "a.txt": "a", "b.txt": "b" });
  await using mcp = await cancelling(s, "coding");
  const run = async (command) => codeOf(await mcp.call("run_shell", { command }));
  const command = "rm a.txt; date +%N > when.txt";
  assert.deepEqual([await run(command), await run(command)], ["APPROVAL_REQUIRED", "APPROVAL_REQUIRED"]);
  await approveOnly(s);
  assert.deepEqual([await run("rm b.txt"), s.exists("a.txt")], ["APPROVAL_REQUIRED", true]);
  assert.deepEqual([await run(command), s.exists("a.txt"), s.exists("when.txt")], [undefined, false, true]);
  Deno.writeTextFileSync(s.at("a.txt"), "a");
  assert.deepEqual([await run(command), s.exists("a.txt")], ["APPROVAL_REQUIRED", true]);
});

commandTest(OVERLAY, "a yes after a cancelled form about a host lets one run connect", needs("curl"), async () => {
  await using s = scratch();
  await using mock = mockServer();
  const policy = { preset: "coding", sandbox: { shell: { network: "ask" } }, network: { allowPrivate: [mock.host] } };
  Deno.writeTextFileSync(`${s.home}/ask.json`, JSON.stringify(policy));
  await using mcp = await cancelling(s, `${s.home}/ask.json`);
  const run = async () => codeOf(await mcp.call("run_shell", { command: `curl -fsS ${mock.url}` }));
  assert.deepEqual([await run(), mock.requests.length], ["APPROVAL_REQUIRED", 0]);
  await approveOnly(s);
  assert.deepEqual([await run(), await run(), mock.requests.length], [undefined, "APPROVAL_REQUIRED", 1]);
});
