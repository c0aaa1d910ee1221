import assert from "node:assert/strict";
import { eventually } from "../../support/runtime.ts";
import { globSync } from "node:fs";
import { join } from "node:path";
import { recoverCheckpoints } from "../../../runtime/changes/checkpoint/checkpoint.ts";
import { hasUnfinishedCheckpoints, storeFolderOf } from "../../../runtime/changes/checkpoint/unfinished.ts";
import { checkpointsIn, withLimits } from "../../support/checkpoints.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../../support/scratch.ts";
import { HAS_OTHER_DISK, otherDisk, snapshot } from "../../support/tree.ts";

const MB = 2 ** 20;
const UNNAMED = `"$(printf 'x\\377')"`;

const storeOf = (s, { home }) => storeFolderOf(home, s.workspace);

/** Runs `code` in a second host, where `checkpoints` is as `checkpointsIn` gives it. */
function inOtherHost(s, code) {
  const source = `
    import { checkpointsIn } from ${JSON.stringify(join(CHECKOUT, "tests/support/checkpoints.ts"))};
    const checkpoints = checkpointsIn(${JSON.stringify({ home: s.home, workspace: s.workspace })});
    ${code}`;
  const file = s.write(`../${crypto.randomUUID()}.js`, source);
  return run(Deno.execPath(), ["run", "-A", "--config", join(CHECKOUT, "deno.json"), file]);
}

Deno.test("a command that changes nothing, or only a time, leaves no entry", async () => {
  await using s = scratch({ "a": "one" });
  const { command, journal, home } = checkpointsIn(s);
  assert.deepEqual(await command("ls; touch a; cp a b; mv b a; mkdir c; rmdir c"), { paths: [], id: undefined });
  assert.equal(journal.latestId(), 0);
  assert.equal(hasUnfinishedCheckpoints(home, s.workspace), false);
  assert.deepEqual(await command("echo two > a"), { paths: ["a"], id: 1 });
});

Deno.test("an edit of an old file is seen though it keeps the size and the time, before a command or in one", async () => {
  await using s = scratch({ "a": "one", "b": "one", "alone/c": "one" });
  const { command, undo, sh } = checkpointsIn(s);
  // Only a file that has not changed for a while is judged by its size and times.
  await new Promise((resolve) => setTimeout(resolve, 2_200));
  await command("true");
  const quietly = (file, text) => `touch -r ${file} ../t; printf ${text} 1<> ${file}; touch -r ../t ${file};`;
  await sh(quietly("a", "own"));
  const { id, paths } = await command(["a", "b", "alone/c"].map((file) => quietly(file, "two")).join(""));
  assert.deepEqual(paths, ["a", "alone/c", "b"]);
  await undo(id);
  assert.deepEqual(["a", "b", "alone/c"].map(s.read), ["own", "one", "one"]);
});

Deno.test("it covers what is not ignored, .git and what a pattern names, and names the rest", async () => {
  const covered = ["a", ".git/x.log", "kept.log", "out/rules/a", "sub/a.log", "y.cfg"];
  const ignored = ["a.log", "out/a", "sub/local"];
  await using s = scratch({
    ...Object.fromEntries([...covered, ...ignored].map((path) => [path, "old"])),
    ".gitignore": "*.log\n!kept.log\nout/\n*.cfg\n",
    "sub/.gitignore": "local\n!a.log\n",
  });
  const { command, undo } = checkpointsIn(s, { alsoCovers: ["out/rules/**", "**/*.cfg"] });
  const { id, paths, uncovered } = await command(`for f in ${[...covered, ...ignored].join(" ")}; do echo >> $f; done`);
  assert.deepEqual(paths, covered.toSorted());
  assert.equal(uncovered, "Undo does not cover a.log, out/, sub/local (ignored by git).");
  await undo(id);
  for (const path of covered) assert.equal(s.read(path), "old", path);
  for (const path of ignored) assert.equal(s.read(path), "old\n", path);
});

