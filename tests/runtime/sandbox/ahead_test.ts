// Processes that a server starts before their calls. Each test first shows that such a process was used.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname } from "node:path";
import { commandTest, OVERLAY, shellIn } from "../../support/commands.ts";
import { connectMcp } from "../../support/mcp_client.ts";
import { eventually, mockServer, processesWith, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";

const SERVER = { watch: true, startsAhead: true };
const sparesOf = (s) => globSync("cache/packages/compiled/spare-*", { cwd: s.home });
/** It runs `code`, and says whether it is in a spare. */
const EVALUATES = "async ({ code }, ctx) => ({ value: await eval(code), isSpare: /spare-/.test(new Error().stack) })";

/** Waits for a spare that is not among those `taken`, and adds it to them. */
async function nextSpare(s, taken) {
  const isRunning = (folder) => !taken.includes(folder) && processesWith(folder).length > 0;
  taken.push(await eventually(() => sparesOf(s).find(isRunning)));
}

wallTest(WALLS, "a spare holds a tool to what a process of its own would", async (wall) => {
  await using s = scratch({ "a.txt": "a", ".env": "KEY=1" });
  const outside = s.write("../outside.txt", "outside");
  s.tool("probe", toolSource({}, EVALUATES));
  s.tool("other", toolSource({}, EVALUATES));
  await using server = mockServer();
  const taken = [];
  {
    await using crib = await shellIn(s, { wall }, SERVER);
    await nextSpare(s, taken);
    assert.deepEqual(await crib.ok("probe", { code: "Deno.readTextFile('a.txt')" }), { value: "a", isSpare: true });
    const reads = [".env", outside, `${s.tools}/other.ts`].map((path) => `Deno.readTextFile(${JSON.stringify(path)})`);
    const others = [
      "Deno.writeTextFile('a.txt', 'b')",
      `fetch("${server.url}")`,
      "new Deno.Command('sh').spawn()",
    ];
    for (const code of [...reads, ...others]) await crib.fails("NOT_PERMITTED", "probe", { code });

    await crib.ok("probe", { code: "globalThis.mine = 1" });
    await nextSpare(s, taken);
    assert.deepEqual(await crib.ok("other", { code: "typeof mine" }), { value: "undefined", isSpare: true });
    assert.equal((await crib.ok("probe", { code: "mine" })).value, 1);
  }
  assert.deepEqual([sparesOf(s), processesWith(s.home)], [[], []]);
});

Deno.test("a spare is not used once there is a new secret, nor for a tool that needs more", async () => {
  await using s = scratch({ "sub/a.txt": "a" });
  s.tool("probe", toolSource({}, EVALUATES));
  s.tool("caching", toolSource({}, EVALUATES, "// It uses ctx.cacheDir."));
  s.tool("writing", toolSource({ classification: "WRITE" }, EVALUATES));
  s.tool("outsider", toolSource({ classification: "EXTERNAL" }, EVALUATES));
  await using crib = await shellIn(s, {}, SERVER);
  await nextSpare(s, []);
  const keeps = "Deno.writeTextFileSync(ctx.cacheDir + '/kept', ''), 1";
  assert.deepEqual(await crib.ok("caching", { code: keeps }), { value: 1, isSpare: false });
  assert.equal((await crib.ok("writing", { code: "Deno.writeTextFile('b.txt', 'b')" })).isSpare, false);
  await crib.fails("NOT_PERMITTED", "outsider", { code: `Deno.readTextFile(${JSON.stringify(s.at("b.txt"))})` });

  s.write("sub/.env", "KEY=1");
  await eventually(async () => (await crib.host.describe("probe")).flags.join().includes("sub/.env"));
  await crib.fails("NOT_PERMITTED", "probe", { code: "Deno.readTextFile('sub/.env')" });
  assert.equal((await crib.ok("probe", { code: "1" })).isSpare, false);
});

Deno.test("in a spare, a tool has its helpers, and an error names the original's line", async () => {
  await using s = scratch();
  s.tool("_lib/fail.ts", "export function fail(): never {\n  throw new RangeError('No.');\n}\n");
  const execute = "({ fails }) => fails ? fail() : /spare-/.test(new Error().stack)";
  s.tool("helped", toolSource({}, execute, 'import { fail } from "./_lib/fail.ts";'));
  await using crib = await shellIn(s, {}, SERVER);
  await nextSpare(s, []);
  assert.equal(await crib.ok("helped"), true);
  assert.equal(
    await crib.fails("FAILED", "helped", { fails: true }),
    "RangeError: No. (fail.ts:2, called from helped.ts:2)",
  );
});

/** Waits until a command's process has mounted another layer than `last`, and gives that layer's id. */
async function nextLayer(s, last) {
  const ids = () => processesWith(`${s.home}/state/layers/`).map((line) => /layers\/([\w-]+)/.exec(line)[1]);
  const id = await eventually(() => ids().find((id) => id !== last));
  await eventually(() => processesWith(`${s.home}/cache/tools/`).some(isCommandsGuest));
  return id;
}

/** Bubblewrap starts the guest once it has made all its mounts. */
function isCommandsGuest(commandLine) {
  return commandLine.startsWith(Deno.execPath()) && commandLine.includes("/cache/tools/run_shell");
}

/** Runs a command, and says on which layer. */
async function runOn(crib, command) {
  const { stdout, ...rest } = await crib.sh(`${command}; grep -ao 'layers/[^/]*' /proc/1/cmdline | head -n 1`);
  const [printed, layer] = stdout.split("layers/");
  return { ...rest, printed, layer: layer.trim() };
}

commandTest(OVERLAY, "a command that was started ahead is contained, recorded and undone like any", async (setup) => {
  await using s = scratch({ "a.txt": "a\n", ".env": "KEY=1\n" });
  s.write(".npmrc", "//npm.example.com/:_authToken=abcdef0123456789\n");
  const git = "git -c user.name=Test -c user.email=test@example.com";
  await run("sh", ["-c", `git init -q && git add . && ${git} commit -qm First`], { cwd: s.workspace });
  {
    await using crib = await shellIn(s, setup, SERVER);
    const waiting = await nextLayer(s, (await runOn(crib, "true")).layer);
    const ran = await runOn(crib, `cat .env 2> /dev/null; echo b >> a.txt; ${git} commit -qam Second; git status -s`);
    assert.deepEqual([ran.layer, ran.printed, ran.changed], [waiting, "", [".git", "a.txt"]]);
    const { stdout } = await run("sh", ["-c", "git show --name-only --format=; git ls-files -t"], { cwd: s.workspace });
    assert.deepEqual([stdout, s.read("a.txt")], ["a.txt\nH .env\nH .npmrc\nH a.txt\n", "a\nb\n"]);
    await crib.ok("undo_change", { id: ran.changeId });
    assert.equal(s.read("a.txt"), "a\n");
    await nextLayer(s, waiting);
  }
  assert.deepEqual([globSync("state/layers/*", { cwd: s.home }), processesWith(s.home)], [[], []]);
});

commandTest(OVERLAY, "a command sees whatever has changed since its process was started", async (setup) => {
  await using s = scratch({ "a.txt": "a\n", "sub/b.txt": "b\n", ".env": "KEY=1\n" });
  await using crib = await shellIn(s, setup, SERVER);
  const replace = (path, text) => Deno.renameSync(s.write("../draft", text), s.at(path));
  const cases = [
    [() => replace("a.txt", "new\n"), "cat a.txt", "new\n"],
    [() => s.write("package.json", "{}\n"), "cat package.json", "{}\n"],
    [() => replace(".env", "KEY=2\n"), "cat .env 2> /dev/null", ""],
    [() => Deno.chmodSync(s.at("sub"), 0o750), "stat -c %a sub", "750\n"],
  ];
  let { layer } = await runOn(crib, "true");
  for (const [change, command, expected] of cases) {
    const waiting = await nextLayer(s, layer);
    change();
    const ran = await runOn(crib, command);
    assert.deepEqual([ran.printed, ran.layer === waiting], [expected, false], command);
    layer = ran.layer;
    await eventually(() => processesWith(waiting).length === 0);
  }
});

commandTest(OVERLAY, "a save during a command that was started ahead is a conflict", async (setup) => {
  await using s = scratch({ "a.txt": "a\n", "saved.txt": "" });
  await using crib = await shellIn(s, setup, SERVER);
  await nextLayer(s, (await runOn(crib, "true")).layer);
  const command = "echo command > a.txt; echo written; until grep -q saved saved.txt; do sleep 0.01; done";
  const onProgress = () => ["a.txt", "saved.txt"].forEach((path) => s.write(path, "saved\n"));
  await crib.fails("CONFLICT", "run_shell", { command }, { onProgress });
  assert.equal(s.read("a.txt"), "saved\n");
});

commandTest(OVERLAY, "a command sees what has been replaced outside the workspace, but no secret", async (setup) => {
  await using s = scratch();
  const [secret, note] = [s.write("../opened/.env", "KEY=1\n"), s.write("../note.txt", "old\n")];
  const rules = { folders: { run_shell: { read: [dirname(secret)] } }, sandbox: { shell: { read: [note] } } };
  const policy = s.write("../policy.json", JSON.stringify({ preset: "yolo", ...rules }));
  await using crib = await shellIn(s, setup, { ...SERVER, policy });
  const command = `cat ${secret} ${note} 2> /dev/null`;
  const waiting = await nextLayer(s, (await runOn(crib, "true")).layer);
  let ran = await runOn(crib, command);
  assert.deepEqual([ran.printed, ran.layer], ["old\n", waiting]);
  for (const [file, text, expected] of [[secret, "KEY=2\n", "old\n"], [note, "new\n", "new\n"]]) {
    await nextLayer(s, ran.layer);
    Deno.renameSync(s.write("../draft", text), file);
    ran = await runOn(crib, command);
    assert.equal(ran.printed, expected);
  }
});

commandTest(OVERLAY, "no command's process is started under a policy that has been replaced", async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  const policy = s.write("../policy.yaml", "preset: yolo\n");
  await using crib = await shellIn(s, setup, { ...SERVER, policy });
  await nextLayer(s, (await runOn(crib, "true")).layer);
  s.write("../policy.yaml", "preset: read_only\n");
  await eventually(() => globSync("state/layers/*", { cwd: s.home }).length === 0);
  await crib.ok("read_file", { path: "a.txt" });
  // A spare is started after the command's process would have been.
  await nextSpare(s, sparesOf(s));
  assert.deepEqual(globSync("state/layers/*", { cwd: s.home }), []);
});

Deno.test("the folders of a killed server's spares are removed, and those of a running one stay", async () => {
  await using s = scratch();
  const [running, killed] = [[], []];
  await using _first = await connectMcp(s);
  await nextSpare(s, running);
  await using second = await connectMcp(s);
  killed.push(...running);
  await nextSpare(s, killed);
  Deno.kill(second.client.transport.pid, "SIGKILL");
  await eventually(() => processesWith(killed.at(-1)).length === 0);
  for (const folder of killed) Deno.utimeSync(`${s.home}/${folder}`, 0, 0);

  await using _third = await connectMcp(s);
  await eventually(() => !sparesOf(s).includes(killed.at(-1)));
  assert.ok(sparesOf(s).includes(running[0]));
});
