import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { denoCache } from "../../../runtime/sandbox/installation.ts";
import { needs } from "../../support/programs.ts";
import { toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const KERNEL_WALLS = ["bubblewrap", "landlock"];
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";

/** A user with a home folder of their own, whose workspace is in it. In a path, `~` stands for that folder. */
function user(wall) {
  const s = scratch({}, { name: "user" });
  const home = s.workspace;
  const at = (path) => path.replace(/^~/, home);
  const workspace = at("~/work/project");
  Deno.mkdirSync(workspace, { recursive: true });
  const me = {
    at,
    workspace,
    /** Variables that toolcrib is started with, besides the PATH. */
    env: { HOME: home },
    write: (path, text) => s.write(at(path), text),
    program: (path, script, interpreter = "/bin/sh") =>
      Deno.chmodSync(me.write(path, `#!${at(interpreter)}\n${script}\n`), 0o755),
    link(path, target) {
      Deno.mkdirSync(dirname(at(path)), { recursive: true });
      Deno.symlinkSync(at(target), at(path));
    },
    /** Runs a command outside the sandbox, as the user does to install things. */
    async install(command) {
      const { code, stderr } = await run("sh", ["-c", command], { cwd: workspace, env: me.env });
      assert.equal(code, 0, stderr);
    },
    /** The result of a call that must succeed, with `folders` at the start of the PATH. */
    async call(folders, tool, args, shell = {}) {
      const policy = s.write("../policy.json", JSON.stringify({ preset: "yolo", sandbox: { shell } }));
      const PATH = [...folders.map(at), SYSTEM_PATH].join(":");
      const env = { ...me.env, PATH, TOOLCRIB_WALL: wall, DENO_DIR: denoCache() };
      const options = ["--workspace", workspace, "--policy", policy];
      const result = await s.call(tool, args, options, { env, clearEnv: true });
      assert.ok(result.success, result.error);
      return result;
    },
    /** The command's result, with the call's `notice`. */
    async shell(folders, command, shell = {}) {
      const { data, notice } = await me.call(folders, "run_shell", { command }, shell);
      return { ...data, notice };
    },
    /** What a command prints that must work, with nothing left out. */
    async printed(folders, command, shell = {}) {
      const { status, stdout, stderr, notice } = await me.shell(folders, command, shell);
      assert.deepEqual([status, notice], [0, undefined], stdout + stderr);
      return stdout;
    },
    [Symbol.asyncDispose]: () => s[Symbol.asyncDispose](),
  };
  return me;
}

/** A command that prints those of the files that it can read. */
const readableOf = (files) => `for f in ${files.join(" ")}; do if grep -qs . "$f"; then echo "$f"; fi; done`;

wallTest([...KERNEL_WALLS, "flags"], "the user's own version of a program runs, wherever it leads", async (wall) => {
  await using me = user(wall);
  me.program("~/my-versions/bin/awk", 'cat "$(dirname "$0")/../share/name"');
  me.write("~/my-versions/share/name", "my awk\n");
  // As nvm and fnm have it: a link to an installation, whose programs link into its lib.
  me.program("~/.nvm/versions/v1/lib/node_modules/sed/cli", "echo my sed");
  me.link("~/.nvm/versions/v1/bin/sed", "../lib/node_modules/sed/cli");
  me.link("~/.nvm/current", "~/.nvm/versions/v1");
  // As Homebrew has it.
  me.program("~/brew/Cellar/tar/1/bin/tar", `cat ${me.at("~/brew/opt/tar/lib/name")}`);
  me.write("~/brew/Cellar/tar/1/lib/name", "my tar\n");
  me.link("~/brew/opt/tar", "../Cellar/tar/1");
  me.link("~/brew/bin/tar", "../Cellar/tar/1/bin/tar");
  // As pipx has it: a link to a script, whose interpreter is a link into a third installation.
  me.program("~/pythons/3/bin/snake", 'cat "$(dirname "$(readlink -f "$0")")/../lib/name"');
  me.write("~/pythons/3/lib/name", "my sort\n");
  me.link("~/.local/share/pipx/sort/bin/snake", "~/pythons/3/bin/snake");
  me.program("~/.local/share/pipx/sort/bin/sort", "", "~/.local/share/pipx/sort/bin/snake");
  me.link("~/.local/bin/sort", "~/.local/share/pipx/sort/bin/sort");
  const folders = ["~/my-versions/bin", "~/.nvm/current/bin", "~/brew/bin/", "~/.local/bin", "~/missing"];
  assert.equal(await me.printed(folders, "awk; sed; tar; sort"), "my awk\nmy sed\nmy tar\nmy sort\n");
});

wallTest(KERNEL_WALLS, "a toolchain is read-only, and comes without credentials or the home folder", async (wall) => {
  await using me = user(wall);
  const folders = ["~/bin", "~/.local/bin", "~/.cargo/bin", "~/node/bin", "~/.envs/a/bin", "~/.pyenv/shims"];
  folders.forEach((folder, i) => me.program(`${folder}/tool${i}`, `echo ${i}`));
  me.program("~/.cargo/bin/cargo", "");
  me.program("~/.pyenv/versions/3/bin/python", "");
  me.link("~/.pyenv/versions/latest", "3");
  me.link("~/bin/notes", "~/notes.txt");
  me.link("~/bin/home", "~");
  const open = [
    ...["~/bin/helpers.sh", "~/.local/lib/a", "~/.cargo/registry/a", "~/.cargo/config.toml", "~/node/lib/a"],
    ...["~/.envs/a/pyvenv.cfg", "~/.pyenv/versions/3/lib/a", "~/.pyenv/version", "~/work/.python-version"],
  ].map(me.at);
  const closed = [
    ...["~/notes.txt", "~/.npmrc", "~/lib/a", "~/.config/pip/pip.conf", "~/.local/share/keyrings/a", "~/work/other"],
    ...["~/bin/.env", "~/bin/deploy.pem", "~/bin/private/a", "~/.cargo/credentials.toml", "~/node/etc/npmrc"],
    ...["~/.envs/a/pip.conf", "~/.pyenv/versions/3/pip.conf", "~/.pyenv/versions/3/envs/b/pip.conf"],
  ].map(me.at);
  for (const file of [...open, ...closed]) me.write(file, "text\n");
  const throughLinks = ["~/bin/notes", "~/bin/home/notes.txt", "~/.pyenv/versions/latest/pip.conf"].map(me.at);
  const command = `tool0; tool1; tool2; tool3; tool4; tool5; ${readableOf([...open, ...closed, ...throughLinks])}`;
  assert.deepEqual((await me.printed(folders, command)).trim().split("\n"), [..."012345", ...open]);

  const attempts = [...open, ...folders.map((folder) => me.at(`${folder}/new`))];
  await me.shell(folders, attempts.map((file) => `echo changed | tee ${file}`).join("; "));
  assert.equal((await run("grep", ["-rl", "changed", me.at("~")])).stdout, "");
});

wallTest(KERNEL_WALLS, "the result names what was left out, and the policy can open it", async (wall) => {
  await using me = user(wall);
  me.program("~/awk", "echo my awk");
  me.write("~/notes.txt", "text");
  me.program("~/.cargo/bin/cargo", "");
  const config = me.write("~/.cargo/config.toml", '[registry]\ntoken = "made-up"\n');
  me.program("~/unlisted/awk", "echo my awk");
  Deno.chmodSync(me.at("~/unlisted"), 0o100);
  const folders = ["~", "relative/bin", "~/.cargo/bin", "~/unlisted"];
  const files = [me.at("~/notes.txt"), config];
  const command = `awk 'BEGIN { print "system awk" }'; ${readableOf(files)}`;
  const { stdout, notice } = await me.shell(folders, command);
  assert.equal(stdout, "system awk\n");
  for (const named of [`: ${me.at("~")}.`, ": relative/bin.", me.at("~/unlisted"), config, "sandbox.shell.read"]) {
    assert.ok(notice.includes(named), notice);
  }
  assert.equal(await me.printed(["~", "~/.cargo/bin"], command, { read: ["~"] }), `my awk\n${files.join("\n")}\n`);
});

wallTest(
  KERNEL_WALLS,
  "a PATH folder in the workspace replaces no everyday program, and opens nothing",
  async (wall) => {
    await using me = user(wall);
    const bin = join(me.workspace, "env/bin");
    me.program(`${bin}/python3`, "echo my python");
    assert.equal(await me.printed([bin], "python3"), "my python\n");

    me.program(`${bin}/ls`, "echo planted");
    me.program(`${bin}/sh`, "echo planted");
    const planted = await me.shell([bin], "ls");
    assert.equal(planted.stdout, "env\n");
    assert.match(planted.notice, /would replace (ls|sh): \S+env\/bin\./);
    assert.equal(await me.printed([bin], "echo real; ls", { read: ["env/bin"] }), "real\nplanted\n");

    me.program("~/private/bin/tool", "echo private");
    const reading = readableOf([me.write("~/private/lib/a", "text"), me.at("~/private/bin/tool")]);
    me.link(join(me.workspace, "one/bin/tool"), "~/private/bin/tool");
    me.link(join(me.workspace, "two"), "~/private");
    const linked = ["one/bin", "two/bin"].map((folder) => join(me.workspace, folder));
    const { stdout, notice } = await me.shell(linked, reading);
    assert.equal(stdout, "");
    for (const named of [...linked, me.at("~/private/bin/tool")]) assert.ok(notice.includes(named), notice);
    assert.equal(await me.printed(linked, "tool", { read: ["~/private"] }), "private\n");
  },
);

wallTest(KERNEL_WALLS, "a tool that names a program gets the user's, and never the workspace's", async (wall) => {
  await using me = user(wall);
  me.program("~/versions/bin/awk", 'cat "$(dirname "$0")/../lib/name"');
  me.write("~/versions/lib/name", "my awk");
  me.program(join(me.workspace, "bin/awk"), "echo planted");
  const execute = '() => new TextDecoder().decode(new Deno.Command("awk").outputSync().stdout)';
  me.write("../tools/own.ts", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["awk"] } }, execute));
  const { data, notice } = await me.call([join(me.workspace, "bin"), "~/versions/bin"], "own", {});
  assert.equal(data, "my awk");
  assert.ok(notice.includes(join(me.workspace, "bin")), notice);
});

