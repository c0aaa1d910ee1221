import assert from "node:assert/strict";
import { piped, plainTool, WAITING_TOOL } from "../../../support/running.ts";
import { scratch } from "../../../support/scratch.ts";

const WRITE = ["call", "write_file", "path=a.txt", "content=hi"];

Deno.test("arguments come as pairs, as JSON or from stdin", async () => {
  await using s = scratch({});
  s.tool("echo", plainTool("(args) => args", { path: { type: "string" }, limit: { type: "integer" } }));
  const data = { path: "007", limit: 5 };
  for (const words of [["path=007", "limit=5"], [JSON.stringify(data)], ["@-"]]) {
    const { code, stdout } = await s.cli(["call", "echo", ...words, "--json"], { stdin: JSON.stringify(data) });
    assert.deepEqual([code, JSON.parse(stdout)], [0, { success: true, data }]);
  }
});

Deno.test("--json prints a result object whatever goes wrong", async () => {
  await using s = scratch({});
  await Promise.all([
    [["no_such_tool", "a"], 2, "UNKNOWN_TOOL"],
    [["read_file", "{broken"], 2, "INVALID_INPUT"],
    [["read_file", "--bogus"], 2, "INVALID_INPUT"],
    [["read_file", "path=missing.txt"], 1, "NOT_FOUND"],
    [["read_file", "--policy", "no_such_policy"], 2, "FAILED"],
    [["write_file", "path=a", "content=b", "--policy", "read_only"], 3, "DENIED"],
  ].map(async ([words, status, reason]) => {
    const { code, stdout } = await s.cli(["call", "--json", ...words]);
    assert.deepEqual([code, JSON.parse(stdout).code], [status, reason]);
  }));
});

Deno.test("a piped yes approves; the end of input does not", async () => {
  await using s = scratch({});
  const declined = await s.cli(WRITE, { stdin: "" });
  assert.deepEqual([declined.code, declined.stdout, s.exists("a.txt")], [3, "", false]);
  assert.match(declined.stderr, /write_file[^]*Allow\?[^]*DECLINED/);
  assert.equal((await s.cli(WRITE, { stdin: "yes\n" })).code, 0);
  assert.equal(s.read("a.txt"), "hi");
});

Deno.test("a dry run asks nothing and changes nothing", async () => {
  await using s = scratch({});
  const { code, stdout, stderr } = await s.cli([...WRITE, "--dry-run"]);
  assert.deepEqual([code, stderr, s.exists("a.txt")], [0, "", false]);
  assert.match(stdout, /Dry run[^]*ASK_USER/);
});

Deno.test("a tool's logs, progress and question go to stderr, made safe", async () => {
  await using s = scratch({});
  s.tool(
    "chatty",
    plainTool(`async (_, ctx) => {
      ctx.log("clear\\x1b[2J");
      ctx.progress(1, 2);
      return await ctx.ask("Your name?");
    }`),
  );
  const { stdout, stderr } = await s.cli(["call", "chatty"], { stdin: "Ada\n" });
  assert.equal(stdout, "Ada\n");
  for (const text of ["[chatty] clear\\u001b[2J", "[chatty] 1/2", "| Your name?"]) {
    assert.ok(stderr.includes(text), stderr);
  }
});

Deno.test(
  "SIGINT cancels the call, running or waiting for an answer",
  { ignore: Deno.build.os === "windows" },
  async () => {
    await using s = scratch({});
    s.tool("wait", WAITING_TOOL);
    for (const [args, cue] of [[["call", "wait"], "waiting"], [WRITE, "Allow?"]]) {
      await using cli = piped(s, ...args);
      await cli.sees(cue);
      cli.kill("SIGINT");
      await cli.sees("CANCELLED");
      assert.equal(await cli.finished, 130);
    }
  },
);