Deno.test("an ignored folder is named only if something in it may have changed", async () => {
  const files = { ".gitignore": "out/\nnode_modules/\n", "out/deep/a": "", "node_modules/p/lib/a": "" };
  await using s = scratch(files);
  // A pattern for any depth has the ignored folders listed.
  for (const alsoCovers of [[], ["**/x.cfg"]]) {
    const { command, sh } = checkpointsIn(s, { alsoCovers });
    for (
      const [line, named] of [
        ["cat out/deep/a node_modules/p/lib/a; echo >> source", undefined],
        ["echo >> out/deep/a", "out/"],
        ["rm node_modules/p/lib/a", "node_modules/"],
        ["rm -r out/deep node_modules", "node_modules/, out/"],
        ["mv out ../out; mv ../other out; rm -r ../out", "out/"],
      ]
    ) {
      for (const [path, text] of Object.entries({ ...files, "../other/a": "" })) s.write(path, text);
      await sh("find out node_modules ../other -exec touch -t 200102030405 {} +");
      // No time of change can be set back, and one that falls on a whole second counts from then.
      await eventually(() => Date.now() - Deno.statSync(s.at("../other/a")).ctime > 100);
      const { uncovered } = await command(line);
      assert.equal(uncovered, named && `Undo does not cover ${named} (ignored by git).`, line);
    }
  }
});

