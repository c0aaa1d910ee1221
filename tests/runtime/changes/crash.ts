// Kills a real toolcrib at a chosen point of a commit: just before its Nth change to the disk.
import assert from "node:assert/strict";
import { toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { otherDisk, snapshot } from "../../support/tree.ts";

const PRELOAD = `
  let count = 0, counting = false;
  for (const name of ["renameSync", "linkSync", "mkdirSync", "removeSync", "openSync", "copyFile", "writeTextFileSync"]) {
    const real = Deno[name];
    Deno[name] = (...args) => {
      counting ||= String(args[0]).endsWith("commit.lock");
      if (counting && !/audit|catalog/.test(args[0]) && ++count === Number(Deno.env.get("CRASH_AT"))) Deno.kill(Deno.pid, "SIGKILL");
      return real(...args);
    };
  }
  addEventListener("unload", () => console.error("points " + count));`;

/** A quarter each of the files is rewritten, deleted, moved into a new folder, and copied. */
const SHUFFLE = `async ({ count }, { files }) => {
  for (let n = 0; n < count; n++) {
    const path = n + ".txt";
    await [() => files.write(path, "new"), () => files.remove(path), () => files.move(path, "d/" + path), () => files.copy(path, "c/" + path)][n % 4]();
  }
}`;

async function attempt(point, { files, apart }, after) {
  await using s = scratch(Object.fromEntries(Array.from({ length: files }, (_, n) => [`${n}.txt`, `old ${n}`])));
  using other = apart ? otherDisk() : undefined;
  const env = { ...s.env, TOOLCRIB_HOME: other?.path ?? s.home };
  s.tool("shuffle", toolSource({ classification: "DESTRUCTIVE", preview: true }, SHUFFLE));
  const before = snapshot(s.workspace);
  const args = s.cliArgs("call", "shuffle", `count=${files}`, "--policy", "yolo").toSpliced(
    1,
    0,
    `--preload=${s.write("../crash.js", PRELOAD)}`,
  );
  const ended = await run(Deno.execPath(), args, { env: { ...env, CRASH_AT: String(point) } });
  return await after(s, env, before, ended);
}

const finished = new Map();

/** How many points a commit has. */
export function crashPoints(options) {
  return attempt(0, options, (s, _env, _before, { code, stderr }) => {
    assert.equal(code, 0, stderr);
    finished.set(options.files, snapshot(s.workspace));
    return Number(/points (\d+)/.exec(stderr)[1]);
  });
}

/** Gives "all" or "none", or throws if the next start leaves anything between. `crashPoints` must have run. */
export function crashAt(point, options) {
  return attempt(point, options, async (s, env, before, { code }) => {
    assert.equal(code, 137, `it is killed at point ${point}`);
    options.meanwhile?.(s);
    const history = JSON.parse((await s.cli(["history", "--json"], { env })).stdout);
    if (options.check) return options.check(s);
    assert.deepEqual(
      snapshot(s.workspace),
      history.length > 0 ? finished.get(options.files) : before,
      `point ${point}`,
    );
    if (history.length === 0) return "none";
    await s.cli(["undo"], { env });
    assert.deepEqual(snapshot(s.workspace), before, `undo after point ${point}`);
    return "all";
  });
}
