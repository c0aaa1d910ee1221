// Changes that are easy to misjudge or to lose: through links, in packages, in git's own files, and of odd files.
import assert from "node:assert/strict";
import { once } from "../../support/approvals.ts";
import { CHECKPOINTS, commandTest, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { gitIn } from "../../support/git.ts";
import { needs } from "../../support/programs.ts";
import { run, scratch } from "../../support/scratch.ts";
import { otherDisk, snapshot } from "../../support/tree.ts";

const layersIn = (s) => [...Deno.readDirSync(`${s.home}/state/layers`)];

commandTest(OVERLAY, "a startup file among packages or build output needs a yes, and is shown", async (setup) => {
  const files = ["node_modules/settings/tasks.json", ".husky/node_modules/a.js", "dist/mcp.json"];
  await using s = scratch(Object.fromEntries([...files, "node_modules/p/.mcp.json"].map((path) => [path, "old\n"])));
  Deno.symlinkSync("node_modules/settings", s.at(".vscode"));
  Deno.symlinkSync("dist/mcp.json", s.at(".mcp.json"));
  await using crib = await shellIn(s, setup, { policy: "coding", answer: "no" });
  for (const path of files) {
    await crib.fails("DECLINED", "run_shell", { command: `echo new > ${path}` });
    assert.match(crib.asked.pop().diff, /\+new/, path);
  }
  await crib.sh("echo new > node_modules/p/.mcp.json");
});

commandTest(SETUPS, "a link that brings startup files into a subfolder needs a yes", async (setup) => {
  await using s = scratch({ "plain/tasks.json": "{}", "app/a.txt": "a" });
  // With the flags alone, the preset's `ask` would bring a question about the network first.
  const policy = { preset: "coding", tools: { run_shell: "APPROVE" }, sandbox: { shell: { network: false } } };
  await using crib = await shellIn(s, setup, { policy, answer: once("no", "yes") });
  await crib.fails("DECLINED", "run_shell", { command: "ln -s ../plain app/.vscode" });
  assert.ok(!s.exists("app/.vscode"));
  await crib.sh("ln -s ../plain app/.vscode");
  assert.equal(s.read("app/.vscode/tasks.json"), "{}");
});

commandTest(OVERLAY, "git's own files are not emptied, linked or closed unasked", needs("git"), async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await gitIn(s.workspace)("init -q && git add . && git commit -qm one && echo x > .git/FETCH_HEAD");
  await using crib = await shellIn(s, setup, { policy: "coding", answer: "no" });
  const before = snapshot(s.at(".git"));
  for (const name of ["index", "HEAD"]) await crib.fails("DECLINED", "run_shell", { command: `: > .git/${name}` });
  await crib.sh("ln .git/config alias; chmod 0 .git/hooks");
  s.write("alias", "[core]\nfsmonitor = ./program\n");
  assert.deepEqual(snapshot(s.at(".git")), before);
  await crib.sh(": > .git/FETCH_HEAD");
});

commandTest(OVERLAY, "a new time is not set through a link that came while the call waited", async (setup) => {
  await using s = scratch({ "d/a.txt": "a", "b.txt": "b", "../outside/a.txt": "outside" });
  const timeOutside = () => Deno.statSync(s.at("../outside/a.txt")).mtime;
  const before = timeOutside();
  const answer = () => {
    Deno.renameSync(s.at("d"), s.at("e"));
    Deno.symlinkSync("../outside", s.at("d"));
    return "yes";
  };
  await using crib = await shellIn(s, setup, { policy: "coding", answer });
  await crib.sh("touch -d 2001-02-03 d/a.txt; rm b.txt");
  assert.deepEqual([timeOutside(), s.exists("b.txt")], [before, false]);
});

commandTest(OVERLAY, "a huge sparse file is never read", async (setup) => {
  await using s = scratch();
  await using crib = await shellIn(s, setup);
  await crib.sh("truncate -s 1T huge");
  await crib.sh("printf x | dd of=huge conv=notrunc");
  await crib.ok("undo_change");
  assert.equal((await crib.sh("head -c 1 huge")).stdout, "\0");
});

commandTest(OVERLAY, "a pipe is committed and undone with the state on another disk", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  using disk = otherDisk();
  await using crib = await shellIn(s, setup, { home: disk?.path ?? s.home });
  await crib.sh("mkfifo -m 666 pipe");
  await crib.sh("rm pipe a.txt");
  await crib.ok("undo_change");
  const { isFifo, mode } = Deno.lstatSync(s.at("pipe"));
  assert.deepEqual([s.read("a.txt"), isFifo, mode & 0o777], ["a", true, 0o666]);
});

commandTest(SETUPS, "undo says how to get past a folder that the command closed", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using crib = await shellIn(s, setup);
  await crib.sh("rm a.txt; mkdir -p new/in; touch new/in/b.txt; chmod 0 new/in");
  if (Deno.uid() !== 0) {
    assert.match(await crib.fails("NOT_PERMITTED", "undo_change"), /chmod u\+rx/);
    Deno.chmodSync(s.at("new/in"), 0o700);
  }
  await crib.ok("undo_change");
  assert.deepEqual(Object.keys(snapshot(s.workspace)), ["a.txt"]);
});

commandTest(OVERLAY, "closing a folder hides nothing in it from a DENY on changes", async (setup) => {
  await using s = scratch({ "d/a.lock": "old" });
  const policy = { preset: "yolo", rules: [{ permission: "DENY", changes: ["**/*.lock"] }] };
  await using crib = await shellIn(s, setup, { policy });
  await crib.sh("chmod 300 d");
  await crib.call("run_shell", { command: "chmod 700 d; rm -r d" });
  assert.equal(s.read("d/a.lock"), "old");
});

commandTest(OVERLAY, "closing a folder does not uncover the target of a secret's link in it", async (setup) => {
  await using s = scratch({ "app/a.txt": "a", "shared": "SECRET" });
  Deno.symlinkSync("../shared", s.at("app/.env"));
  await using crib = await shellIn(s, setup, { policy: "coding", answer: "no" });
  await crib.sh("chmod 700 app");
  await crib.call("run_shell", { command: "chmod 0 app" });
  assert.doesNotMatch(JSON.stringify(await crib.call("run_shell", { command: "cat shared" })), /SECRET/);
});

/** Makes folders whose path is longer than the system allows. */
const TOO_DEEP = `for i in $(seq 25); do p=${"d/".repeat(100)}; mkdir -p $p && cd -P $p || break; done 2>/dev/null`;

commandTest(OVERLAY, "folders that are too deep are refused, and leave no layer", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using crib = await shellIn(s, setup);
  assert.match(await crib.fails("LIMIT", "run_shell", { command: `rm a.txt; ${TOO_DEEP}` }), /128 folders deep/);
  assert.deepEqual([Object.keys(snapshot(s.workspace)), layersIn(s)], [["a.txt"], []]);
});

commandTest(CHECKPOINTS, "folders that are too deep do not keep the rest from being undone", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using crib = await shellIn(s, setup);
  const { notice } = await crib.call("run_shell", { command: `rm a.txt; ${TOO_DEEP}` });
  assert.match(notice, /too deep/);
  await crib.ok("undo_change");
  assert.equal(s.read("a.txt"), "a");
  await run("rm", ["-rf", s.at("d")]);
});
