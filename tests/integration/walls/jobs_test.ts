import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { eventually, processesWith } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

const KEY = `-----BEGIN PRIVATE KEY-----\n${"SECRET".repeat(10)}\n-----END PRIVATE KEY-----\n`;
const POLICY = "preset: yolo\n";

/** A job that prints `paths` again and again, as a server that reloads its settings might. */
async function reader(host, ...paths) {
  const mark = crypto.randomUUID();
  const loop = `echo up; while :; do cat ${paths.join(" ")} 2>/dev/null; sleep 0.001; done`;
  const { data: { job } } = await host.call("run_shell", { command: `sh -c '${loop}' ${mark}`, background: true });
  const follow = async (action) => (await host.call("shell_job", { action, job })).data;
  const prints = (text) =>
    eventually(async () => {
      const { output, error } = await follow("output");
      assert.equal(error, undefined);
      return output.includes(text);
    });
  await prints("up");
  return {
    prints,
    follow,
    async isStopped(pattern) {
      const { state, error, output, changed = [] } = await follow("wait");
      // Undoing the job must not take the user's new secret or policy away.
      assert.deepEqual(changed.filter((path) => /env|\.key$|yaml/.test(path)), []);
      assert.notEqual(state, "running");
      assert.match(error, pattern);
      assert.doesNotMatch(output, /SECRET/);
      await eventually(() => processesWith(mark).length === 0);
    },
  };
}

/** The draft lies outside the workspace, so that only the rename can show it to the job. */
function saveByRename(s, path, text) {
  Deno.renameSync(s.write("../draft", text), s.at(path));
}

/** As on a busy host, the regular check comes too late, and the job has time to print what it can now read. */
function withLateIntervals() {
  const real = setInterval;
  globalThis.setInterval = (callback) => real(callback, 3_600_000);
  return { [Symbol.dispose]: () => globalThis.setInterval = real };
}

wallTest(["bubblewrap"], "a job does not keep sight of a secret that is replaced or made", async (wall, t) => {
  await using s = scratch({
    ".env": "OLD_SECRET",
    ".npmrc": "fund=false\n",
    "app/deep/a.txt": "",
    "conf/.env": "SECRET",
  });
  await using host = await behind(wall, s);
  const saves = {
    "saved by rename": [".env", /\.env was replaced/, () => saveByRename(s, ".env", "NEW_SECRET")],
    "removed and written anew": [".env", /\.env was replaced/, () => {
      Deno.removeSync(s.at(".env"));
      s.write(".env", "NEW_SECRET");
    }],
    "in a folder that is swapped": ["conf/.env", /conf\/\.env was replaced/, () => {
      s.write("../new/.env", "NEW_SECRET");
      Deno.renameSync(s.at("conf"), s.at("../old"));
      Deno.renameSync(s.at("../new"), s.at("conf"));
    }],
    "new, in a subfolder": ["app/deep/.env.local", /\.env\.local has appeared/, (path) => s.write(path, "SECRET")],
    "new, in a new folder": ["a/b/tls.key", /a\/b\/tls\.key has appeared/, (path) => s.write(path, "SECRET")],
    "a key under a name of its own": ["deploy_key", /deploy_key has appeared/, (path) => s.write(path, KEY)],
    "a token in a settings file": [".npmrc", /\.npmrc has appeared/, (path) => s.write(path, "_authToken=SECRET\n")],
  };
  for (const [name, [path, reason, save]] of Object.entries(saves)) {
    await t.step(name, async () => {
      using _late = withLateIntervals();
      const job = await reader(host, path);
      save(path);
      await job.isStopped(reason);
    });
  }
  await t.step("a job that is started anew runs, and sees none of them", async () => {
    const job = await reader(host, ...Object.values(saves).map(([path]) => path), "last.txt");
    s.write("last.txt", "the last");
    await job.prints("the last");
    assert.doesNotMatch((await job.follow("stop")).output, /SECRET/);
  });
});

wallTest(["bubblewrap"], "ordinary saves, installs and commands leave a job running", async (wall) => {
  await using s = scratch({ ".env": "OLD_SECRET", "a.txt": "", "node_modules/old/test.pem": "", "real/a.key": "" });
  Deno.symlinkSync("real/a.key", s.at("linked.key"));
  await using host = await behind(wall, s);
  const job = await reader(host, ".env", "a.txt", "new/b.txt");
  s.write(".env", "SECRET, saved in place");
  for (const path of [".env.example", ".npmrc", "src/keys.json", "node_modules/new/test.key"]) s.write(path, "a=1\n");
  Deno.removeSync(s.at("node_modules/old"), { recursive: true });
  saveByRename(s, "a.txt", "saved by rename");
  await job.prints("saved by rename");
  assert.ok((await host.call("run_shell", { command: "mkdir new && echo by a command > new/b.txt" })).success);
  await job.prints("by a command");
  const { error, output } = await job.follow("stop");
  assert.match(error, /its caller asked/);
  assert.doesNotMatch(output, /SECRET/);
});

