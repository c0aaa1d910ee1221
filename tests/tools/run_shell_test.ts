import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";

Deno.env.set("TOOLCRIB_TEST_UNRELATED", "private");

Deno.test("a command's output and status come back, whatever the status; it has no input and a clean environment", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const shell = (command) => crib.ok("run_shell", { command });
  assert.deepEqual(await shell("cat; pwd; echo é >&2; exit 3"), {
    status: 3,
    stdout: `${s.workspace}\n`,
    stderr: "é\n",
  });
  assert.doesNotMatch((await shell("env")).stdout, /TOOLCRIB|DENO(?!_NO_UPDATE_CHECK=1$)/m);
  const { stdout } = await shell("seq 1 2000000");
  assert.match(stdout, /^1\n2\n[^]*\n\[cut: \d+ bytes left out\]\n[^]*\n2000000\n$/);
  assert.ok(stdout.length < 15_000);
  assert.equal((await shell("seq 1 2500")).stdout.split("\n").length, 2501);
});

Deno.test("the everyday policy passes its own tests", async () => {
  await using s = scratch();
  const { code, stdout, stderr } = await s.cli(["policy", "check", `${CHECKOUT}/policies/everyday.yaml`]);
  assert.equal(code, 0, stdout + stderr);
});

Deno.test("cwd names a folder of the workspace, and no other", async () => {
  await using s = scratch({ "app/-x y/a.txt": "a", ".ssh/key": "SECRET" });
  Deno.symlinkSync(s.root, s.at("out"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const cwd of ["app/-x y", "./app/../app/-x y/", s.at("app/-x y")]) {
    const { stdout } = await crib.ok("run_shell", { command: "pwd; cat a.txt", cwd });
    assert.equal(stdout, `${s.at("app/-x y")}\na`);
  }
  const refusal = (code, cwd) => crib.fails(code, "run_shell", { command: "touch ran", cwd });
  for (const cwd of ["..", s.root, "out", ".ssh"]) await refusal("NOT_PERMITTED", cwd);
  for (const cwd of ["nowhere", "app/-x y/a.txt"]) assert.match(await refusal("NOT_FOUND", cwd), /no folder/);
  assert.ok(!s.exists("ran") && !s.exists("../ran"));
});

Deno.test("a remembered command still holds, and runs the new program, when the PATH changes", async () => {
  await using s = scratch();
  const options = JSON.stringify({ workspace: s.workspace, home: s.home, policy: "cautious" });
  const printedBy = async (version, answer) => {
    Deno.chmodSync(s.write(`../${version}/bin/tool`, `#!/bin/sh\necho ${version}`), 0o755);
    const script = `import { createRuntime } from "./mod.ts";
      await using crib = await createRuntime({ ...${options}, confirm: () => "${answer}" });
      const result = await crib.call("run_shell", { command: "tool" });
      console.log(result.code ?? result.data.stdout);`;
    const env = { PATH: `${s.root}/${version}/bin:/usr/bin:/bin` };
    return (await run(Deno.execPath(), ["eval", script], { cwd: CHECKOUT, env })).stdout.trim();
  };
  assert.equal(await printedBy("old", "no"), "DECLINED");
  assert.equal(await printedBy("old", "command"), "old");
  assert.equal(await printedBy("new", "no"), "new");
});

Deno.test("only a tool that starts programs gets a build's time and memory, and the policy can lower them", async () => {
  await using s = scratch();
  s.tool("build", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["make"] } }));
  const limitsOf = async (tool, ...more) =>
    JSON.parse((await s.cli(["describe", tool, "--json", ...more])).stdout).limits;
  assert.deepEqual(await limitsOf("list_directory"), { timeoutMs: 30_000, memoryMb: 512, outputBytes: 100_000 });
  const { timeoutMs, memoryMb } = await limitsOf("build");
  assert.deepEqual([timeoutMs, memoryMb >= 4096], [305_000, true]);
  const policy = s.write("../policy.yaml", "limits: { memoryMb: 700 }");
  assert.equal((await limitsOf("run_shell", "--policy", policy)).memoryMb, 700);
});