wallTest(KERNEL_WALLS, "shims find the version that the user chose", async (wall) => {
  await using me = user(wall);
  for (const version of ["1", "2"]) me.program(`~/.pyenv/versions/${version}/bin/snake`, `echo snake ${version}`);
  me.write("~/.pyenv/version", "1");
  me.write("~/.pyenv/versions/1/pip.conf", "[global]\n");
  const pyenv = me.at("~/.pyenv");
  me.program("~/.pyenv/libexec/exec", `exec ${pyenv}/versions/\${PYENV_VERSION:-$(cat ${pyenv}/version)}/bin/$1`);
  me.program("~/.pyenv/shims/snake", `exec ${pyenv}/libexec/exec snake`);
  me.program("~/.asdf/installs/gem/3/bin/gem", "echo gem 3");
  me.write("~/.tool-versions", "3");
  me.program("~/.asdf/shims/gem", 'exec "$ASDF_DATA_DIR/installs/gem/$(cat ~/.tool-versions)/bin/gem"');
  const folders = ["~/.pyenv/shims", "~/.asdf/shims"];
  assert.equal(await me.printed(folders, "snake; gem"), "snake 1\ngem 3\n");
  assert.equal(await me.printed(folders, "ls $PYENV_ROOT/versions"), "1\n2\n");
  Object.assign(me.env, { PYENV_VERSION: "2", UNRELATED: "private" });
  assert.equal(await me.printed(folders, "snake; gem; echo $UNRELATED"), "snake 2\ngem 3\n\n");
});

