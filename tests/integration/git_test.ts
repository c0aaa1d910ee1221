import assert from "node:assert/strict";
import manifests from "../../tools/_manifests.json" with { type: "json" };
import { commitsWithGit, FRONT_ENDS } from "../support/contract.ts";
import { needs } from "../support/programs.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";

Deno.test("a commit is made in the user's name", needs("git"), async () => {
  const files = { "a.txt": "", "../gitconfig": "[user]\nname = Test Runner\nemail = test@example.com\n" };
  // The user's name is written into the cache, where another test would overwrite it.
  await using s = scratch(files, { emptyCache: true });
  await run("git", ["init", "-q"], { cwd: s.workspace });
  const command = "git add a.txt && git commit -qm First && git log --format=%an";
  const { data } = await s.call("run_shell", { command }, ["--policy", "yolo"], {
    env: { GIT_CONFIG_GLOBAL: s.at("../gitconfig") },
  });
  assert.equal(data.stdout, "Test Runner\n", data.stderr);
});

for (const [name, open] of Object.entries(FRONT_ENDS)) {
  Deno.test(
    `through ${name}, a shell command commits to the workspace's repository`,
    needs("git"),
    () => commitsWithGit(open),
  );
}

// The other tests take the built-in tools from that file, so that a tool which a user drops into tools/ fails none.
Deno.test("tools/_manifests.json has each tool that git tracks (deno task generate)", needs("git"), async () => {
  const { stdout } = await run("git", ["ls-files", "tools"], { cwd: CHECKOUT });
  const tracked = stdout.match(/(?<=^tools\/)[a-z]\w*\.\w+$/gm);
  assert.deepEqual(Object.keys(manifests).sort(), tracked.sort());
});
