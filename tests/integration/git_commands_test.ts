// Git as a command, under each kernel wall and with each mechanism.
import assert from "node:assert/strict";
import { Trust } from "../../runtime/workspace/trust.ts";
import { homeFolders } from "../../runtime/state/home.ts";
import { CHECKPOINTS, commandTest, envOf, historyOf, OVERLAY, SETUPS, shellIn } from "../support/commands.ts";
import { gitIn } from "../support/git.ts";
import { needs } from "../support/programs.ts";
import { scratch } from "../support/scratch.ts";

const WALLED = SETUPS.filter(({ wall }) => wall !== "flags");
const MASKING = SETUPS.filter(({ wall }) => wall === "bubblewrap");
const GIT = needs("git");

const IDENTITY = "git config user.name Test && git config user.email test@example.com";
const TOKEN = "fund=false\n//registry.example.invalid/:_authToken=SECRET\n";

/** A workspace in a repository that has one commit of `files`. `root` is the repository's top, from the workspace. */
async function repository(files, root = ".") {
  const s = scratch();
  const workspace = root === "." ? s.workspace : s.at("packages/app");
  const at = (path) => `${workspace}/${path}`;
  for (const [path, content] of Object.entries(files)) s.write(at(path), content);
  const git = gitIn(s.workspace);
  await git(`init -q -b main && ${IDENTITY} && git add -A && git commit -qm one`);
  return { ...s, git, workspace, at, read: (path) => s.read(at(path)), write: (path, text) => s.write(at(path), text) };
}

const belowRoot = (files) => repository(files, "../..");

commandTest(WALLED, "init, commit, branch, stash, rebase, mv and gc work, and can be undone", GIT, async (setup) => {
  await using s = scratch({ "src/a.txt": "a\n", "b.txt": "b\n" });
  await using shell = await shellIn(s, setup);
  assert.equal((await shell.sh("ls -A")).stdout, "b.txt\nsrc\n");
  const steps = [
    `git init -q -b main && ${IDENTITY} && git add -A && git commit -qm one`,
    "git switch -qc topic && echo topic > b.txt && git commit -qam two",
    "git switch -q main && echo main > b.txt && git commit -qam three && git switch -q topic",
    "echo more >> src/a.txt && git stash -q",
    "! git rebase main",
    "echo both > b.txt && git add b.txt && git rebase --continue",
    "git stash pop && git mv src lib && git commit -qam four",
    "git gc -q",
  ];
  for (const step of steps) assert.equal((await shell.sh(step)).hint, undefined, step);
  const git = gitIn(s.workspace);
  assert.equal(await git("fsck --no-dangling && git status --short && git log --format=%s"), "four\ntwo\nthree\none\n");
  assert.equal(s.read("lib/a.txt"), "a\nmore\n");
  for (const _ of steps) await shell.ok("undo_change");
  assert.deepEqual([s.exists(".git"), s.read("src/a.txt"), s.read("b.txt")], [false, "a\n", "b\n"]);
});

commandTest(WALLED, "git status is no change, and the user's own does not block an undo", GIT, async (setup) => {
  await using s = await repository({ "a.txt": "a", "b.txt": "b" });
  await using shell = await shellIn(s, setup);
  Deno.utimeSync(s.at("b.txt"), 1000, 1000);
  await shell.sh("git status && git diff");
  assert.deepEqual(historyOf(s), []);
  await shell.sh("echo new > a.txt && git commit -qam two");
  Deno.utimeSync(s.at("b.txt"), 2000, 2000);
  await s.git("status");
  await shell.ok("undo_change");
  assert.equal(await s.git("status --short && git log --format=%s"), "one\n");
});

commandTest(WALLED, "git works beside a tracked file that is protected", GIT, async (setup) => {
  const files = { ".env.example": "A=\n", ".env.test": "A=1\n", ".npmrc": TOKEN, "key [1].pem": "k", "a.txt": "a\n" };
  await using s = await repository({ ...files, ".obsidian/app.json": "{}" });
  await s.git("branch topic && git commit -q --allow-empty -m two && git update-index --skip-worktree .env.example");
  await using shell = await shellIn(s, setup);
  s.write("a.txt", "changed\n");
  assert.equal((await shell.sh("git diff --name-only; git status --short")).stdout, "a.txt\n M a.txt\n");
  assert.deepEqual(historyOf(s), []);
  await shell.sh("git stash -q && git switch -q topic && git stash pop -q");
  await shell.sh("git add -A && git commit -qam three && git rebase -q main && git reset -q --hard");
  assert.equal(await s.git("status --short && git log --format=%s --name-only main..topic"), "three\n\na.txt\n");
  assert.deepEqual((await s.git("ls-files -v")).match(/^[^H].*/gm), ["S .env.example"]);
  assert.equal(s.read(".npmrc"), TOKEN);
  if (setup.wall === "bubblewrap") assert.doesNotMatch((await shell.sh("! cat .env.test .npmrc")).stdout, /A=1|SECRET/);
});