wallTest(KERNEL_WALLS, "multiprocessing works, or a hint names the missing folder", needs("python3"), async (wall) => {
  await using me = user(wall);
  const command = "python3 -c 'import multiprocessing; multiprocessing.Lock()'";
  const { status, hint } = await me.shell([], command);
  if (wall === "bubblewrap") return assert.equal(status, 0);
  assert.match(hint, /\/dev\/shm.*sandbox\.shell\.write/);
  await me.printed([], command, { write: ["/dev/shm"] });
  assert.match((await me.shell([], "mktemp /tmp/test.XXXXXX")).hint, /\$TMPDIR/);
});

wallTest(KERNEL_WALLS, "a Python project is tested in its virtual environment", needs("python3"), async (wall) => {
  await using me = user(wall);
  const test = "import unittest, dep\nclass T(unittest.TestCase):\n  def test(self): print(dep.WHERE)\n";
  me.write(join(me.workspace, "test_it.py"), test);
  for (const venv of [join(me.workspace, ".venv"), me.at("~/.virtualenvs/project")]) {
    await me.install(`/usr/bin/python3 -m venv --without-pip ${venv}`);
    await me.install(`cd ${venv}/lib/python*/site-packages && echo 'WHERE = "${venv}"' > dep.py`);
    assert.equal(await me.printed([`${venv}/bin`], "python3 -m unittest"), `${venv}\n`);
  }
});

