import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { run, scratch } from "../support/scratch.ts";
import { snapshot } from "../support/tree.ts";

/** Runs a command in namespaces of its own, where an ordinary user may mount. */
const asMounter = (...command) =>
  run("unshare", ["--map-root-user", "--mount", ...command], { env: { TOOLCRIB_TEST_MOUNTER: "1", NO_COLOR: "1" } });
const canMount = await asMounter("true").then(({ code }) => code === 0, () => false);

Deno.test("on a full disk a write fails whole, and works once there is room", { ignore: !canMount }, async (t) => {
  if (!Deno.env.has("TOOLCRIB_TEST_MOUNTER")) {
    const thisTest = ["test", "-A", "--no-check", `--filter=${t.name}`, import.meta.filename];
    const { stdout, stderr } = await asMounter(Deno.execPath(), ...thisTest);
    assert.match(stdout, /^ok \| 1 passed/m, stdout + stderr);
    return;
  }
  await using s = scratch();
  const mounted = async (folder) => {
    assert.equal((await run("mount", ["-t", "tmpfs", "-o", "size=4m", "tmpfs", folder])).code, 0);
    return { [Symbol.asyncDispose]: () => run("umount", ["-l", folder]) };
  };
  Deno.mkdirSync(`${s.home}/state`);
  for (const folder of [s.workspace, `${s.home}/state`]) {
    await using _disk = await mounted(folder);
    s.write("a.txt", "kept");
    await using crib = await runtimeIn(s, { policy: "yolo" });
    await crib.ok("read_file", { path: "a.txt" });
    await run("sh", ["-c", "cat /dev/zero > filler"], { cwd: folder });
    const before = snapshot(s.workspace);
    const args = { path: "a.txt", content: "x".repeat(100_000) };
    assert.match(await crib.fails("FAILED", "write_file", args), /No space left/);
    assert.deepEqual([snapshot(s.workspace), (await crib.ok("read_file", { path: "a.txt" })).content], [
      before,
      "kept",
    ]);
    Deno.removeSync(`${folder}/filler`);
    await crib.ok("write_file", args);
    await crib.ok("undo_change");
    assert.equal(s.read("a.txt"), "kept");
  }
});
