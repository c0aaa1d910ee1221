import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { checkpointsIn } from "../../support/checkpoints.ts";
import { seeded } from "../../support/random.ts";
import { scratch } from "../../support/scratch.ts";
import { HAS_OTHER_DISK, otherDisk } from "../../support/tree.ts";

const STEPS = 40;
const NAMES = [
  "a",
  "b",
  "c",
  "two words",
  "-rf",
  "it's",
  "line\nbreak",
  "*",
  "back\\slash",
  "é",
  "日本",
  "\ufffd",
  ".x",
];
const LONGEST_NAME = "n".repeat(255);
/** A name that is not UTF-8, as shell text. */
const UNNAMED = `"$(printf 'x\\377')"`;

const quote = (path) => `'./${path.replaceAll("'", `'\\''`)}'`;

/** Each path that Deno can open, with its mode, content and time. Folders have no time, as any entry changes it. */
function stateOf(root, prefix = "", found = new Map()) {
  for (const { name } of Deno.readDirSync(root)) {
    if (name === "x\ufffd") continue;
    const path = `${root}/${name}`;
    const { isFile, isSymlink, isDirectory, mode, mtime } = Deno.lstatSync(path);
    const content = isFile ? hashAt(path, mode) : isSymlink ? Deno.readLinkSync(path) : "";
    const what = `${mode.toString(8)} ${content}`;
    found.set(prefix + name, { what, time: isDirectory ? 0 : mtime.getTime(), isFile, isDirectory });
    if (isDirectory) stateOf(path, `${prefix}${name}/`, found);
  }
  return found;
}

function hashAt(path, mode) {
  const isUnreadable = !(mode & 0o400);
  if (isUnreadable) Deno.chmodSync(path, 0o400);
  const bytes = Deno.readFileSync(path);
  if (isUnreadable) Deno.chmodSync(path, mode & 0o7777);
  return createHash("sha256").update(bytes).digest("hex");
}

/** An operation may fail, as one in a read-only folder does. */
function randomOperation(random, state) {
  const among = (test) => [...state].filter(([, entry]) => test(entry)).map(([path]) => path).sort();
  const pick = (test) => quote(random.pick(among(test)) ?? "missing");
  const parent = () => random.pick(["", ...among(({ isDirectory }) => isDirectory).map((path) => `${path}/`)]);
  const fresh = () => quote(parent() + (random.chance(0.03) ? LONGEST_NAME : random.pick(NAMES)));
  const [any, file, folder] = [pick(() => true), pick((one) => one.isFile), pick((one) => one.isDirectory)];
  const word = random.int(1000, 9999);
  const made = fresh();
  return random.pick([
    `echo ${word} > ${made}`,
    `echo ${word} > ${made}`,
    `test -e ${made} || true > ${made}; test -s ${file} && true > ${file}`,
    `mkdir -p ${made}/inner && echo ${word} > ${made}/inner/a`,
    `mkdir ${made}`,
    `echo ${word} >> ${file}`,
    // The size and the time stay as they were.
    `touch -r ${file} ../time && printf ${word} 1<> ${file} && touch -r ../time ${file}`,
    `echo ${word} > ../new && mv -f ../new ${file}`,
    `yes ${word} | head -c 1200000 > ${file}`,
    `test -f ${file} && chmod ${random.pick([644, 755, 444, 600, 200, 0, 4755])} ${file}`,
    `chmod ${random.pick([755, 555, 500, 700, 1777])} ${random.chance(0.1) ? "." : folder}`,
    `chmod u+w ${folder} && echo ${word} > ${folder}/a; chmod 555 ${folder}`,
    `ln -sfn ${random.pick(["a", "nowhere", "inner", "."])} ${made}`,
    `ln -f ${file} ${made}`,
    `mv -f ${any} ${made}`,
    `mv -f ${any} ${pick(() => true)}`,
    `cp -Rp ${any} ../copy && mv -f ../copy ${made}; chmod -R u+w ../copy; rm -rf ../copy`,
    `rm -f ${file}`,
    `rm -rf ${any}`,
    `chmod -R u+w ${folder} && rm -rf ${folder}`,
    `rm -rf ${any} && mkdir ${any} && echo ${word} > ${any}/b`,
    `rm -rf ${any} && echo ${word} > ${any}`,
    `rm -rf ${any} && ln -s a ${any}`,
    `echo ${word} > ${UNNAMED}`,
    `mkdir ${UNNAMED}`,
    `rm -rf ${UNNAMED}`,
  ]);
}

function differingPaths(before, after) {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => before.get(path)?.what !== after.get(path)?.what).sort();
}

/** A new time alone is no change, so only the paths that a step `changed` must have their times. */
function assertState(root, wanted, changed, message) {
  const now = stateOf(root);
  const shown = (state) =>
    Object.fromEntries(
      [...state].map(([path, { what, time }]) => [path, changed.includes(path) ? [what, time] : what]),
    );
  assert.deepEqual(shown(now), shown(wanted), message);
}

async function undoRandomCommands(random, home) {
  await using s = scratch({ "a": "1234\n", "b/a": "1234\n", "b/c/é": "5678\n", "c/two words": "" });
  const { command, undo } = checkpointsIn(s, { root: home ?? s.home });
  const steps = [];
  for (let count = 0; count < STEPS; count++) {
    const before = stateOf(s.workspace);
    const operations = Array.from({ length: random.int(1, 4) }, () => randomOperation(random, before));
    const script = `set +e; ${operations.join("; ")}; true`;
    const message = `seed ${random.seed}, step ${count}: ${script}`;
    const { id, paths, uncovered } = await command(script);
    const after = stateOf(s.workspace);
    const changed = differingPaths(before, after);
    assert.deepEqual(paths.filter((path) => path !== ".").sort(), changed, message);
    const hasUnnamed = [...Deno.readDirSync(s.workspace)].some(({ name }) => name === "x\ufffd");
    if (hasUnnamed) assert.match(uncovered, /^Undo does not cover x\ufffd \(not named in UTF-8\)\.$/, message);
    if (id !== undefined) steps.push({ id, before, after, changed, message });
  }
  assert.ok(steps.length > STEPS / 2);

  for (const step of steps.toReversed()) {
    step.undoId = await undo(step.id).catch((error) => assert.fail(`${error.message}; undo of ${step.message}`));
    assertState(s.workspace, step.before, step.changed, `undo of ${step.message}`);
  }
  for (const step of steps) {
    await undo(step.undoId).catch((error) => assert.fail(`${error.message}; redo of ${step.message}`));
    assertState(s.workspace, step.after, [], `redo of ${step.message}`);
  }
}

Deno.test("undoing random commands restores every byte, mode and time, and redoing them works too", async () => {
  await undoRandomCommands(seeded());
});

Deno.test("so it does with the state folder on another disk", { ignore: !HAS_OTHER_DISK }, async () => {
  using other = otherDisk();
  await undoRandomCommands(seeded(seeded().seed + 1000), other.path);
});
