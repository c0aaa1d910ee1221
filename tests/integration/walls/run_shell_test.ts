import assert from "node:assert/strict";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { needs } from "../../support/programs.ts";
import { eventually, mockServer, processesWith } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

wallTest(WALLS, "a time-out, a cancellation and the end of a command each end its whole tree", async (wall) => {
  await using s = scratch();
  await using host = await behind(wall, s);
  const nap = `sleep 30.${Date.now()}${WALLS.indexOf(wall)}`;
  const late = await host.call("run_shell", { command: `${nap} & ${nap}`, timeoutMs: 1000 });
  assert.equal(late.code, "TIMEOUT");
  const controller = new AbortController();
  const cancelled = host.call("run_shell", { command: `${nap} & ${nap}1` }, { signal: controller.signal });
  await eventually(() => processesWith(`${nap}1`).some((line) => line.startsWith("sleep")));
  controller.abort();
  assert.equal((await cancelled).code, "CANCELLED");
  assert.equal((await host.call("run_shell", { command: `${nap} & echo next` })).data.stdout, "next\n");
  await eventually(() => processesWith(nap).length === 0);
});

wallTest(
  ["bubblewrap", "landlock"],
  "git, ls and python3 work, the user's other files are closed, and a hint says why",
  needs("git", "python3", "bash"),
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
    assert.match((await shell("echo npm error code ENOTCACHED >&2; false")).hint, /\.npm\/_cacache/);
    assert.match((await shell("echo ssh: connect to host a port 22: Connection refused >&2; false")).hint, /https:/);
    // pip reads this file if it exists.
    assert.equal((await shell("test ! -e /etc/debian_version || cat /etc/debian_version")).status, 0);
    const name = crypto.randomUUID();
    await shell(`echo kept > $TMPDIR/${name}`);
    assert.match((await shell(`cat /tmp/${name}`)).hint, /\$TMPDIR, which lasts/);
    assert.equal((await shell(`cat $TMPDIR/${name}`)).stdout, "kept\n");
  },
);
