import assert from "node:assert/strict";
import { LIMITS } from "../../runtime/core/limits.ts";
import { connectMcp, GENERATIONS } from "../support/mcp_client.ts";
import { piped } from "../support/running.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

/** A command that prints, waits until the test makes a file in its cache folder, and prints again. */
const inTwoParts = (first, second) =>
  `${first}; echo "at $HOME."; until [ -e "$HOME/go" ]; do sleep 0.05; done; ${second}`;
const letGoOn = (printed) => {
  const [, home] = /at (\/.*)\.\n/.exec(printed) ?? [];
  if (home) Deno.writeTextFileSync(`${home}/go`, "");
};
const numbers = (count) => Array.from({ length: count }, (_, at) => `${at + 1}\n`).join("");

async function allPages(crib, job) {
  let text = "";
  for (let page = { nextOffset: 0, total: 1 }; page.nextOffset < page.total; text += page.output) {
    page = await crib.ok("shell_job", { action: "output", job, offset: page.nextOffset });
  }
  return text;
}

for (const generation of GENERATIONS) {
  Deno.test(`${generation}: an MCP client gets a command's output as progress, while it runs`, async () => {
    await using s = scratch();
    await using mcp = await connectMcp(s, { generation, args: ["--policy", "yolo"] });
    let printed = "";
    const onprogress = ({ message = "" }) => letGoOn(printed += message);
    const command = inTwoParts("echo one >&2", "echo two");
    const { structuredContent } = await mcp.call("run_shell", { command, timeoutMs: 60_000 }, { onprogress });
    assert.match(printed, /^one$/m);
    assert.deepEqual([structuredContent.stderr, structuredContent.stdout.endsWith("two\n")], ["one\n", true]);
  });
}

Deno.test("the command line shows output while a command runs, with no control characters", async () => {
  await using s = scratch();
  const command = inTwoParts("printf 'one\\033[2J\\n'", "echo two");
  await using cli = piped(s, "call", "run_shell", JSON.stringify({ command, timeoutMs: 60_000 }), "--policy", "yolo");
  await cli.sees("one");
  await cli.sees(".\n");
  letGoOn(cli.output());
  assert.equal(await cli.finished, 0);
  assert.ok(!cli.output().includes("\x1b"));
});

Deno.test("progress and pages lose a secret, though it is printed in two parts", async () => {
  await using s = scratch();
  Deno.env.set("TOOLCRIB_TEST_PART", "hunter-22");
  const script = inTwoParts("printf hunt >&2", "printf 'er-22 end' >&2; seq 9000; echo $TOOLCRIB_TEST_PART");
  s.write("print.sh", script);
  const template = { description: "Prints.", kind: "shell", command: "sh print.sh", env: ["TOOLCRIB_TEST_PART"] };
  s.tool("print.json", JSON.stringify({ ...template, timeoutMs: 60_000 }));
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", secrets: { print: ["TOOLCRIB_TEST_PART"] } } });
  let printed = "";
  const { job } = await crib.ok("print", {}, { onProgress: ({ message }) => letGoOn(printed += message) });
  const paged = await allPages(crib, job);
  assert.ok(paged.includes("[redacted] end"));
  assert.match(printed, /9000\n\[redacted\]\n/);
  assert.doesNotMatch(printed + paged, /hunt|er-22/);
});

Deno.test("output that was cut can be paged through", async (t) => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: "yolo" });

  await t.step("all of it, with no character split", async () => {
    const { job } = await crib.ok("run_shell", { command: "seq 20000; yes a😀 | head -n 20000 | tr -d '\\n'" });
    assert.equal(await allPages(crib, job), numbers(20_000) + "a😀".repeat(20_000));
  });
  await t.step("short output is not kept", async () => {
    assert.equal((await crib.ok("run_shell", { command: "seq 100" })).job, undefined);
  });
  await t.step("that of a command that timed out", async () => {
    const error = await crib.fails("TIMEOUT", "run_shell", { command: "seq 9000; sleep 600", timeoutMs: 3_000 });
    assert.equal(await allPages(crib, /as job (\w+)/.exec(error)[1]), numbers(9_000));
  });
  await t.step("beyond the limit only the latest stays, and the page says so", async () => {
    const { job } = await crib.ok("run_shell", { command: "seq 1500000", timeoutMs: 60_000 });
    const { data: { offset, total }, notice } = await crib.call("shell_job", { action: "output", job });
    assert.equal(Math.round((total - offset) / LIMITS.jobOutputChars), 1);
    assert.match(notice, new RegExp(`${offset} characters before this page are no longer kept`));
    assert.match((await crib.ok("shell_job", { action: "wait", job })).output, /\n1500000\n$/);
  });
  await t.step("a wrong job or none is explained", async () => {
    assert.match(await crib.fails("NOT_FOUND", "shell_job", { action: "output", job: "j0" }), /Yours are j\w+, /);
    assert.match(await crib.fails("INVALID_INPUT", "shell_job", { action: "output" }), /needs a job/);
  });
  await t.step("one call from the command line names no job, since its host is gone", async () => {
    const { data } = await s.call("run_shell", { command: "seq 20000" }, ["--policy", "yolo"]);
    assert.deepEqual([data.stdout.includes("[cut: "), data.job], [true, undefined]);
  });
});