commandTest(MASKING, "the masked copy of a file is never committed", GIT, async (setup) => {
  await using s = await repository({ ".npmrc": TOKEN, "a.txt": "" });
  s.write("web/.npmrc", TOKEN);
  s.write(".env", "A=1");
  await using shell = await shellIn(s, setup);
  const attempts = [
    "echo new > a.txt && git add -A",
    "git add -f web/.npmrc",
    "git update-index --no-skip-worktree .npmrc; git add .npmrc",
    "git read-tree HEAD",
  ];
  for (const attempt of attempts) await shell.ok("run_shell", { command: `${attempt}; git commit -qam next` });
  assert.equal(await s.git("log --format= --name-only"), "a.txt\n.npmrc\na.txt\n");
  assert.equal(await s.git("status --short"), "?? .env\n?? web/\n");

  await using fresh = scratch({ ".npmrc": TOKEN, ".env": "A=1", "a.txt": "" });
  await using other = await shellIn(fresh, setup);
  assert.equal((await other.sh("git init -q && git add -A && git ls-files")).stdout, "a.txt\n");
});

commandTest(MASKING, "a switch to a branch that differs in a protected file changes nothing", GIT, async (setup) => {
  await using s = await repository({ ".env.test": "A=1\n", "a.txt": "a\n" });
  await s.git(
    "switch -qc topic && echo A=2 > .env.test && echo b > a.txt && git commit -qam two && git switch -q main",
  );
  await using shell = await shellIn(s, setup);
  for (const command of ["git switch topic", "git merge topic", "git reset --hard topic"]) {
    assert.match((await shell.ok("run_shell", { command })).hint, /protected/, command);
  }
  await shell.fails("NOT_PERMITTED", "run_shell", { command: "git checkout topic -- ." });
  assert.equal(await s.git("status --short --branch"), "## main\n");
});

commandTest(SETUPS, "tracking and remotes are kept, and settings that run programs are not", GIT, async (setup) => {
  await using s = await repository({ "a.txt": "", ".gitignore": "" });
  await s.git("config core.pager less && git init -q --bare remote.git");
  await using shell = await shellIn(s, setup);
  const pushed = await shell.sh("git remote add origin remote.git && git push -qu origin main");
  assert.equal(pushed.hint, undefined);
  assert.equal(await s.git("rev-parse --abbrev-ref @{upstream}"), "origin/main\n");

  const settings = ["core.hooksPath h", "core.fsmonitor x", "alias.x '!x'", "include.path ../x", "filter.x.clean x"];
  const harmful = [...settings, "remote.x.url ext::x", "core.worktree /", "--unset core.pager"];
  const before = await s.git("config --local --list");
  const commands = [...harmful, "--file .git/config pull.rebase true"].map((one) => `git config ${one}`);
  const { hint } = await shell.sh(commands.join(" && "));
  assert.match(hint, /core\.hookspath, .* were not kept/);
  assert.equal(await s.git("config --local --list"), `${before}pull.rebase=true\n`);
  await shell.ok("undo_change");
  assert.equal(await s.git("config --local --list"), before);
});

