import assert from "node:assert/strict";
import { run, scratch } from "../support/scratch.ts";

Deno.test("a commit is made in the user's name", async () => {
  await using s = scratch({ "a.txt": "", "../gitconfig": "[user]\nname = Test Runner\nemail = test@example.com\n" });
  await run("git", ["init", "-q"], { cwd: s.workspace });
  const command = "git add a.txt && git commit -qm First && git log --format=%an";
  const { data } = await s.call("run_shell", { command }, ["--policy", "yolo"], {
    env: { GIT_CONFIG_GLOBAL: s.at("../gitconfig") },
  });
  assert.equal(data.stdout, "Test Runner\n", data.stderr);
});
