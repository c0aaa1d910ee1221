// What a command changes is listed, judged by the policy and undone, with each wall and each mechanism.
import assert from "node:assert/strict";
import { once } from "../../support/approvals.ts";
import { CHECKPOINTS, commandTest, historyOf, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { needs } from "../../support/programs.ts";
import { eventually, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { snapshot } from "../../support/tree.ts";

commandTest(SETUPS, "a command's changes are listed, and undo takes back those and no earlier edit", async (setup) => {
  await using s = scratch({ "README.md": "first", "src/a.ts": "a" });
  await using crib = await shellIn(s, setup);
  await crib.ok("write_file", { path: "README.md", content: "second" });
  const before = snapshot(s.workspace);
  const { changed, changeId } = await crib.sh("rm README.md; echo b > src/b.ts; chmod +x src/a.ts");
  assert.deepEqual([changed, changeId], [["README.md", "src/a.ts", "src/b.ts"], "2"]);
  assert.equal(historyOf(s)[0].command, setup.mechanism);
  assert.match((await s.cli(["history"])).stdout, /\$ rm README\.md; .* delete README\.md/);
  await crib.ok("undo_change");
  assert.deepEqual(snapshot(s.workspace), before);
});

commandTest(SETUPS, "a command that only reads or touches leaves no entry, and the new time stays", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using crib = await shellIn(s, setup);
  assert.deepEqual(await crib.sh("ls; : >> a.txt"), { status: 0, stdout: "a.txt\n", stderr: "" });
  await crib.sh("touch -d 2001-02-03T04:05:06Z a.txt");
  assert.equal(Deno.statSync(s.at("a.txt")).mtime.toISOString(), "2001-02-03T04:05:06.000Z");
  assert.deepEqual(historyOf(s), []);
});

commandTest(SETUPS, "a command that fails, times out or is cancelled keeps its changes", async (setup) => {
  await using s = scratch();
  await using crib = await shellIn(s, setup);
  assert.equal((await crib.ok("run_shell", { command: "touch failed; exit 3" })).changeId, "1");
  const error = await crib.fails("TIMEOUT", "run_shell", { command: "touch late; sleep 600", timeoutMs: 2_000 });
  assert.match(error, /It changed late \(changeId 2\)/);

  const execute = `async (_, ctx) => {
    await new Deno.Command("touch", { args: ["cancelled"] }).output();
    ctx.progress(1);
    await new Promise(() => setInterval(() => {}, 1000));
  }`;
  s.tool("slow", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["touch"] } }, execute));
  const stop = new AbortController();
  await crib.fails("CANCELLED", "slow", {}, { signal: stop.signal, onProgress: () => stop.abort() });
  assert.deepEqual(Object.keys(snapshot(s.workspace)).sort(), ["cancelled", "failed", "late"]);
  for (let i = 0; i < 3; i++) await crib.ok("undo_change");
  assert.deepEqual(snapshot(s.workspace), {});
});

commandTest(SETUPS, "a template, and a tool that runs a program and stages files, are undone too", async (setup) => {
  await using s = scratch({ "a.txt": "a", "old/b.txt": "b" });
  s.tool("drop.yaml", '{ description: Drop., kind: shell, command: "rm -- {name}", params: [{ name: name }] }');
  const execute = `async (_, { files }) => {
    await new Deno.Command("touch", { args: ["made"] }).output();
    await files.write("notes/staged.txt", "staged");
    await files.move("old", "new");
    return "done";
  }`;
  s.tool("both", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["touch"] } }, execute));
  await using crib = await shellIn(s, setup);
  const before = snapshot(s.workspace);
  assert.deepEqual((await crib.ok("drop", { name: "a.txt" })).changed, ["a.txt"]);
  const { data, notice } = await crib.call("both");
  assert.equal(data, "done");
  assert.match(notice, /It changed made, .*\(changeId \d\)/);
  assert.deepEqual([s.read("notes/staged.txt"), s.read("new/b.txt"), s.exists("old")], ["staged", "b", false]);
  for (const _ of historyOf(s)) await crib.ok("undo_change");
  assert.deepEqual(snapshot(s.workspace), before);
});

commandTest(SETUPS, "a DENY on changes holds against the shell, even for an ignored file", async (setup) => {
  await using s = scratch({ ".gitignore": "vendor/\n", "vendor/lib/a.lock": "kept" });
  const policy = { preset: "yolo", rules: [{ permission: "DENY", changes: ["**/*.lock"] }] };
  await using crib = await shellIn(s, setup, { policy });
  const error = await crib.fails("DENIED", "run_shell", {
    command: "touch ok.txt vendor/b.lock; echo > vendor/lib/a.lock",
  });
  assert.deepEqual([s.exists("vendor/b.lock"), s.read("vendor/lib/a.lock")], [false, "kept"]);
  assert.equal(s.exists("ok.txt"), setup.mechanism === "checkpoint");
  assert.match(error, setup.mechanism === "checkpoint" ? /put back.*toolcrib undo 3/ : /None of its changes were made/);
  await crib.sh("touch allowed.txt");
  assert.ok(s.exists("allowed.txt"));
});

