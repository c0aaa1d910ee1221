// Random commands leave the workspace as a plain shell does, and undoing each one restores every byte and mode.
import assert from "node:assert/strict";
import { setImmediate } from "node:timers";
import { commandTest, envOf, historyOf, SETUPS, shellIn } from "../../support/commands.ts";
import { seeded } from "../../support/random.ts";
import { running } from "../../support/running.ts";
import { eventually, processesWith } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { snapshot } from "../../support/tree.ts";

const COMMANDS = Number(Deno.env.get("TEST_COMMANDS") ?? 14);
const NAMES = [
  "a",
  "b.txt",
  "two words",
  "-dash",
  "é",
  "e\u0301",
  "it's",
  "new\nline",
  "*",
  "A",
  ".wh.a",
  "back\\slash",
];
const START = { "a/b.txt": "1", "a/é/-dash": "2", "two words": "3", "A/it's": "4", "b.txt": "5" };

const quoted = (path) => `'./${path.replaceAll("'", "'\\''")}'`;

/** One operation on the tree in `state`. Some fail, and must then fail alike in both shells. */
function randomOperation(random, state) {
  const ofKind = (start) => Object.keys(state).filter((path) => state[path].startsWith(start));
  const [files, folders] = [ofKind("100"), ofKind("40")];
  const fresh = () => quoted(`${random.pick([".", ...folders])}/${random.pick(NAMES)}`);
  const among = (paths) => paths.length > 0 ? quoted(random.pick(paths)) : fresh();
  const [file, folder, any] = [files, folders, Object.keys(state)].map(among);
  const word = random.int(0, 9);
  return random.pick([
    () => `echo ${word} > ${fresh()}`,
    () => `printf ${word} > ${file}`,
    () => `echo ${word} >> ${file}`,
    () => `sed -i s/^/${word}/ ${file}`,
    () => `mkdir -p ${fresh()}/${word}`,
    // The file may have become a folder, and one that cannot be entered is closed to later commands.
    () => `test -f ${file} && chmod ${random.pick([400, 444, 600, 644, 755])} ${file}`,
    () => `chmod ${random.pick([555, 700, 750, 755])} ${folder}`,
    () => `ln -sfn ${any} ${fresh()}`,
    () => `ln ${file} ${fresh()}`,
    () => `mv -f ${any} ${fresh()}`,
    () => `mv -f ${file} ${among(files)}`,
    () => {
      const target = fresh();
      // How far cp gets with a copy into itself depends on the order of inodes.
      const isIntoItself = target.startsWith(`${any.slice(0, -1)}/`) || target === any ||
        target === `'./.${any.slice(2)}`;
      return `cp -a ${isIntoItself ? file : any} ${target}`;
    },
    () => `rm -rf ${any}`,
    () => `rm -rf ${folder} && mkdir ${folder} && echo ${word} > ${folder}/a`,
    () => `rm -rf ${any} && echo ${word} > ${any}`,
    () => `rm -f ${file} && mkdir ${file}`,
  ])();
}

commandTest(SETUPS, "random commands end as in a plain shell, and each can be undone", async (setup) => {
  const random = seeded();
  await using s = scratch(START);
  await using plain = scratch(START);
  await using crib = await shellIn(s, setup);
  const steps = [];
  for (let i = 0; i < COMMANDS; i++) {
    const before = snapshot(s.workspace);
    const command = Array.from({ length: random.int(1, 4) }, () => randomOperation(random, before)).join("; ");
    const { changeId } = await crib.ok("run_shell", { command });
    await run("sh", ["-c", command], { cwd: plain.workspace });
    const about = `seed ${random.seed}, command ${i}: ${command}`;
    assert.deepEqual(snapshot(s.workspace), snapshot(plain.workspace), about);
    steps.push({ before, changeId, about });
  }
  assert.ok(historyOf(s).some(({ command }) => command === setup.mechanism));
  for (const { before, changeId, about } of steps.reverse()) {
    if (changeId) await crib.ok("undo_change", { id: changeId }).catch((error) => assert.fail(`${about}: ${error}`));
    assert.deepEqual(snapshot(s.workspace), before, `undoing ${about}`);
  }
});

commandTest(SETUPS, "after kill -9 in mid-command, what was changed can be undone", async (setup) => {
  await using s = scratch(START);
  const before = snapshot(s.workspace);
  const nap = `sleep 60.${Date.now()}${SETUPS.indexOf(setup)}`;
  const env = { ...s.env, ...envOf(setup) };
  const command = `command=rm -r a; echo new > b.txt; mkdir made; ${nap}`;
  await using host = running(s.program, s.cliArgs("call", "run_shell", command, "--policy", "yolo"), { env });
  await eventually(() => processesWith(nap).some((line) => line.startsWith("sleep")));
  host.kill("SIGKILL");
  await eventually(() => processesWith(nap).length === 0);
  if (setup.mechanism === "checkpoint") {
    assert.equal(s.read("b.txt"), "new\n");
    const { code, stderr } = await s.cli(["undo", "--policy", "yolo"], { env });
    assert.equal(code, 0, stderr);
  }
  assert.deepEqual(snapshot(s.workspace), before);
});

commandTest(SETUPS, "kill -9 while the changes are filed leaves all of them or none", async (setup) => {
  const files = Object.fromEntries(Array.from({ length: 400 }, (_, i) => [`f${i}`, "old\n"]));
  const env = envOf(setup);
  const journalOf = (s) => `${s.home}/state/journal`;
  const isFiling = (s) => {
    if (setup.mechanism === "overlay") return s.read("f0") !== "old\n";
    const [folder] = s.exists(journalOf(s)) ? Deno.readDirSync(journalOf(s)) : [];
    return historyOf(s).length > 0 || (folder && s.exists(`${journalOf(s)}/${folder.name}/recording`));
  };
  await using s = scratch(files);
  const before = snapshot(s.workspace);
  const words = s.cliArgs("call", "run_shell", "command=for f in f*; do echo new > $f; done", "--policy", "yolo");
  await using host = running(s.program, words, { env: { ...s.env, ...env } });
  for (const deadline = Date.now() + 60_000; !isFiling(s) && Date.now() < deadline;) await new Promise(setImmediate);
  host.kill("SIGKILL");
  await host.finished;

  await s.cli(["history"], { env });
  assert.equal(new Set(Object.keys(files).map(s.read)).size, 1);
  if (s.read("f0") === "new\n") assert.equal((await s.cli(["undo", "--policy", "yolo"], { env })).code, 0);
  assert.deepEqual(snapshot(s.workspace), before);
});
