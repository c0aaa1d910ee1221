import assert from "node:assert/strict";
import { CHECKPOINTS, commandTest, historyOf, shellIn } from "../../support/commands.ts";
import { scratch } from "../../support/scratch.ts";
import { snapshot } from "../../support/tree.ts";

commandTest(CHECKPOINTS, "a DENY holds for a file whose folder is removed or replaced", async (setup) => {
  await using s = scratch({ "d/a.lock": "old", "d/b": "old", "file": "old", "free": "old" });
  const policy = { preset: "yolo", rules: [{ permission: "DENY", changes: ["**/*.lock"] }] };
  await using shell = await shellIn(s, setup, { policy });
  const before = snapshot(s.workspace);
  for (const command of ["mv d e; rm -r e", "rm file; mkdir file; echo new > file/new.lock"]) {
    const { code, data } = await shell.call("run_shell", { command });
    // Bubblewrap mounts the file read-only, so there the move itself fails.
    assert.ok(code === "DENIED" || /busy/.test(data.stderr), command);
    assert.deepEqual(snapshot(s.workspace), before, command);
  }
  await shell.sh("rm d/b file");
  assert.deepEqual(historyOf(s)[0].steps.map(({ path }) => path), ["d/b", "file"]);
});
