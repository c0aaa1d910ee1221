// What the contract leaves out, and what only Windows has.
import assert from "node:assert/strict";
import { join } from "node:path";
import { parkedIn } from "../support/approvals.ts";
import { eventually, toolSource } from "../support/runtime.ts";
import { run } from "../support/scratch.ts";
import { BUILD, onWindows, PATHS, serve, start } from "./build.ts";

const { symbols: kernel } = Deno.dlopen("kernel32.dll", {
  CreateFileW: { parameters: ["buffer", "u32", "u32", "pointer", "u32", "u32", "pointer"], result: "pointer" },
  CloseHandle: { parameters: ["pointer"], result: "i32" },
});

/** Opens a file as Word does: others may read it, and nothing else. */
function hold(path) {
  const [GENERIC_READ, SHARE_READ, OPEN_EXISTING] = [0x80000000, 1, 3];
  const name = Uint16Array.from(`${path}\0`, (character) => character.charCodeAt(0));
  const handle = kernel.CreateFileW(name, GENERIC_READ, SHARE_READ, null, OPEN_EXISTING, 0, null);
  return { [Symbol.dispose]: () => kernel.CloseHandle(handle) };
}

function isRunning(pid) {
  try {
    Deno.kill(pid, 0);
    return true;
  } catch {
    return false;
  }
}

Deno.test("files", async (t) => {
  await using s = onWindows({ ".obsidian/app.json": "{}", "a.txt": "one", "notes/b.md": "[[c]]", "notes/c.md": "c" }, {
    name: "Zoë's notes",
  });
  await using crib = await serve(s);

  await t.step("a file that is held open fails the whole change, and once closed is changed", async () => {
    const move = { from: "notes/c.md", to: "notes/d.md" };
    {
      using _held = hold(s.at("notes/b.md"));
      assert.match(await crib.fails("CONFLICT", "move_note", move), /Another program has .*b\.md/);
      await crib.fails("CONFLICT", "delete_path", { path: "notes/b.md" });
      assert.deepEqual([s.read("notes/b.md"), s.read("notes/c.md"), s.exists("notes/d.md")], ["[[c]]", "c", false]);
      await crib.ok("write_file", { path: "other.txt", content: "x" });
    }
    await crib.ok("move_note", move);
    assert.equal(s.read("notes/b.md"), "[[d]]");
    await crib.ok("undo_change", {});
    assert.deepEqual([s.read("notes/b.md"), s.read("notes/c.md")], ["[[c]]", "c"]);
  });
  await t.step("an absolute path may have either case of drive letter", async () => {
    const path = s.at("a.txt").replace(/^./, (drive) => drive.toLowerCase());
    assert.deepEqual(await crib.ok("word_count", { path }), { words: 1 });
  });
  await t.step("searches work, and so does a tool with packages", async () => {
    assert.match(JSON.stringify(await crib.ok("search_files", { query: "one" })), /a\.txt/);
    assert.match(JSON.stringify(await crib.ok("search_notes", { query: "c" })), /notes\/c\.md/);
    await crib.ok("generate_document", { format: "pdf", title: "A", content: "a", path: "a.pdf" });
    assert.ok(s.read("a.pdf").startsWith("%PDF"));
  });
  await t.step("more protected files than a command line holds stay protected", async () => {
    const keys = Array.from({ length: 400 }, (_, at) => `keys/${"k".repeat(60)}${at}.pem`);
    for (const key of keys) s.write(key, "-----BEGIN PRIVATE KEY-----");
    s.tool("raw", toolSource({}, "({ path }) => ({ text: Deno.readTextFileSync(path) })"));
    assert.deepEqual(await crib.ok("raw", { path: "a.txt" }), { text: "one" });
    await crib.fails("NOT_PERMITTED", "raw", { path: keys.at(-1) });
  });
  await t.step("a tool that passes its memory limit is ended", async () => {
    const fill = "async ({ mb }) => (globalThis.held = new Uint8Array(mb * 2 ** 20).fill(1), " +
      "mb > 1 && await new Promise((resolve) => setTimeout(resolve, 20_000)), { mb })";
    s.tool("greedy", toolSource({ limits: { memoryMb: 300 } }, fill));
    await crib.ok("greedy", { mb: 1 });
    assert.match(await crib.fails("LIMIT", "greedy", { mb: 400 }), /300 MB of memory/);
  });
  await t.step("the log is whole, and nothing is left pending", async () => {
    const { code, stdout, stderr } = await run(s.program, [...start().slice(1), "audit", "verify"], { env: s.env });
    assert.equal(code, 0, stdout + stderr);
    assert.match((await s.cli(["audit", "--json"])).stdout, /"move_note"/);
    assert.deepEqual(Array.from(Deno.readDirSync(join(s.home, "state/audit/pending"))), []);
  });
});

const RULES = `
preset: edit_mode
rules:
  - { tool: run_shell, when: { command: "echo *" }, permission: APPROVE }
  - { tool: run_shell, when: { command: "git push *" }, permission: DENY }
`;

const TEMPLATE = `
description: Says it.
classification: DESTRUCTIVE
kind: shell
command: printf %s {text}
params: [{ name: text, description: What to say }]
`;

const DENO = join(BUILD, "deno.exe").replaceAll("\\", "/");
const STARTS_DAEMON = `
const args = ["eval", "setInterval(() => {}, 1000)"];
const options = { args, detached: true, stdin: "null", stdout: "null", stderr: "null" };
console.log(new Deno.Command(Deno.execPath(), options).spawn().pid);
Deno.exit();
`;