commandTest(SETUPS, "no repository gets a hook from a command", GIT, async (setup) => {
  await using s = await repository({ "a.txt": "", ".gitignore": "build\n" });
  s.write(".git/hooks/pre-push", "the user's");
  s.write("build/hook", "x");
  await using shell = await shellIn(s, setup);
  const bare = "mkdir late/objects late/refs && echo 'ref: refs/heads/main' > late/HEAD";
  const attempts = {
    ".git/hooks/pre-commit": "echo x > .git/hooks/pre-commit",
    ".git/commondir": "echo ../other > .git/commondir",
    "clone/.git/hooks/pre-commit": "git clone -q . clone && mv build/hook clone/.git/hooks/pre-commit",
    "bare/hooks/update": "git init -q --bare bare && ln -s ../../a.txt bare/hooks/update",
    "late/HEAD": ["mkdir -p late/hooks && echo x > late/hooks/update", bare],
    "pointer/.git": "git init -q build/r && mkdir pointer && echo 'gitdir: ../build' > pointer/.git",
    "link/.git": "mkdir link && ln -s ../build/r/.git link/.git",
  };
  for (const [path, commands] of Object.entries(attempts)) {
    let hint;
    for (const command of [commands].flat()) ({ hint } = await shell.ok("run_shell", { command }));
    assert.throws(() => Deno.lstatSync(s.at(path)), Deno.errors.NotFound, path);
    assert.ok(hint, path);
  }
  await shell.ok("run_shell", { command: "rm -rf .git/hooks" });
  assert.equal(s.read(".git/hooks/pre-push"), "the user's");
  assert.equal(await s.git("-C clone rev-parse --abbrev-ref @{upstream}"), "origin/main\n");

  // A repository that is only moved keeps what the user gave it.
  s.write("clone/.git/hooks/pre-commit", "the user's");
  await s.git("-C clone config core.pager less");
  await shell.sh("mv clone moved");
  assert.equal(s.read("moved/.git/hooks/pre-commit"), "the user's");
  assert.equal(await s.git("-C moved config core.pager"), "less\n");
  await shell.sh("rm -rf moved");
});

for (const main of ["main", "main.git"]) {
  commandTest(WALLED, `a linked worktree of ${main} commits, and spares the other worktrees`, GIT, async (setup) => {
    await using origin = await repository({ "a.txt": "a\n", ".env.test": "A=1" });
    await origin.git(`clone -q ${main.endsWith(".git") ? "--bare" : ""} . ../${main}`);
    const git = gitIn(`${origin.root}/${main}`);
    await git(`worktree add -q ../linked && git worktree add -q ../other && ${IDENTITY}`);
    await git("remote add secret https://me:SECRET@example.invalid/r.git");
    const s = { ...origin, workspace: `${origin.root}/linked` };
    await using shell = await shellIn(s, setup);
    assert.equal((await shell.sh("git status --short")).stdout, "");
    assert.deepEqual(historyOf(s), []);
    await shell.sh("echo b > a.txt && git commit -qam two");
    assert.equal(await git("log --format=%s --name-only main..linked"), "two\n\na.txt\n");
    await shell.ok("undo_change");
    assert.equal(await git("log main..linked && git -C ../linked status --short"), "");

    const { grants } = await shell.ok("run_shell", { command: "true" }, { dryRun: true });
    assert.match(grants.join("\n"), /read and write the git repository in .*main/);
    await shell.sh("! cat ../other/a.txt");
    const { stdout } = await shell.sh("git remote get-url secret");
    assert.equal(stdout.includes("SECRET"), setup.wall !== "bubblewrap");
    const hook = '"$(git rev-parse --git-common-dir)/hooks/pre-commit"';
    await shell.ok("run_shell", { command: `git worktree prune; git config core.hooksPath h; echo x > ${hook}` });
    const { hint } = await shell.ok("run_shell", { command: "git branch -u main" });
    assert.equal(/holds a credential/.test(hint), setup.wall === "bubblewrap");
    await git(`-C ../other status && ! git config core.hooksPath && ! test -e ${hook}`);
  });
}

commandTest(WALLED, "a .git file that a command wrote opens no other repository", GIT, async (setup) => {
  await using s = scratch({ "../private/a.txt": "" });
  await gitIn(s.at("../private"))("init -q && git add . && git commit -qm one && git worktree add -q ../linked");
  await using shell = await shellIn(s, setup);
  for (const target of ["../private/.git", "../private/.git/worktrees/linked"]) {
    s.write(".git", `gitdir: ${target}\n`);
    await shell.sh(`! git log && ! cat ${target}/HEAD`);
  }
  Deno.removeSync(s.at(".git"));
  await gitIn(s.root)("init -q && git add private/a.txt");
  await shell.sh("! cat ../.git/HEAD");
  await gitIn(s.root)("--version && touch workspace/a.txt && git add workspace");
  await shell.sh("cat ../.git/HEAD");
});

