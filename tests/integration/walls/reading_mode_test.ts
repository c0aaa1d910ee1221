import assert from "node:assert/strict";
import { codeOf, connectMcp } from "../../support/mcp_client.ts";
import { run, scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const KERNEL_WALLS = ["bubblewrap", "landlock"];
const FILES = { "src/a.js": "const pet = 'cat';\n", ".env": "TOKEN=SECRET\n", ".gitignore": ".env\n" };

async function repository(files = FILES) {
  const s = scratch(files);
  const script = "git init -q && git add -A && git -c user.name=A -c user.email=a@example.test commit -qm first";
  await run("sh", ["-c", script], { cwd: s.workspace });
  return s;
}

/** A client that cannot ask, so that a call which needs a yes gives `APPROVAL_REQUIRED`. */
async function shellIn(s, wall, settings = {}) {
  const policy = s.write("../policy.json", JSON.stringify({ preset: "coding", ...settings }));
  const env = { ...s.env, TOOLCRIB_WALL: wall, TOOLCRIB_OVERLAY: "0" };
  const mcp = await connectMcp({ ...s, env }, { args: ["--policy", policy] });
  const call = (command, more = {}) => mcp.call("run_shell", { command, ...more });
  return {
    async output(command, more = {}) {
      const result = await call(command, more);
      assert.ok(!result.isError, `${command}: ${result.content[0].text}`);
      return result.structuredContent.stdout + result.structuredContent.stderr;
    },
    outcome: async (command, more = {}) => codeOf(await call(command, more)) ?? "ran",
    [Symbol.asyncDispose]: () => mcp[Symbol.asyncDispose](),
  };
}

wallTest(KERNEL_WALLS, "under coding with no overlay, searching and reading take no prompt", async (wall) => {
  await using s = await repository();
  s.write("src/a.js", "const pet = 'dog';\n");
  await using shell = await shellIn(s, wall);
  assert.equal(await shell.output("ls && find . -name '*.js' | xargs wc -l"), "src\n1 ./src/a.js\n");
  assert.equal(await shell.output("git status --short; git log --format=%s"), " M src/a.js\nfirst\n");
  assert.match(await shell.output("git diff"), /^-.*cat.*\n\+.*dog.*\n$/m);
  assert.equal(await shell.output("sed -n 1p a.js", { cwd: "src" }), "const pet = 'dog';\n");
  const found = await shell.output("grep -rE 'dog|TOKEN' .; cat .env");
  assert.match(found, /a\.js:const pet/);
  assert.doesNotMatch(found, /SECRET/);

  for (const command of ["ls > list.txt", "find . -delete", "ls; rm src/a.js", "git stash"]) {
    assert.equal(await shell.outcome(command), "APPROVAL_REQUIRED", command);
  }
  assert.equal(await shell.outcome("ls", { background: true }), "APPROVAL_REQUIRED");
  assert.deepEqual(JSON.parse((await s.cli(["history", "--json"])).stdout), []);
  assert.match((await s.cli(["audit", "--json"])).stdout, /READ is APPROVE.*read-only workspace/);
});

wallTest(["landlock"], "what the policy denies, asks about or opens to commands comes before reading", async (wall) => {
  await using s = scratch(FILES);
  const rule = (permission) => ({ rules: [{ when: { command: "cat *" }, permission }] });
  const cases = [
    [{}, "ran"],
    [{ preset: "cautious", sandbox: { shell: { preview: true } } }, "ran"],
    [{ preset: "edit_mode" }, "APPROVAL_REQUIRED"],
    [rule("DENY"), "DENIED"],
    [{ classifications: { DESTRUCTIVE: "DENY" } }, "DENIED"],
    [rule("ASK_USER"), "APPROVAL_REQUIRED"],
    [{ tools: { run_shell: "ASK_USER" } }, "APPROVAL_REQUIRED"],
    [{ classifications: { READ: "ASK_USER" } }, "APPROVAL_REQUIRED"],
    [{ sandbox: { shell: { network: true } } }, "APPROVAL_REQUIRED"],
    [{ sandbox: { shell: { write: [s.at("../out")] } } }, "APPROVAL_REQUIRED"],
  ];
  for (const [settings, expected] of cases) {
    await using shell = await shellIn(s, wall, settings);
    assert.equal(await shell.outcome("cat src/a.js"), expected, JSON.stringify(settings));
  }
  await using unwalled = await shellIn(s, "flags");
  assert.equal(await unwalled.outcome("cat src/a.js"), "APPROVAL_REQUIRED");
});

wallTest(KERNEL_WALLS, "a command asks first if the wall could hide something only by breaking it", async (wall) => {
  await using s = await repository();
  const withoutMasks = wall === "landlock" ? "APPROVAL_REQUIRED" : "ran";
  s.write("private/diary.md", "");
  await using guarded = await shellIn(s, wall, { protect: ["private/**"] });
  assert.equal(await guarded.outcome("find ."), withoutMasks);
  assert.equal(await guarded.output("git log --format=%s; cat src/a.js"), `first\n${FILES["src/a.js"]}`);

  await using other = await repository();
  await run("git", ["remote", "add", "origin", "https://me:SECRET@example.test/a.git"], { cwd: other.workspace });
  await using shell = await shellIn(other, wall);
  assert.equal(await shell.outcome("git log"), withoutMasks);
  assert.doesNotMatch(await shell.output("cat .git/config"), /SECRET/);
});
