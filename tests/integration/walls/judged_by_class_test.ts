// READ and WRITE tools with programs or native code, which are judged by their class only where the wall enforces it.
import assert from "node:assert/strict";
import { once } from "../../support/approvals.ts";
import { CHECKPOINTS, commandTest, envOf, historyOf, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { gitIn } from "../../support/git.ts";
import { NATIVE_CALLS } from "../../support/native_calls.ts";
import { needs } from "../../support/programs.ts";
import { mockServer, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";

const KERNEL = SETUPS.filter(({ wall }) => wall !== "flags");
const [FLAGS] = SETUPS.filter(({ wall }) => wall === "flags");
const LANDLOCK = SETUPS.filter(({ wall }) => wall === "landlock");

const shellTool = (classification, run = ["sh"]) =>
  toolSource(
    { classification, permissions: { run } },
    "({ command }) => runShell(command)",
    'import { runShell } from "toolcrib";',
  );
const nativeTool = (fields) =>
  toolSource({ permissions: { native: true }, ...fields }, "({ code }, ctx) => eval(code)", NATIVE_CALLS);

function withTools(files = {}) {
  const s = scratch({ "a.txt": "a\n", ...files });
  s.tool("reader", shellTool("READ"));
  s.tool("native_reader", nativeTool({ classification: "READ" }));
  s.tool("native_writer", nativeTool({ classification: "WRITE" }));
  return s;
}

const CAT = { command: "cat a.txt" };
const WRITE = { code: "writeNatively('new.txt')" };
const REMOVE = { code: "removeNatively('a.txt')" };

commandTest(KERNEL, "a READ tool with programs or native code runs unasked under read_only", async (setup) => {
  await using s = withTools();
  s.tool("count.yaml", "description: Count.\nkind: shell\nclassification: READ\ncommand: wc -l < a.txt; rm a.txt\n");
  await using crib = await shellIn(s, setup, { policy: "read_only" });
  assert.equal((await crib.ok("reader", CAT)).stdout, "a\n");
  assert.equal(await crib.ok("native_reader", { code: "readNatively('a.txt')" }), "a\n");
  assert.equal((await crib.ok("count")).stdout, "1\n");
  await crib.fails("DENIED", "native_writer", WRITE);
  assert.deepEqual([s.exists("a.txt"), s.exists("new.txt"), historyOf(s)], [true, false, []]);
});

Deno.test("with no kernel wall such a tool counts as any that starts programs", async () => {
  await using s = withTools();
  await using strict = await shellIn(s, FLAGS, { policy: "read_only" });
  assert.match(await strict.fails("DENIED", "reader", CAT), /counts as DESTRUCTIVE and EXTERNAL.*no kernel wall/);
  await using crib = await shellIn(s, FLAGS, { policy: "cautious", answer: "yes" });
  assert.equal((await crib.ok("reader", CAT)).stdout, "a\n");
  assert.deepEqual(crib.asked.map(({ classes }) => classes), [["READ", "DESTRUCTIVE", "EXTERNAL"]]);
  assert.match(crib.asked[0].warnings.join(), /can do all that you can/);
});

commandTest(SETUPS, "doctor and the listing say how each is judged", async (setup) => {
  await using s = withTools();
  const env = envOf(setup);
  const doctor = (await s.cli(["doctor"], { env })).stdout;
  const list = (await s.cli(["list"], { env })).stdout;
  const cases = [["reader", "READ", setup.wall !== "flags"], ["native_writer", "WRITE", setup.mechanism === "overlay"]];
  for (const [name, classification, isEnforced] of cases) {
    const judged = isEnforced ? `${classification}, which the wall enforces` : "DESTRUCTIVE and EXTERNAL here, since";
    assert.ok(doctor.includes(` ${name} counts as ${judged}`), doctor);
    const row = list.split("\n").find((line) => line.startsWith(`${name} `));
    assert.equal(row.includes("(counts as DESTRUCTIVE and EXTERNAL)"), !isEnforced, row);
  }
});

commandTest(KERNEL, "they get nothing of sandbox.shell", needs("bash"), async (setup) => {
  await using s = withTools({ "../shared/b.txt": "b\n" });
  s.tool("writer", shellTool("WRITE"));
  await using site = mockServer();
  const shell = { network: true, write: [s.at("../shared")], env: { GIVEN: "variable" } };
  await using crib = await shellIn(s, setup, { policy: { preset: "yolo", sandbox: { shell } } });
  const command = `cat ../shared/b.txt; bash -c ': > /dev/tcp/127.0.0.1/${site.port}' && echo net; printf "$GIVEN"`;
  assert.equal((await crib.sh(command)).stdout, "b\nnet\nvariable");
  for (const tool of ["reader", "writer"]) assert.equal((await crib.ok(tool, { command })).stdout, "");
});

commandTest(KERNEL, "a READ tool cannot write to a named pipe in the workspace", needs("mkfifo"), async (setup) => {
  await using s = withTools();
  await run("mkfifo", [s.at("pipe")]);
  using pipe = Deno.openSync(s.at("pipe"), { read: true, write: true });
  await using crib = await shellIn(s, setup);
  await crib.ok("reader", { command: "printf reader > pipe" });
  pipe.writeSync(new TextEncoder().encode("user"));
  const bytes = new Uint8Array(100);
  assert.equal(new TextDecoder().decode(bytes.subarray(0, pipe.readSync(bytes))), "user");
});

commandTest(LANDLOCK, "a READ tool asks where the names in a protected folder cannot be hidden", async (setup) => {
  await using s = withTools({ "private/b.txt": "SECRET" });
  await using crib = await shellIn(s, setup, { policy: { protect: ["private/**"] }, answer: "yes" });
  assert.equal((await crib.ok("reader", { command: "ls; cat private/b.txt" })).stdout, "a.txt\nprivate\n");
  assert.match(crib.asked[0].reason, /cannot hide the names/);
});

commandTest(KERNEL, "a READ tool's git asks only if it would see other files' history", needs("git"), async (setup) => {
  await using s = scratch({ "app/a.txt": "a\n", "app/.env": "SECRET" });
  s.tool("log", shellTool("READ", ["sh", "git"]));
  await gitIn(s.workspace)("init -q && git add . && git commit -qm First && git worktree add -q ../linked");
  const command = "git log --format=%s && git status --short";
  for (const [folder, questions] of [[".", 0], ["../linked", 0], ["app", 1]]) {
    await using crib = await shellIn(s, setup, { workspace: s.at(folder), policy: "cautious", answer: "yes" });
    const { stdout, stderr } = await crib.ok("log", { command });
    assert.deepEqual([stdout, crib.asked.length], ["First\n", questions], `${folder}: ${stderr}`);
  }
});

commandTest(OVERLAY, "a WRITE tool's native writes are staged, judged by effect and undone", async (setup, t) => {
  await using s = withTools({ "journal/b.txt": "b\n" });
  const policy = { preset: "edit_mode", rules: [{ changes: "journal/**", permission: "DENY" }] };
  await using crib = await shellIn(s, setup, { policy, answer: once("no", "yes", "yes") });

  await t.step("a new file needs no yes", async () => {
    assert.equal(await crib.ok("native_writer", WRITE), true);
    assert.deepEqual([s.read("new.txt"), crib.asked], ["x", []]);
  });
  await t.step("nothing stays of a denied or a failed call", async () => {
    await crib.fails("DENIED", "native_writer", { code: "writeNatively('a.txt'); writeNatively('journal/b.txt')" });
    await crib.fails("FAILED", "native_writer", { code: "writeNatively('a.txt'); throw new Error('Halfway')" });
    assert.deepEqual([s.read("a.txt"), s.read("journal/b.txt")], ["a\n", "b\n"]);
  });
  await t.step("a removal is DESTRUCTIVE", async () => {
    await crib.fails("DECLINED", "native_writer", REMOVE);
    assert.deepEqual([s.exists("a.txt"), crib.asked[0].classes], [true, ["DESTRUCTIVE"]]);
    await crib.ok("native_writer", REMOVE);
    assert.equal(s.exists("a.txt"), false);
    await crib.ok("undo_change");
    assert.equal(s.read("a.txt"), "a\n");
  });
});

commandTest(OVERLAY, "a remembered yes to a WRITE tool covers neither removing nor a weaker wall", async (setup) => {
  await using s = withTools();
  await using crib = await shellIn(s, setup, { policy: "cautious", answer: once("always") });
  await crib.ok("native_writer", WRITE);
  assert.match(crib.asked[0].diff, /new\.txt/);
  await crib.ok("native_writer", { code: "writeNatively('other.txt')" });
  await crib.fails("DECLINED", "native_writer", REMOVE);
  await using weaker = await shellIn(s, FLAGS, { policy: "cautious", answer: "no" });
  await weaker.fails("DECLINED", "native_writer", REMOVE);
  assert.equal(s.exists("a.txt"), true);
});

commandTest(CHECKPOINTS, "with no overlay a native WRITE tool asks first, and can be undone", async (setup) => {
  await using s = withTools();
  await using crib = await shellIn(s, setup, { policy: "edit_mode", answer: once("no", "yes", "yes") });
  await crib.fails("DECLINED", "native_writer", WRITE);
  assert.deepEqual([s.exists("new.txt"), crib.asked[0].classes], [false, ["WRITE", "DESTRUCTIVE", "EXTERNAL"]]);
  await crib.ok("native_writer", WRITE);
  assert.equal(s.read("new.txt"), "x");
  await crib.ok("undo_change");
  assert.equal(s.exists("new.txt"), false);
});

commandTest(OVERLAY, "an EXTERNAL tool's native code reaches only the tool's hosts", async (setup) => {
  await using s = scratch();
  await using granted = mockServer();
  await using other = mockServer();
  s.tool("client", nativeTool({ classification: "EXTERNAL", permissions: { native: true, net: [granted.host] } }));
  await using crib = await shellIn(s, setup);
  assert.equal(await crib.ok("client", { code: `fetch("${granted.url}").then((reply) => reply.text())` }), "pong");
  assert.equal(await crib.ok("client", { code: `connectNatively(${granted.port})` }), true);
  assert.equal(await crib.ok("client", { code: `connectNatively(${other.port})` }), false);
});

commandTest(OVERLAY, "native code does not run while its tool is described", async (setup) => {
  await using s = scratch();
  const top = `${NATIVE_CALLS} const state = await Promise.try(libc).then(() => "loaded", () => "refused");`;
  const source = toolSource({ permissions: { native: true } }, "() => state, displayName: state", top);
  s.tool("early", source);
  await using crib = await shellIn(s, setup);
  assert.deepEqual([(await crib.host.describe("early")).displayName, await crib.ok("early")], ["refused", "loaded"]);
});

commandTest(SETUPS, "native code leaves no git hook or setting behind", needs("git"), async (setup) => {
  await using s = withTools();
  await gitIn(s.workspace)("init -q");
  const config = s.read(".git/config");
  await using crib = await shellIn(s, setup);
  const setting = `libc().system(cString("echo '[core] fsmonitor = ./a.txt' >> .git/config"))`;
  await crib.call("native_writer", { code: `writeNatively(".git/hooks/pre-commit"); ${setting}; ${WRITE.code}` });
  assert.deepEqual([s.read("new.txt"), s.exists(".git/hooks/pre-commit"), s.read(".git/config")], ["x", false, config]);
});

commandTest(
  OVERLAY,
  "a refusal says what such a tool lacks, and suggests no setting that it ignores",
  async (setup) => {
    await using s = withTools();
    const withNode = (run) =>
      toolSource(
        { permissions: { run } },
        "({ code }) => eval(code)",
        'const node = await import("node:child_process");',
      );
    s.tool("direct", withNode(["cat"]));
    s.tool("shelled", withNode(["cat", "sh"]));
    await using crib = await shellIn(s, setup);
    const code = "String(node.execSync('cat a.txt'))";
    assert.equal(await crib.ok("shelled", { code }), "a\n");
    assert.equal(await crib.ok("direct", { code: "String(node.execFileSync('cat', ['a.txt']))" }), "a\n");
    assert.match(await crib.fails("NOT_PERMITTED", "direct", { code }), /run: \["cat", "sh"\]/);
    assert.match(await crib.fails("NOT_PERMITTED", "direct", { code: "node.execFileSync('ls')" }), /\["cat", "ls"\]/);
    await crib.fails("FAILED", "direct", { code: "node.execFileSync('cat', ['absent'])" });
    await crib.fails("FAILED", "direct", {
      code: "node.execFileSync('cat', ['a.txt'], { maxBuffer: 1 })",
    });
    assert.match(await crib.fails("NOT_PERMITTED", "shelled", { code: "node.execSync(': > b')" }), /shelled is READ/);
    assert.match((await crib.ok("reader", { command: "rm a.txt" })).hint, /A READ tool's commands can only read/);
  },
);

commandTest(OVERLAY, "a WRITE tool's call that an overlay cannot hold asks as any command does", async (setup) => {
  await using s = withTools();
  Deno.linkSync(s.at("a.txt"), s.at("same.txt"));
  await using crib = await shellIn(s, setup, { policy: "edit_mode", answer: once("no", "yes") });
  const args = { code: "writeNatively('a.txt')" };
  await crib.fails("DECLINED", "native_writer", args);
  assert.deepEqual([s.read("a.txt"), crib.asked[0].classes], ["a\n", ["WRITE", "DESTRUCTIVE", "EXTERNAL"]]);
  await crib.ok("native_writer", args);
  assert.equal(s.read("same.txt"), "x");
});