commandTest(WALLED, "below the repository's root, git leaves the rest of it alone", GIT, async (setup) => {
  await using s = await belowRoot({ "a.txt": "a\n", "../lib/b.txt": "b\n", "../../.gitignore": "*.log\n" });
  await s.git("switch -qc far && echo far > packages/lib/b.txt && git commit -qam far && git switch -q main");
  s.write("../lib/b.txt", "the user's\n");
  s.write("../lib/new.txt", "");
  await using shell = await shellIn(s, setup);
  const status = await shell.sh("touch new.txt x.log && git status --short && ! cat ../lib/b.txt 2> /dev/null");
  assert.deepEqual([status.stdout, status.stderr], ["?? new.txt\n", ""]);
  await shell.sh("echo b > a.txt && git stash -q && git switch -qc near && git stash pop -q");
  await shell.sh("git add -A && git commit -qam two");
  assert.equal(await s.git("show --format= --name-only"), "packages/app/a.txt\npackages/app/new.txt\n");
  assert.equal(await s.git("status --short"), " M packages/lib/b.txt\n?? packages/lib/new.txt\n");

  await s.git("checkout -q packages/lib && touch -t 202001010000 packages/lib/b.txt && git status");
  assert.match(await shell.fails("NOT_PERMITTED", "run_shell", { command: "git switch far" }), /\.\.\/lib\/b\.txt/);
  assert.equal(await s.git("status --short --branch"), "## near\n?? packages/lib/new.txt\n");
  assert.doesNotMatch(await s.git("ls-files -v"), /^S/m);
});

commandTest(CHECKPOINTS.slice(0, 2), "a command that ends leaves the marks to one that runs", GIT, async (setup) => {
  await using s = await belowRoot({ "a.txt": "", "../lib/b.txt": "" });
  s.write("../lib/b.txt", "the user's");
  await using shell = await shellIn(s, setup);
  const long = shell.sh("touch begun && until [ -e ended ]; do sleep 0.05; done; git status --short -uno");
  await shell.sh("until [ -e begun ]; do sleep 0.05; done");
  s.write("ended", "");
  assert.equal((await long).stdout, "");
  assert.equal(await s.git("status --short -uno"), " M packages/lib/b.txt\n");
});

commandTest(WALLED, "submodules work, from above and as the workspace", GIT, async (setup) => {
  await using s = await repository({ "a.txt": "" });
  await using shell = await shellIn(s, setup);
  await shell.sh(
    `git init -q -b main lib && cd lib && ${IDENTITY} && touch b .env.test && git add . && git commit -qm b`,
  );
  const added = await shell.sh("git -c protocol.file.allow=always submodule -q add ./lib sub && git commit -qm sub");
  assert.equal(added.hint, undefined);
  await shell.sh(`cd sub && ${IDENTITY} && echo 1 > b && git commit -qam above`);
  await using inner = await shellIn({ ...s, workspace: s.at("sub") }, setup);
  await inner.sh("echo 2 > b && git commit -qam within && ! cat ../.git/HEAD");
  assert.equal(await s.git("-C sub log --format=%s && git -C sub status --short"), "within\nabove\nb\n");
});

const TOOL = (word) => `description: Says ${word}.\nkind: shell\ncommand: echo ${word}\n`;
const BRANCH_FILES = {
  "tools/say.yaml": [TOOL("old"), TOOL("new")],
  "toolcrib.yaml": ["# old\n", "# new\n"],
  ".vscode/tasks.json": [undefined, "{}"],
};

for (const [path, [old, now]] of Object.entries(BRANCH_FILES)) {
  commandTest(WALLED, `a branch that differs in ${path} comes whole after a yes, or not at all`, GIT, async (setup) => {
    await using s = await repository({ "a.txt": "old", ...old && { [path]: old } });
    await s.git("switch -qc topic");
    s.write("a.txt", "new");
    s.write(path, now);
    await s.git("add -A && git commit -qm two && git switch -q main");
    new Trust(homeFolders(s.home)).add(s.workspace);
    let answer = false;
    const policy = { rules: [{ tool: "run_shell", permission: "APPROVE" }] };
    await using shell = await shellIn(s, setup, { policy, answer: () => answer });
    const state = async () => [await s.git("status --short --branch && git log --format=%s"), s.read("a.txt")];

    for (const command of ["git switch -q topic", "git merge -q topic", "git rebase -q topic"]) {
      assert.equal((await shell.call("run_shell", { command })).success, false, command);
      assert.deepEqual(await state(), ["## main\none\n", "old"], command);
    }
    assert.equal(shell.asked.length, 3);
    answer = true;
    await shell.sh("git switch -q topic");
    assert.deepEqual([...await state(), s.read(path)], ["## topic\ntwo\none\n", "new", now]);
    await shell.sh("touch b.txt && git add -A && git commit -qm three");
    assert.equal(await s.git("show --format= --name-only"), "b.txt\n");
    assert.equal(shell.asked.length, 4);
    await shell.sh("git switch -q main");
    assert.deepEqual(await state(), ["## main\none\n", "old"]);

    // A script hides from the command's text that git will run.
    s.write(".git/go.sh", "git switch -q topic");
    answer = false;
    assert.equal((await shell.call("run_shell", { command: 'cd .*t && sh -c "cd ..; $(cat go.sh)"' })).success, false);
    assert.deepEqual(await state(), ["## main\none\n", "old"]);
  });
}

