import assert from "node:assert/strict";
import { checkpointsIn, withLimits } from "../support/checkpoints.ts";
import { needs } from "../support/programs.ts";
import { scratch } from "../support/scratch.ts";
import { snapshot } from "../support/tree.ts";

const INIT = "git init -q -b main; git config maintenance.auto false; git add .; git commit -qm one";

Deno.test("what git destroys can be undone, and redone", needs("git"), async (t) => {
  await using s = scratch({ "a": "one", "src/b": "one" });
  const { command, undo, sh } = checkpointsIn(s);
  await sh(`${INIT}; echo two > a; git commit -qam two; echo stashed > a; git stash -q; echo dirty > src/b; touch new`);
  const before = snapshot(s.workspace);
  const scripts = [
    "rm -rf .git/objects",
    "rm -rf .git",
    "git reset -q --hard HEAD~1; git clean -fdq",
    "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
    "git switch -qc other; git mv src lib; git commit -qam three; git branch -qD main",
  ];
  for (const script of scripts) {
    await t.step(script, async () => {
      const { id, uncovered } = await command(script);
      assert.equal(uncovered, undefined);
      const after = snapshot(s.workspace);
      const redoId = await undo(await undo(id));
      assert.deepEqual(snapshot(s.workspace), after);
      await undo(redoId);
      assert.deepEqual(snapshot(s.workspace), before);
      assert.equal(await sh("git fsck --no-dangling; git status --short"), " M src/b\n?? new\n");
    });
  }
  assert.equal((await command("git status; git log; git show stash")).id, undefined);
});

Deno.test(
  "a tracked file is covered though a rule ignores it, in each format of the index",
  needs("git"),
  async (t) => {
    const formats = ["--index-version 2", "--index-version 4", "--split-index"];
    for (const hash of ["sha1", "sha256"]) {
      for (const format of formats) {
        await t.step(`${hash} ${format}`, async () => {
          const files = ["a.log", "b.log", "out/deep/a", "out/deep/b"];
          await using s = scratch({ ".gitignore": "*.log\nout/\n", ...Object.fromEntries(files.map((f) => [f, ""])) });
          const { command, sh } = checkpointsIn(s);
          await sh(`git init -q --object-format=${hash}; git add -f a.log out/deep/a; git update-index ${format}`);
          assert.deepEqual((await command(`echo new | tee ${files.join(" ")}`)).paths, ["a.log", "out/deep/a"]);
        });
      }
    }
  },
);

Deno.test("a workspace below the repository's root has its rules and its git folder", needs("git"), async () => {
  await using s = scratch({ ".gitignore": "out/\n", "app/a": "one", "app/out/a": "" });
  await checkpointsIn(s).sh(INIT);
  const before = snapshot(s.workspace);
  const { command, undo } = checkpointsIn(s, { workspace: s.at("app"), roots: ["", "../.git"] });
  const { id, paths, uncovered } = await command("echo two > a; git commit -qam two; echo >> out/a");
  assert.ok(paths.includes("../.git/refs/heads/main"));
  assert.equal(uncovered, "Undo does not cover out/ (ignored by git).");
  await undo(id);
  s.write("app/out/a", "");
  assert.deepEqual(snapshot(s.workspace), before);
});

Deno.test("undo keeps a new pack if the one that it replaced was too large to copy", needs("git"), async () => {
  await using s = scratch();
  const { command, undo, sh } = checkpointsIn(s);
  await sh(`head -c 400000 /dev/urandom > a; ${INIT}; git gc -q; git rm -q a; git commit -qm two`);
  using _limits = withLimits({ checkpointBytes: 200_000 });
  const { id, uncovered } = await command("git gc -q");
  assert.match(uncovered, /\.pack \(too large\)/);
  await undo(id);
  assert.equal(await sh("git fsck; git log --format=%s"), "two\none\n");
});