Deno.test("Git's bash", async (t) => {
  await using s = onWindows({ "a.txt": "one\n", "src/b.txt": "b\n", "toolcrib.yaml": "preset: cautious\n" });
  s.tool("say.yaml", TEMPLATE);
  await using crib = await serve(s, "preset: yolo\nrules: [{ changes: src/**, permission: DENY }]");

  await t.step("the model is told", async () => {
    assert.match((await crib.tools()).run_shell.description, /Git's bash/);
  });
  await t.step("a command and a template's value arrive exactly, whatever their length", async () => {
    for (const text of ["*", "'a'", 'a\\\\b\\"c', "@a.txt", "é $(echo) `x`\r\n%PATH%"]) {
      assert.equal((await crib.ok("say", { text })).stdout, text);
    }
    const command = `long=${"x".repeat(40_000)}; echo \${#long}; exit 3`;
    const { stdout, status } = await crib.ok("run_shell", { command });
    assert.deepEqual([stdout, status], ["40000\n", 3]);
  });
  await t.step("a checkpoint lists what a command changed, and undo takes it back", async () => {
    const { changed } = await crib.ok("run_shell", { command: "echo two > a.txt; echo new > new.txt" });
    assert.deepEqual(changed, ["a.txt", "new.txt"]);
    await crib.ok("undo_change", {});
    assert.deepEqual([s.read("a.txt"), s.exists("new.txt")], ["one\n", false]);
  });
  await t.step("a denied change and a changed policy are put back", async () => {
    await crib.fails("DENIED", "run_shell", { command: "echo c > src/b.txt" });
    await crib.fails("NOT_PERMITTED", "run_shell", { command: "echo preset: yolo > toolcrib.yaml" });
    assert.deepEqual([s.read("src/b.txt"), s.read("toolcrib.yaml")], ["b\n", "preset: cautious\n"]);
  });
  await t.step("what a command has started ends with it", async () => {
    s.write("start.js", STARTS_DAEMON);
    const { stdout, stderr } = await crib.ok("run_shell", { command: `'${DENO}' run -A start.js` });
    assert.match(stdout, /^\d+\s*$/, stderr);
    await eventually(() => !isRunning(Number(stdout)));
  });
});

Deno.test("a rule approves a command for bash, and none for PowerShell", async () => {
  await using s = onWindows();
  const call = (command) => s.call("run_shell", { command }, ["--policy", s.write("../rules.yaml", RULES)]);
  assert.equal((await call("echo a && echo b")).data?.stdout, "a\nb\n");
  s.env.PATH = PATHS.PowerShell;
  await using crib = await serve(s, RULES);
  await crib.fails("APPROVAL_REQUIRED", "run_shell", { command: "echo a" });
  await crib.fails("DENIED", "run_shell", { command: "& C:\\Git\\cmd\\git.exe pu`sh origin" });
});

Deno.test("PowerShell", async (t) => {
  await using s = onWindows({}, { shell: "PowerShell" });
  s.tool("say.yaml", TEMPLATE);
  await using crib = await serve(s, "preset: yolo\nsandbox: { shell: { env: { WHO: \"Zoë’s 'own'\" } } }");

  await t.step("the model is told", async () => {
    assert.match((await crib.tools()).run_shell.description, /PowerShell/);
  });
  await t.step("it gives the output, the errors and the status of the last step", async () => {
    const command = '$env:WHO\n[pscustomobject]@{ Key = "value" }\ncmd /c "echo native& exit 3" # a comment';
    const { stdout, status } = await crib.ok("run_shell", { command });
    // PowerShell holds a table back for a moment to size its columns, so a program's output may come before it.
    assert.match(stdout, /^Zoë’s 'own'\r\n(?=.*value)(?=.*native)/s);
    assert.equal(status, 3);
    const failed = await crib.ok("run_shell", { command: "cat absent.txt" });
    assert.deepEqual([failed.status, failed.stdout], [1, ""]);
    assert.match(failed.stderr, /absent\.txt/);
    assert.notEqual((await crib.ok("run_shell", { command: "if (" })).status, 0);
  });
  await t.step("a template is not run", async () => {
    assert.match(await crib.fails("FAILED", "say", { text: "a" }), /Install Git for Windows/);
  });
});

Deno.test("a parked call prints a command that PowerShell runs, and passes after a yes", async () => {
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "Zoë's $files " }));
  await using s = onWindows({}, { root, shell: "PowerShell" });
  await using crib = await serve(s, "preset: yolo\ntools: { write_file: ASK_USER }");
  const args = { path: "a.txt", content: "a" };
  const [, id, line] = /approve (\S+)".* is: (.*)/.exec(await crib.fails("APPROVAL_REQUIRED", "write_file", args));
  // `approve` itself needs a terminal.
  const { stdout, stderr } = await crib.ok("run_shell", { command: `${line} audit --json` });
  assert.match(stdout, /APPROVAL_REQUIRED/, stderr);
  const parked = parkedIn(s);
  await parked.answer((await parked.list()).find((call) => call.id === id), "yes");
  await crib.ok("write_file", args);
  assert.equal(s.read("a.txt"), "a");
});

Deno.test("doctor passes, from the launcher", async () => {
  await using s = onWindows({}, { start: () => [join(BUILD, "bin/toolcrib.cmd")] });
  const { code, stdout, stderr } = await s.cli(["doctor"]);
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /reads a protected file/);
});

Deno.test("more idle tools than Deno has threads for leave the host free", async () => {
  const names = Array.from({ length: 8 }, (_, n) => `idle_${n}`);
  await using s = onWindows({ "a.txt": "a" });
  for (const name of names) s.tool(name, toolSource({}, `() => "${name}"`));
  await using crib = await serve(s);
  for (const name of names) assert.deepEqual(await crib.ok(name, {}), { result: name });
  const content = "x".repeat(2 ** 20);
  await crib.ok("write_file", { path: "large.txt", content });
  assert.equal(s.read("large.txt"), content);
});