/** The folder of one of the programs that these tests run with. */
async function folderOf(program) {
  return dirname((await run("sh", ["-c", `command -v ${program}`])).stdout.trim());
}

wallTest(KERNEL_WALLS, "npm runs a Node project's tests, with 1 GB of memory", needs("npm", "node"), async (wall) => {
  await using me = user(wall);
  me.write("~/.npmrc", "//registry.example/:_authToken=made-up\n");
  me.write(join(me.workspace, "package.json"), JSON.stringify({ scripts: { test: "node test.js" } }));
  const test = "const kept = Buffer.alloc(2 ** 30, 1); setTimeout(() => console.log(kept.length), 300);";
  me.write(join(me.workspace, "test.js"), test);
  assert.equal(await me.printed([await folderOf("npm")], "npm test --silent"), `${2 ** 30}\n`);
});

wallTest(KERNEL_WALLS, "make builds a C project, and then has nothing to do", needs("make", "cc"), async (wall) => {
  await using me = user(wall);
  me.write(join(me.workspace, "Makefile"), "main: main.o answer.o\n");
  me.write(
    join(me.workspace, "main.c"),
    '#include <stdio.h>\nint answer(void);\nint main() { printf("%d", answer()); }',
  );
  me.write(join(me.workspace, "answer.c"), "int answer(void) { return 42; }");
  assert.equal(await me.printed([], "make -s -j2 && ./main"), "42");
  assert.match(await me.printed([], "make"), /up to date/);
});

wallTest(KERNEL_WALLS, "cargo tests a Rust project with what it has fetched", needs("cargo", "git"), async (wall) => {
  await using me = user(wall);
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
  me.write("~/dep/Cargo.toml", manifest("dep"));
  me.write("~/dep/src/lib.rs", "pub const ANSWER: u8 = 42;");
  const dependency = `[dependencies]\ndep = { git = "file://${me.at("~/dep")}" }\n`;
  me.write(join(me.workspace, "Cargo.toml"), manifest("project") + dependency);
  me.write(join(me.workspace, "src/lib.rs"), "#[test] fn answers() { assert_eq!(dep::ANSWER, 42); }");
  me.write("~/.cargo/credentials.toml", '[registry]\ntoken = "made-up"\n');
  me.env.CARGO_HOME = me.at("~/.cargo");
  me.env.RUSTUP_HOME = Deno.env.get("RUSTUP_HOME") ?? join(Deno.env.get("HOME"), ".rustup");
  await me.install(
    "cd ~/dep && git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm a",
  );
  await me.install("cargo fetch && rm -rf ~/dep");
  assert.match(await me.printed([await folderOf("cargo")], "cargo test --lib"), /1 passed/);
});