commandTest(WALLED, "a stash that holds a tool is made and applied whole, or not at all", GIT, async (setup) => {
  await using s = await repository({ "a.txt": "old", "tools/say.yaml": TOOL("old") });
  s.write("a.txt", "new");
  s.write("tools/say.yaml", TOOL("new"));
  new Trust(homeFolders(s.home)).add(s.workspace);
  let answer = false;
  await using shell = await shellIn(s, setup, { answer: () => answer });
  const state = () => s.git("status --short && git stash list --format=%gd");
  const changed = " M a.txt\n M tools/say.yaml\n";
  const steps = { "git stash": "stash@{0}\n", "git stash pop": changed };
  for (const [command, after] of Object.entries(steps)) {
    const before = await state();
    answer = false;
    assert.equal((await shell.call("run_shell", { command })).success, false, command);
    assert.equal(await state(), before, command);
    answer = true;
    await shell.sh(command);
    assert.equal(await state(), after, command);
  }
});

commandTest(
  OVERLAY,
  "a command that loses a commit or a stash asks, and other work with git does not",
  GIT,
  async (setup) => {
    await using s = await repository({ "a.txt": "a\n" });
    await s.git("switch -qc lone && git commit -q --allow-empty -m lone && git switch -q main && git gc -q");
    const policy = "coding";
    await using shell = await shellIn(s, setup, { policy, answer: false });
    const harmless = [
      "git switch -qc topic && echo b > a.txt && git commit -qam two",
      "git switch -q main && git merge -q --no-ff topic && git tag v1",
      "git branch -d topic && git tag -d v1 && git branch -m lone alone",
      "echo c > a.txt && git stash -q",
      "git stash pop -q",
      "git stash -q && echo d > a.txt && git stash -q",
    ];
    for (const command of harmless) await shell.sh(command);
    const losses = {
      "git reset -q --soft HEAD~": /loses a commit of main/,
      "git commit -q --amend -m other": /loses a commit of main/,
      "git update-ref -d refs/heads/alone": /loses a commit of alone/,
      "git reflog delete --rewrite stash@{1}": /loses a stash/,
      "rm .git/refs/stash": /loses a stash/,
      "rm .git/HEAD": /removes \.git\/HEAD/,
      "rm -rf .git/objects": /removes \.git\/objects/,
    };
    for (const [command, reason] of Object.entries(losses)) {
      assert.equal((await shell.call("run_shell", { command })).success, false, command);
      assert.match(JSON.stringify(shell.asked.pop()), reason, command);
    }
  },
);

commandTest(
  CHECKPOINTS.filter(({ wall }) => wall !== "flags"),
  "after a kill in mid-command, the next start clears the index and puts git's settings back",
  GIT,
  async (setup) => {
    await using s = await belowRoot({ "a.txt": "", "../lib/b.txt": "" });
    const env = { ...s.env, ...envOf(setup) };
    const args = (command) =>
      s.cliArgs("call", "run_shell", JSON.stringify({ command }), "--policy", "yolo", "--workspace", s.workspace);
    const command = "git config core.hooksPath h && touch ready && sleep 60";
    const child = new Deno.Command(s.program, { args: args(command), env, stdout: "null" }).spawn();
    while (!s.exists(s.at("ready"))) {
      const ended = await Promise.race([child.status, new Promise((resolve) => setTimeout(resolve, 20))]);
      assert.equal(ended, undefined);
    }
    child.kill("SIGKILL");
    await child.status;
    assert.match(await s.git("ls-files -v"), /^S packages\/lib/m);
    await using _next = await shellIn(s, setup);
    assert.doesNotMatch(await s.git("ls-files -v && git config --local --list"), /^S|hookspath/m);
  },
);
