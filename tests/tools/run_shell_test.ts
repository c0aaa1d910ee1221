import assert from "node:assert/strict";
import { WALLS } from "../../runtime/sandbox/walls/wall.ts";
import { eventually, mockServer, processesWith, runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";
import { behind, wallTest } from "../support/walls.ts";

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

wallTest(WALLS, "a time-out, a cancellation and the end of a command each end its whole tree", async (wall) => {
  await using s = scratch();
  await using host = await behind(wall, s);
  const nap = `sleep 30.${Date.now()}${WALLS.indexOf(wall)}`;
  const late = await host.call("run_shell", { command: `${nap} & ${nap}`, timeoutMs: 1000 });
  assert.equal(late.code, "TIMEOUT");
  const controller = new AbortController();
  const cancelled = host.call("run_shell", { command: `${nap} & touch started; ${nap}` }, {
    signal: controller.signal,
  });
  await eventually(() => s.exists("started"));
  controller.abort();
  assert.equal((await cancelled).code, "CANCELLED");
  assert.equal((await host.call("run_shell", { command: `${nap} & echo next` })).data.stdout, "next\n");
  await eventually(() => processesWith(nap).length === 0);
});

wallTest(
  ["bubblewrap", "landlock"],
  "git, ls and python3 work, the user's other files are closed, and a hint says why",
  async (wall) => {
    await using s = scratch({ "a.txt": "", "../outside/a": "SECRET" });
    await using mock = mockServer();
    await run("git", ["init", "-q"], { cwd: s.workspace });
    await using host = await behind(wall, s);
    const shell = async (command) => (await host.call("run_shell", { command })).data;
    assert.deepEqual(await shell("git status --short && ls && python3 -c 'print(6 * 7)'"), {
      status: 0,
      stdout: "?? a.txt\na.txt\n42\n",
      stderr: "",
    });
    for (const command of [`cat ${s.root}/outside/a`, "echo x > ../outside/b"]) {
      const { status, stdout, hint } = await shell(command);
      assert.deepEqual([status > 0, stdout, /sandbox\.shell\.read/.test(hint)], [true, "", true], command);
    }
    assert.match((await shell(`bash -c ': > /dev/tcp/127.0.0.1/${mock.port}'`)).hint, /sandbox\.shell\.network/);
    assert.equal(s.exists("../outside/b"), false);
  },
);

Deno.test("a commit is made in the user's name", async () => {
  await using s = scratch({ "a.txt": "", "../gitconfig": "[user]\nname = Test Runner\nemail = test@example.com\n" });
  await run("git", ["init", "-q"], { cwd: s.workspace });
  const command = "git add a.txt && git commit -qm First && git log --format=%an";
  const { data } = await s.call("run_shell", { command }, ["--policy", "yolo"], {
    env: { GIT_CONFIG_GLOBAL: s.at("../gitconfig") },
  });
  assert.equal(data.stdout, "Test Runner\n", data.stderr);
});

Deno.test("the everyday policy passes its own tests", async () => {
  await using s = scratch();
  const { code, stdout, stderr } = await s.cli(["policy", "check", `${CHECKOUT}/policies/everyday.yaml`]);
  assert.equal(code, 0, stdout + stderr);
});