wallTest(["bubblewrap"], "a job is stopped when a file that it may only read is replaced", async (wall) => {
  await using s = scratch({ "toolcrib.yaml": POLICY, ".git/HEAD": "ref: refs/heads/main\n", ".git/config": "" });
  await using host = await behind(wall, s);
  for (const path of ["toolcrib.yaml", ".git/config"]) {
    const job = await reader(host, "git");
    saveByRename(s, path, "# saved\n");
    await job.isStopped(new RegExp(`${path} was replaced`));
    assert.equal(s.read(path), "# saved\n");
  }
});

wallTest(["bubblewrap"], "a job that does not name git outlasts a new config, and cannot write to it", async (wall) => {
  await using s = scratch({ "toolcrib.yaml": POLICY, ".git/HEAD": "ref: refs/heads/main\n", ".git/config": "" });
  for (const folder of ["objects", "refs"]) Deno.mkdirSync(s.at(`.git/${folder}`));
  s.write("watch.sh", `echo up; until [ -e go ]; do sleep 0.01; done; echo job >> .git/config; echo job > .git/new`);
  await using host = await behind(wall, s);
  const start = async (command) => (await host.call("run_shell", { command, background: true })).data.job;
  const follow = async (action, job) => (await host.call("shell_job", { action, job })).data;
  const job = await start("sh watch.sh");
  await eventually(async () => (await follow("output", job)).output.includes("up"));
  saveByRename(s, ".git/config", "# saved\n");
  s.write("go", "");
  const { state, output } = await follow("wait", job);
  assert.deepEqual([state, s.read(".git/config"), s.exists(".git/new")], ["ended", "# saved\n", false]);
  assert.match(output, /Read-only/);
  await follow("wait", await start("sh watch.sh git"));
  assert.deepEqual([s.read(".git/config"), s.read(".git/new")], ["# saved\n", "job\n"]);
});

wallTest(["landlock", "flags"], "a job is stopped when the policy is written to, which is set aside", async (wall) => {
  await using s = scratch({ "toolcrib.yaml": POLICY });
  await using host = await behind(wall, s);
  const job = await reader(host, "/dev/null");
  s.write("toolcrib.yaml", "# saved\n");
  await job.isStopped(/toolcrib\.yaml is protected, so what was put there has been moved/);
  const [aside] = globSync("toolcrib.yaml.refused-*", { cwd: s.workspace });
  assert.deepEqual([s.read("toolcrib.yaml"), s.read(aside)], [POLICY, "# saved\n"]);
});

wallTest(["bubblewrap", "landlock", "flags"], "a job is stopped when it makes a startup file", async (wall) => {
  await using s = scratch();
  await using host = await behind(wall, s, { policy: { tools: { run_shell: "APPROVE" } } });
  const command = "echo {} > .mcp.json; sleep 600";
  const { data: { job } } = await host.call("run_shell", { command, background: true });
  const { data: { error } } = await host.call("shell_job", { action: "wait", job });
  assert.match(error, /\.mcp\.json is protected/);
  assert.ok(!s.exists(".mcp.json"));
});

const WALLS = ["bubblewrap", "landlock", "flags"];

wallTest(WALLS, "a job's change can be undone, and leaves out what other calls did meanwhile", async (wall) => {
  await using s = scratch({ "a.txt": "old", "gone.txt": "kept" });
  await using host = await behind(wall, s);
  const command = "echo new > a.txt; rm gone.txt; echo up; sleep 600";
  const { data: { job } } = await host.call("run_shell", { command, background: true });
  await eventually(async () => (await host.call("shell_job", { action: "output", job })).data.output === "up\n");
  assert.equal(s.read("a.txt"), "new\n");
  await host.call("write_file", { path: "by_tool.txt", content: "a" });
  await host.call("run_shell", { command: "echo b > by_command.txt" });
  const { data: { changed, changeId } } = await host.call("shell_job", { action: "stop", job });
  assert.deepEqual(changed, ["a.txt", "gone.txt"]);
  const [record] = JSON.parse((await s.cli(["audit", "--json", "--outcome", "cancelled"])).stdout);
  assert.deepEqual([record.job, record.changed.sort(), record.changeId], [job, changed, changeId]);

  assert.ok((await host.call("undo_change", { id: changeId }, { confirm: () => true })).success);
  assert.deepEqual(["a.txt", "gone.txt", "by_tool.txt", "by_command.txt"].map(s.read), ["old", "kept", "a", "b\n"]);
});

wallTest(WALLS, "under a rule on changes a job asks first, and what it changes is reported and left", async (wall) => {
  await using s = scratch();
  const policy = { preset: "yolo", rules: [{ changes: ["*.lock"], permission: "DENY" }] };
  await using host = await behind(wall, s, { policy });
  const args = { command: "echo a > new.lock", background: true };
  const { code, error } = await host.call("run_shell", args);
  assert.deepEqual([code, /not put back/.test(error)], ["APPROVAL_REQUIRED", true]);
  const { data: { job } } = await host.call("run_shell", args, { confirm: () => true });
  const { data: { changed, notice } } = await host.call("shell_job", { action: "wait", job });
  assert.deepEqual([changed, s.read("new.lock")], [["new.lock"], "a\n"]);
  assert.match(notice, /policy denies some of its changes/);
});
