import assert from "node:assert/strict";
import { around } from "../../support/approvals.ts";
import { consoleIn } from "../../support/console_api.ts";
import { codeOf, connectMcp } from "../../support/mcp_client.ts";
import { atTerminal, needsTerminal } from "../../support/running.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const write = (path, content = "") => ({ path, content });

Deno.test("a parked call passes once, after a yes at a real terminal", needsTerminal(), async () => {
  await using s = scratch();
  await using mcp = await connectMcp(s);
  const args = write("a.txt", "one");
  const [, id] = /"toolcrib approve (\w+)"/.exec((await mcp.call("write_file", args)).content[0].text);
  assert.equal((await s.cli(["approve", id], { stdin: "y\n" })).code, 2);
  assert.equal(codeOf(await mcp.call("write_file", args)), "APPROVAL_REQUIRED");

  await using terminal = atTerminal(s, "approve");
  await terminal.sees("+one");
  await terminal.sees("Allow?");
  await terminal.send("y\n");
  assert.equal(await terminal.finished, 0);
  assert.equal(codeOf(await mcp.call("write_file", write("a.txt", "two"))), "APPROVAL_REQUIRED");
  assert.equal(codeOf(await mcp.call("write_file", args)), undefined);
  Deno.removeSync(s.at("a.txt"));
  assert.equal(codeOf(await mcp.call("write_file", args)), "APPROVAL_REQUIRED");
});

Deno.test("a terminal and the console answer one waiting call, and the first counts", needsTerminal(), async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using mcp = await connectMcp(s);
  for (const terminalIsFirst of [true, false]) {
    const path = `${terminalIsFirst}.txt`;
    const called = mcp.call("write_file", write(path));
    const row = await ui.waiting(({ summary }) => summary === path);
    await using terminal = atTerminal(s, "approve");
    await terminal.sees("Allow?");
    if (!terminalIsFirst) await ui.answer(row, "yes");
    await terminal.send("n: Ask me later.\n");
    assert.equal(await terminal.finished, terminalIsFirst ? 0 : 1);
    assert.equal((await ui.answer(row, "yes")).code, "GONE");
    assert.equal((await called).content[0].text.includes("Ask me later."), terminalIsFirst);
    assert.equal(s.exists(path), !terminalIsFirst);
  }
});

Deno.test("toolcrib approve can view all of a parked call", needsTerminal(), async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s);
  const args = { path: "a", content: around("MIDDLE") };
  await crib.fails("APPROVAL_REQUIRED", "write_file", args);
  await using terminal = atTerminal(s, "approve");
  await terminal.sees("Allow? [y/n/a/v]");
  await terminal.send("v\n");
  await terminal.sees("+MIDDLE");
  await terminal.sees("Allow? [y/n/a]");
  await terminal.send("y\n");
  assert.equal(await terminal.finished, 0);
  await crib.ok("write_file", args);
  assert.deepEqual([...Deno.readDirSync(`${s.home}/state/parked`)].map(({ name }) => name), ["approved"]);
});

Deno.test("at a terminal, init in a git repository asks whether to use coding", needsTerminal(), async () => {
  for (const [typed, preset] of [["y\n", "coding"], ["\n", "cautious"]]) {
    await using s = scratch({ ".git/HEAD": "ref: refs/heads/main\n" });
    await using terminal = atTerminal(s, "init");
    await terminal.sees("Use the coding preset?");
    await terminal.send(typed);
    assert.equal(await terminal.finished, 0);
    assert.match(s.read("toolcrib.yaml"), new RegExp(`^preset: ${preset}$`, "m"));
  }
});

Deno.test(
  "a terminal is offered to trust the workspace, and a pipe is not",
  needsTerminal(),
  async () => {
    await using s = scratch({ "tools/local.ts": toolSource({}) });
    assert.equal((await s.call("local", {}, [], { stdin: "y\n" })).code, "UNKNOWN_TOOL");
    await using terminal = atTerminal(s, "call", "local");
    await terminal.sees("Trust this folder?");
    await terminal.send("y\n");
    await terminal.sees("ran");
    assert.equal(await terminal.finished, 0);
  },
);