commandTest(CHECKPOINTS, "an ignored secret that a command removes comes back", async (setup) => {
  await using s = scratch({ ".gitignore": ".env\n*.log\n", ".env": "SECRET", "a.log": "log" });
  await using crib = await shellIn(s, setup);
  const { notice } = await crib.call("run_shell", { command: "rm -f .env a.log; touch other" });
  assert.match(notice, /Undo does not cover a\.log/);
  await crib.ok("undo_change");
  assert.equal(s.read(".env"), "SECRET");
});

commandTest(CHECKPOINTS, "what was put back comes again only with a person's yes", async (setup) => {
  await using s = scratch();
  const policy = { preset: "yolo", rules: [{ permission: "DENY", tool: "run_shell", changes: ["*.lock"] }] };
  await using crib = await shellIn(s, setup, { policy, answer: once("no", "yes") });
  await crib.fails("DENIED", "run_shell", { command: "touch a.lock" });
  await crib.fails("DECLINED", "undo_change", { id: "2" });
  assert.ok(!s.exists("a.lock"));
  await crib.ok("undo_change", { id: "2" });
  assert.ok(s.exists("a.lock"));
});

commandTest(SETUPS, "an ASK_USER on changes shows the diff, and a no leaves that file", async (setup) => {
  await using s = scratch({ "package.json": "old\n" });
  const policy = { preset: "yolo", rules: [{ permission: "ASK_USER", changes: ["package.json"] }] };
  await using crib = await shellIn(s, setup, { policy, answer: once("no", "yes") });
  await crib.sh("touch other");
  await crib.fails("DECLINED", "run_shell", { command: "echo new > package.json" });
  assert.equal(s.read("package.json"), "old\n");
  assert.match(crib.asked[0].diff, /-old\n\+new/);
  assert.deepEqual((await crib.sh("echo new > package.json")).changed, ["package.json"]);
  assert.equal(s.read("package.json"), "new\n");
  await crib.ok("undo_change", {}, { confirm: () => "yes" });
  assert.equal(s.read("package.json"), "old\n");
});

commandTest(SETUPS, "rm -rf .git/objects and git reset --hard are undone", needs("git"), async (setup) => {
  await using s = scratch({ "a.txt": "one" });
  const git = "git -c user.name=T -c user.email=t@example.com";
  await run("sh", [
    "-c",
    `git init -q && git add . && ${git} commit -qm one && echo two > a.txt && ${git} commit -qam two`,
  ], {
    cwd: s.workspace,
  });
  s.write("a.txt", "not committed");
  await using crib = await shellIn(s, setup);
  const before = snapshot(s.workspace);
  for (const command of ["rm -rf .git/objects", "git reset --hard HEAD~1"]) {
    await crib.sh(command);
    assert.notDeepEqual(snapshot(s.workspace), before);
    await crib.ok("undo_change");
    assert.deepEqual(snapshot(s.workspace), before, command);
  }
});

commandTest(
  SETUPS,
  "make rebuilds nothing needlessly, and does rebuild a touched source",
  needs("make"),
  async (setup) => {
    await using s = scratch({
      "a.in": "a",
      Makefile: "b.out: a.out\n\tcp a.out b.out\na.out: a.in\n\tcp a.in a.out\n",
    });
    await using crib = await shellIn(s, setup);
    assert.match((await crib.sh("make")).stdout, /cp a.in/);
    assert.match((await crib.sh("make")).stdout, /up to date/);
    await crib.sh("touch a.in");
    assert.match((await crib.sh("make")).stdout, /cp a.in/);
    assert.match((await crib.sh("make")).stdout, /up to date/);
  },
);

/** Runs `command` between two halves, and calls `meanwhile` in the middle. The tool's cache is shared with the host. */
async function interrupted(s, crib, command, meanwhile) {
  const execute = `async (_, ctx) => {
    await new Deno.Command("sh", { args: ["-c", ${JSON.stringify(command)}] }).output();
    await ctx.ask("Go on?");
    return "done";
  }`;
  s.tool("halves", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["sh"] } }, execute));
  return await crib.call("halves", {}, { ask: () => (meanwhile(), "yes") });
}

commandTest(OVERLAY, "what the user saves during a command stays, and the same file is a conflict", async (setup) => {
  await using s = scratch({ "a.txt": "a", "b.txt": "b", "src/c.txt": "c" });
  await using crib = await shellIn(s, setup);
  assert.ok((await interrupted(s, crib, "echo 1 > a.txt", () => s.write("b.txt", "saved"))).success);
  assert.deepEqual([s.read("a.txt"), s.read("b.txt")], ["1\n", "saved"]);
  const clashes = { "echo 2 > a.txt": "a.txt", "rm b.txt": "b.txt", "rm -r src": "src/new.txt", "touch new": "new" };
  for (const [command, path] of Object.entries(clashes)) {
    const result = await interrupted(s, crib, `touch other; ${command}`, () => s.write(path, command));
    assert.equal(result.code, "CONFLICT", command);
    assert.deepEqual([s.read(path), s.exists("other")], [command, false]);
  }
});