Deno.test("an ignored folder too large to look through is named, unless it holds packages", async () => {
  await using s = scratch({ ".gitignore": "data/\nnode_modules/\n", "data/a/b/c": "", "node_modules/a/b/c": "" });
  using _limits = withLimits({ checkpointIgnoredLooks: 2 });
  const { command } = checkpointsIn(s);
  await eventually(() => Date.now() - Deno.statSync(s.at("node_modules/a/b/c")).mtime > 100);
  assert.equal((await command("true")).uncovered, "Undo does not cover data/ (ignored by git).");
  assert.match((await command("rm -r node_modules/a")).uncovered, /data\/, node_modules\//);
});

Deno.test("a command cannot hide a change by editing the ignore rules", async () => {
  await using s = scratch({ "src/a": "old" });
  const before = snapshot(s.workspace);
  const { command, undo } = checkpointsIn(s);
  await undo((await command("echo '*' > .gitignore; echo new > src/a; echo new > src/b")).id);
  assert.deepEqual(snapshot(s.workspace), before);
});

Deno.test("a removed folder comes back with its times, and what cannot come back is named", async () => {
  await using s = scratch({ ".gitignore": "*.log\n", "d/e/a": "old", "d/e/a.log": "", "d/large": "x".repeat(900) });
  using _limits = withLimits({ checkpointBytes: 500 });
  const { command, undo, sh } = checkpointsIn(s);
  await sh(`touch d/${UNNAMED}; touch -t 200102030405 d/e/a d/e d`);
  const times = () => ["d", "d/e", "d/e/a"].map((path) => Deno.statSync(s.at(path)).mtime);
  const before = times();
  const { id, uncovered } = await command("rm -r d");
  assert.equal(
    uncovered,
    "Undo does not cover d/large (too large); d/x\ufffd (not named in UTF-8); d/e/a.log (ignored by git).",
  );
  await undo(id);
  assert.deepEqual(Object.keys(snapshot(s.workspace)).sort(), [".gitignore", "d", "d/e", "d/e/a"]);
  assert.deepEqual(times(), before);
});

Deno.test("undo leaves the only copy of an uncovered file that a command has moved", async () => {
  await using s = scratch({ ".gitignore": "out/\n*.log\n", "out/a": "one", "a.log": "two", "d/a": "three" });
  const { command, undo, sh } = checkpointsIn(s);
  await sh(`echo four > d/${UNNAMED}`);
  const { id, uncovered } = await command("mv out in; mv a.log a.txt; mv d e");
  assert.match(uncovered, /a\.txt, in\/ \(moved from an uncovered place\)/);
  await undo(id);
  assert.equal(await sh(`cat in/a a.txt d/a e/${UNNAMED}`), "onetwothreefour\n");
});

Deno.test("past the limit of entries it leaves out installed packages first, and says so", async () => {
  const packages = Array.from({ length: 20 }, (_, n) => [`node_modules/${n}`, "old"]);
  await using s = scratch({ "src/deep/a": "old", ...Object.fromEntries(packages) });
  const { command } = checkpointsIn(s);
  const script = "echo >> src/deep/a; echo >> node_modules/1";
  assert.deepEqual(await command(script), { id: 1, paths: ["node_modules/1", "src/deep/a"] });
  using _limits = withLimits({ checkpointEntries: 10 });
  const uncovered = "Undo does not cover node_modules/ (too many files).";
  assert.deepEqual(await command(script), { id: 2, paths: ["src/deep/a"], uncovered });
});

Deno.test("a file too large to read at once comes back, and stays sparse", async () => {
  await using s = scratch();
  using _limits = withLimits({ wholeFileBytes: MB });
  const { command, undo, sh } = checkpointsIn(s);
  await sh(`echo end | dd of=disk bs=1 seek=${8 * MB}`);
  const before = snapshot(s.workspace);
  await undo((await command("printf x 1<> disk")).id);
  assert.deepEqual(snapshot(s.workspace), before);
  assert.ok(Deno.statSync(s.at("disk")).blocks * 512 < 2 * MB);
});

Deno.test("it follows no link, and leaves out a state folder that lies in the workspace", async () => {
  await using s = scratch({ "d/a": "old", "../outside/a": "outer" });
  const { command, undo } = checkpointsIn(s, { root: s.at("home") });
  const { id, ...comparison } = await command("rm -r d; ln -s ../outside d; mkfifo pipe");
  assert.deepEqual(comparison, { paths: ["d", "d/a", "pipe"] });
  await undo(id);
  assert.deepEqual([s.read("d/a"), s.read("../outside/a"), s.exists("pipe")], ["old", "outer", false]);
});

Deno.test("putting back takes only the chosen paths, whatever the command has left in the way", async (t) => {
  const scripts = [
    "echo new > locked/a",
    "rm -r locked",
    "mv locked elsewhere; ln -s elsewhere locked",
    "echo new > locked/a; chmod 000 locked/a",
    "echo new > locked/a; echo new > locked/b; chmod 000 locked",
    "mkdir -p locked/d/e; echo new > locked/d/e/a; chmod 000 locked/d/e locked/d; chmod 500 locked",
    "rm locked/a; mkdir -p locked/a/out; echo new > locked/a/out/a",
    "echo new > locked/a; chmod 555 .",
    "rm locked/a; mkfifo locked/a",
    "ln locked/a ../alias; echo new > ../alias",
  ];
  for (const script of scripts) {
    for (const isApart of HAS_OTHER_DISK ? [false, true] : [false]) {
      await t.step(`${script}${isApart ? ", with the state on another disk" : ""}`, async () => {
        await using s = scratch({ ".gitignore": "out/\n", "locked/a": "old", "free": "old" });
        using other = isApart ? otherDisk() : undefined;
        const before = snapshot(s.at("locked"));
        const { take, sh, undo } = checkpointsIn(s, { root: other?.path, alsoCovers: ["locked/**"] });
        await using checkpoint = await take();
        await sh(`echo new > free; ${script}`);
        await undo(await checkpoint.record((path) => path.startsWith("locked")), { putBack: true });
        assert.deepEqual(snapshot(s.at("locked")), before);
        assert.equal(s.read("free"), "new\n");
        await undo(await checkpoint.record());
        assert.deepEqual(Object.keys(snapshot(s.workspace)).sort(), [".gitignore", "free", "locked", "locked/a"]);
        assert.equal(s.read("free"), "old");
      });
    }
  }
});

Deno.test("putting back moves aside what is in the way and is not named in UTF-8", async () => {
  await using s = scratch({ "a": "old", "b": "old" });
  const { command, undo, sh, stage } = checkpointsIn(s);
  const { id } = await command(`rm a b; mkdir a; echo new > a/${UNNAMED}; ln -s ${UNNAMED} b`);
  const putBackId = await undo(id, { putBack: true });
  assert.equal(await sh(`cat a b a.recovered-*/${UNNAMED}; test -L b.recovered-*`), "oldoldnew\n");
  assert.match((await (await stage(putBackId)).changes.diff()).brief, /^move a\.recovered-\w+ to a$/m);
  await undo(putBackId);
  assert.equal(await sh(`cat a/${UNNAMED}; test -L b`), "new\n");
});

Deno.test("what the user saved during a command is kept by putting back and by undo, which says so", async () => {
  await using s = scratch({ "a": "old", "b": "old" });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const { take, undo, stage } = checkpointsIn(s);
  await using checkpoint = await take();
  for (const path of ["a", "b"]) s.write(path, "saved");
  const putBackId = await undo(await checkpoint.record((path) => path === "a"), { putBack: true });
  const id = await checkpoint.record();
  assert.match((await crib.ok("undo_change", { id })).note, /what was saved while it ran.* is kept: undo the undo/);
  assert.deepEqual(["a", "b"].map(s.read), ["old", "old"]);

  assert.equal((await stage(putBackId)).changes.wasPutBack, true);
  await undo(putBackId);
  assert.equal((await crib.ok("undo_change", { id: id + 1 })).note, undefined);
  assert.deepEqual(["a", "b"].map(s.read), ["saved", "saved"]);
});

Deno.test("undo refuses to overwrite a later edit, and says how to get into a closed folder", async () => {
  await using s = scratch({ "d/a": "old" });
  const { command, undo, sh } = checkpointsIn(s);
  const { id } = await command("echo new > d/a; chmod 000 d");
  if (Deno.uid() !== 0) await assert.rejects(undo(id), /chmod u\+rx/);
  await sh("chmod u+rx d; echo mine > d/a");
  await assert.rejects(undo(id), { code: "CONFLICT", message: /"d\/a" has been edited/ });
  await sh("echo new > d/a");
  await undo(id);
  assert.equal(s.read("d/a"), "old");
});

Deno.test("a job's change leaves out what other calls committed meanwhile", async () => {
  await using s = scratch({ "edited": "old", "gone": "old", "d/a": "old", "d/b": "old", "d/c/a": "old", "own": "old" });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const { take, command, undo, sh } = checkpointsIn(s);
  await using job = await take();
  await crib.ok("write_file", { path: "edited", content: "call" });
  await crib.ok("write_file", { path: "new/a", content: "call" });
  await crib.ok("delete_path", { path: "gone" });
  await crib.ok("move_path", { from: "d", to: "e" });
  await command("mkdir made; echo command > made/a; chmod 700 new");
  const expected = snapshot(s.workspace);
  await sh("echo job > own; echo job > made/b");
  assert.deepEqual(await job.compare(), { paths: ["made/b", "own"] });
  await undo(await job.record());
  assert.deepEqual(snapshot(s.workspace), expected);
});

Deno.test("what a job changes after another call is the job's, and the version between them is named", async () => {
  await using s = scratch({ "both": "old", "d/a": "old", "d/b": "old", "d/c/a": "old" });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const { take, command, undo, sh } = checkpointsIn(s);
  await using job = await take();
  await undo((await command("rm -r d")).id);
  await crib.ok("write_file", { path: "both", content: "call" });
  await crib.ok("write_file", { path: "short-lived", content: "call" });
  await sh("sleep 0.05; echo job > both; echo job > d/a; rm d/c/a short-lived");
  assert.deepEqual(await job.compare(), {
    paths: ["both", "d/a", "d/c/a"],
    uncovered: "Undo does not cover both, short-lived (as another call left it meanwhile).",
  });
});

Deno.test("after kill -9 in mid-command the next start records the change, but leaves a running one alone", async () => {
  await using s = scratch({ "a": "old", "d/b": "old" });
  const before = snapshot(s.workspace);
  const { home, journal, undo, take, sh } = checkpointsIn(s);
  const { code, stderr } = await inOtherHost(s, "await checkpoints.command('echo new > a; rm -r d; kill -9 $PPID');");
  assert.equal(code, 137, stderr);
  assert.equal(hasUnfinishedCheckpoints(home, s.workspace), true);
  const remarks = await Promise.all([recoverCheckpoints(home, journal), recoverCheckpoints(home, journal)]);
  assert.equal(remarks.flat().length, 1);
  assert.match(remarks.flat()[0], /was interrupted.*"toolcrib undo 1" takes it back/);
  assert.equal(hasUnfinishedCheckpoints(home, s.workspace), false);
  await undo(1);
  assert.deepEqual(snapshot(s.workspace), before);

  await using running = await take();
  await sh("rm a");
  assert.deepEqual(await recoverCheckpoints(home, journal), []);
  assert.equal(await running.record(), 3);
});

Deno.test("two hosts at once file each change once, and all can be undone", async () => {
  await using s = scratch({ "shared": "old" });
  const before = snapshot(s.workspace);
  const work = (name) =>
    `for (let n = 0; n < 8; n++) await checkpoints.command("echo x > ../${name}; mv ../${name} ${name}" + n);`;
  for (const { code, stderr } of await Promise.all(["a", "b"].map((name) => inOtherHost(s, work(name))))) {
    assert.equal(code, 0, stderr);
  }
  const { journal, undo } = checkpointsIn(s);
  const history = [...journal.history()];
  assert.equal(history.flatMap(({ steps }) => steps).length, 16);
  for (const { id } of history) await undo(id);
  assert.deepEqual(snapshot(s.workspace), before);
});

Deno.test("the store drops what no checkpoint needs, and keeps what a running one does", async () => {
  await using s = scratch({ "data": "first" });
  const checkpoints = checkpointsIn(s);
  await using job = await checkpoints.take();
  const sizes = [];
  for (let round = 0; round < 8; round++) {
    await checkpoints.sh(`head -c ${12 * MB} /dev/urandom > data`);
    await using _checkpoint = await checkpoints.take();
    sizes.push(Deno.statSync(join(storeOf(s, checkpoints), "content.db")).size);
  }
  assert.ok(Math.max(...sizes) < 50 * MB, sizes.join());
  await checkpoints.undo(await job.record());
  assert.equal(s.read("data"), "first");
});

Deno.test("only the latest workspaces keep their copies", async () => {
  await using s = scratch({ "1/a": "", "2/a": "", "3/a": "" });
  using _limits = withLimits({ checkpointStores: 2 });
  const all = ["1", "2", "3"].map((name) => checkpointsIn(s, { workspace: s.at(name) }));
  for (const { command } of all) await command("sleep 0.05");
  const isKept = ({ home, journal }) => s.exists(join(storeFolderOf(home, journal.workspace), "content.db"));
  assert.deepEqual(all.map(isKept), [false, true, true]);
  await all[0].undo((await all[0].command("rm a")).id);
  assert.ok(s.exists("1/a"));
});

Deno.test("a damaged store is started afresh", async () => {
  await using s = scratch({ "a": "old" });
  const checkpoints = checkpointsIn(s);
  await checkpoints.command("true");
  for (const name of ["content.db", "latest.json"]) {
    s.write(join(storeOf(s, checkpoints), name), "damage".repeat(1000));
    await checkpoints.undo((await checkpoints.command("rm a")).id);
    assert.equal(s.read("a"), "old");
  }
});

Deno.test("copies are private, and a diff never shows a protected file's content", async () => {
  await using s = scratch({ ".env": "TOKEN=first", "d/id_rsa": "third", "plain": "before\n" });
  const checkpoints = checkpointsIn(s);
  const { id } = await checkpoints.command("echo TOKEN=second > .env; rm -r d; echo after > plain");
  await using _running = await checkpoints.take();
  const { state } = checkpoints.home;
  const paths = globSync(["checkpoints", "checkpoints/**", "journal", "journal/*", "journal/*/*"], { cwd: state });
  assert.ok(paths.some((path) => path.endsWith("content.db")));
  for (const path of paths) assert.equal(Deno.statSync(join(state, path)).mode & 0o077, 0, path);

  const diffOf = async (id) => (await (await checkpoints.stage(id)).changes.diff()).brief;
  for (const diff of [await diffOf(id), await diffOf(await checkpoints.undo(id))]) {
    for (const shown of [/change \.env/, /d\/id_rsa/, /^[+-]before$/m]) assert.match(diff, shown);
    assert.doesNotMatch(diff, /first|second|third/);
  }
});

Deno.test("root gives a file back to its owner", { ignore: Deno.uid() !== 0 }, async () => {
  await using s = scratch({ "a": "old", "d/b": "old" });
  using other = otherDisk();
  for (const root of [s.home, other?.path]) {
    const { command, undo, sh } = checkpointsIn(s, { root });
    await sh("chown -R 1234:5678 .");
    await undo((await command("echo new > a; rm -r d")).id);
    const owners = ["a", "d", "d/b"].map((path) => Deno.statSync(s.at(path))).map(({ uid, gid }) => `${uid}:${gid}`);
    assert.deepEqual(owners, Array(3).fill("1234:5678"));
  }
});
