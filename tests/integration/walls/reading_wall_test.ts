// The reading mode's wall, given commands that the list of reading programs would never let through.
import assert from "node:assert/strict";
import { inReadingMode } from "../../../runtime/calls/reading_mode.ts";
import { resolveCall } from "../../../runtime/gate/resolve_call.ts";
import { assemble } from "../../../runtime/host/assemble.ts";
import { Notices } from "../../../runtime/host/notices.ts";
import { run, scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const KERNEL_WALLS = ["bubblewrap", "landlock"];

/** `reading` runs any command in the reading mode, and `approved` as after a yes. Each gives all that was printed. */
async function shellsBehind(wall, s, policy = {}) {
  const options = { workspace: s.workspace, tools: [s.tools], home: s.home, policy, wall };
  const { tools, executor, sandbox, workspaces, jobs } = await assemble(options, new Notices());
  const caller = { frontend: "library", session: "test" };
  const call = await resolveCall(tools, { name: "run_shell", args: { command: "true" }, caller, through: [] });
  const shellOf = (call) => async (command) => {
    const { result } = await executor.run({ ...call, given: { command } }, { warm: false });
    return result.data.stdout + result.data.stderr;
  };
  return {
    reading: shellOf(await inReadingMode(call, await sandbox.wall())),
    approved: shellOf(call),
    async [Symbol.asyncDispose]() {
      await Promise.all([jobs, sandbox].map((part) => part[Symbol.asyncDispose]()));
      await workspaces.close();
    },
  };
}

wallTest(KERNEL_WALLS, "the reading mode lets a program change nothing, not even a mode or a time", async (wall) => {
  await using s = scratch({ "a.txt": "a\n", "sub/b.txt": "b\n", ".git/HEAD": "ref: refs/heads/main\n" });
  await using shells = await shellsBehind(wall, s);
  const state = async () => (await run("find", [s.workspace, "-printf", "%p %m %s %T@\n"])).stdout;
  const commands = [
    "echo more >> a.txt",
    "echo new > sub/new.txt",
    "echo other > .git/HEAD",
    "chmod 700 a.txt",
    "touch -c -d 2001-01-01 a.txt",
    "truncate -s 0 a.txt",
    "ln -s a.txt link",
    "mv sub/b.txt b.txt",
    "rm a.txt",
  ];
  const before = await state();
  assert.match(await shells.reading(`${commands.join("; ")}; cat a.txt`), /^a\n/);
  assert.equal(await state(), before);
  assert.equal(await shells.approved(`set -e; ${commands.join("; ")}; echo done`), "done\n");
});

wallTest(
  KERNEL_WALLS,
  "the reading mode hides protected files at any depth, and shows their siblings",
  async (wall) => {
    await using s = scratch({
      ".env": "SECRET",
      "a.txt": "open-1\n",
      "web/app/.env.local": "SECRET",
      "web/app/main.ts": "open-2\n",
      "web/lib/deep/c.ts": "open-3\n",
      "../outside.txt": "SECRET",
    });
    Deno.symlinkSync("web/app/.env.local", s.at("inner"));
    Deno.symlinkSync("web/app", s.at("folder"));
    Deno.symlinkSync(s.at("../outside.txt"), s.at("outer"));
    Deno.symlinkSync("a.txt", s.at("fine"));
    await run("sh", ["-c", `echo open-4 > "$(printf 'caf\\351')"; echo SECRET > "$(printf 'caf\\351.pem')"`], {
      cwd: s.workspace,
    });
    const command = "cat .env inner outer folder/.env.local caf*; grep -Rh '' .";
    await using shells = await shellsBehind(wall, s);
    const printed = await shells.reading(command);
    assert.doesNotMatch(printed, /SECRET/);
    for (const number of [1, 2, 3, 4]) assert.match(printed, new RegExp(`open-${number}`));
    assert.equal(await shells.reading("cat fine"), "open-1\n");

    await using opened = await shellsBehind(wall, s, { unprotect: [".env"] });
    assert.equal(await opened.reading("cat .env"), "SECRET");
  },
);

wallTest(KERNEL_WALLS, "the reading mode hides the names in a protected folder", async (wall) => {
  await using s = scratch({ "notes/private/SECRET.md": "SECRET", "notes/open/a.md": "a\n" });
  await using shells = await shellsBehind(wall, s, { protect: ["notes/private/**"] });
  const printed = await shells.reading("ls notes/open notes/private; find .; cat notes/private/*");
  assert.match(printed, /a\.md/);
  assert.doesNotMatch(printed, /SECRET/);
});