commandTest(
  CHECKPOINTS,
  "what the user saves during a command is still there after an undo and a redo",
  async (setup) => {
    await using s = scratch({ "a.txt": "a", "b.txt": "b" });
    await using crib = await shellIn(s, setup);
    await interrupted(s, crib, "echo 1 > a.txt", () => s.write("b.txt", "saved"));
    assert.equal(s.read("b.txt"), "saved");
    await crib.ok("undo_change");
    await crib.ok("undo_change", { id: "2" });
    assert.equal(s.read("b.txt"), "saved");
  },
);

commandTest(
  OVERLAY,
  "where an overlay would break a command, it runs once on the real files",
  needs("git"),
  async (setup) => {
    await using s = scratch({ "old/a.txt": "a", "log.txt": "", "one": "1" });
    Deno.linkSync(s.at("one"), s.at("two"));
    await run("sh", ["-c", "git init -q && git add ."], { cwd: s.workspace });
    await using crib = await shellIn(s, setup);
    await crib.sh("echo moved >> log.txt && git mv old new");
    await crib.sh("echo linked >> log.txt && echo 2 > one");
    await crib.sh(String.raw`echo odd >> log.txt && touch "$(printf 'caf\351')"`);
    assert.deepEqual([s.read("new/a.txt"), s.read("two"), s.read("log.txt")], ["a", "2\n", "moved\nlinked\nodd\n"]);
    assert.deepEqual(historyOf(s).map(({ command }) => command), ["checkpoint", "checkpoint", "checkpoint"]);
  },
);

commandTest(OVERLAY, "a folder that holds a secret moves whole", async (setup) => {
  const secrets = { ".env": "SECRET", ".npmrc": "//example.com/:_authToken=SECRET\n", ".ssh/config": "SECRET" };
  for (const [name, content] of Object.entries(secrets)) {
    await using s = scratch({ "app/a.txt": "a", [`app/${name}`]: content });
    await using crib = await shellIn(s, setup);
    await crib.sh("mv app web");
    assert.deepEqual([s.exists("app"), s.read("web/a.txt"), s.read(`web/${name}`)], [false, "a", content]);
  }
});

commandTest(OVERLAY, "a command with effects outside is not run twice", needs("git", "python3"), async (setup) => {
  await using s = scratch({ "old/a.txt": "a", "../outside/log": "" });
  await run("sh", ["-c", "git init -q && git add ."], { cwd: s.workspace });
  const policy = { preset: "yolo", sandbox: { shell: { write: ["../outside"] } } };
  await using crib = await shellIn(s, setup, { policy });
  await crib.sh("echo ran >> ../outside/log && git mv old new");
  const command = `echo ran >> ../outside/log && python3 -c 'import os; os.rename("new", "newer")'`;
  const { data, notice } = await crib.call("run_shell", { command });
  assert.deepEqual([data.status, s.read("../outside/log")], [1, "ran\nran\n"]);
  assert.match(notice, /not run again.*Repeated/);
  await crib.sh(command);
  assert.equal(s.read("newer/a.txt"), "a");
});

commandTest(OVERLAY, "secrets stay hidden and whole, but do not keep a package from being removed", async (setup) => {
  const keys = Array.from({ length: 150 }, (_, i) => [`keys/${i}.pem`, "SECRET"]);
  for (const more of [[], keys]) {
    await using s = scratch({ ".env": "SECRET", "node_modules/p/test.key": "SECRET", ...Object.fromEntries(more) });
    await using crib = await shellIn(s, setup);
    const command = "chmod u+rw .env node_modules/p/*; cat .env node_modules/p/* keys/*; rm -f .env; echo x > .env";
    assert.doesNotMatch(JSON.stringify(await crib.call("run_shell", { command })), /SECRET/);
    assert.deepEqual([s.read(".env"), s.read("node_modules/p/test.key")], ["SECRET", "SECRET"]);
    await crib.sh("rm -rf node_modules");
    assert.ok(!s.exists("node_modules"));
    await crib.ok("undo_change");
    assert.equal(s.read("node_modules/p/test.key"), "SECRET");
  }
});

commandTest(OVERLAY, "no layer is left behind", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using crib = await shellIn(s, setup);
  await crib.sh("mkdir -p closed/in && touch closed/in/a && chmod 0 closed/in closed; rm a.txt");
  await eventually(() => [...Deno.readDirSync(`${s.home}/state/layers`)].length === 0);
});
