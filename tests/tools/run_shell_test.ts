import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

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
  assert.doesNotMatch((await shell("env")).stdout, /TOOLCRIB|DENO/);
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
