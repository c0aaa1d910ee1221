import assert from "node:assert/strict";
import { runtimeIn } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";

const rules = [
  { when: { command: ["grep *", "sort*"] }, permission: "APPROVE" },
  { when: { command: "git push *" }, permission: "DENY" },
];

Deno.test("an approved pipeline runs unasked, and a denied command can still be written to a file", async () => {
  await using s = scratch({ "pets.txt": "dog\nfish\ncat\n" });
  await using crib = await runtimeIn(s, { policy: { rules }, answer: "yes" });
  const { stdout } = await crib.ok("run_shell", { command: "grep -E 'cat|dog' pets.txt 2>&1 | sort" });
  assert.deepEqual([stdout, crib.asked.length], ["cat\ndog\n", 0]);

  await crib.fails("DENIED", "run_shell", { command: "sh <<'END'\ngit -C site push\nEND" });
  await crib.ok("run_shell", { command: "cat > steps.md <<'END'\ngit -C site push\nEND" });
  assert.deepEqual([s.read("steps.md"), crib.asked.length], ["git -C site push\n", 1]);
});

Deno.test("coding tells a file from a branch by what is in the workspace", async () => {
  await using s = scratch({ "a.txt": "" });
  const policy = s.write("../policy.json", JSON.stringify({ preset: "coding", tools: { run_shell: "APPROVE" } }));
  const explain = async (command: string) => {
    const args = ["policy", "explain", "run_shell", JSON.stringify({ command }), "--json", "--policy", policy];
    return JSON.parse((await s.cli(args)).stdout).permission;
  };
  assert.equal(await explain("git checkout a.txt"), "ASK_USER");
  assert.equal(await explain(`cd ${s.workspace} && git checkout main`), "APPROVE");
});

Deno.test("the shell parser is loaded only when a rule meets a command", async () => {
  await using s = scratch();
  const policyModule = (name: string) => JSON.stringify(import.meta.resolve(`../../../runtime/policy/${name}.ts`));
  const script = `
    import { commandRules } from ${policyModule("commands/on_demand")};
    import { prepareToDecide } from ${policyModule("decide")};
    import { loadPolicy } from ${policyModule("load")};
    const withRules = await loadPolicy({ named: ${JSON.stringify({ preset: "coding", rules })} });
    const calls = [
      [withRules, { name: "read_file", classes: ["READ"] }, { path: "a" }],
      [await loadPolicy(), { name: "run_shell", classes: ["DESTRUCTIVE"] }, { command: "ls" }],
      [withRules, { name: "run_shell", classes: ["DESTRUCTIVE"] }, { command: "ls" }],
    ];
    for (const call of calls) {
      await prepareToDecide(...call);
      console.log(await Promise.try(commandRules).then(() => "loaded", () => "absent"));
    }`;
  const { stdout, stderr } = await run(Deno.execPath(), ["run", "-A", s.write("script.js", script)]);
  assert.equal(stdout, "absent\nabsent\nloaded\n", stderr);
});

Deno.test("neither a rule nor a remembered command covers a cwd that it does not name", async () => {
  await using s = scratch({ "web/a.txt": "a\n", "a.txt": "a\n" });
  await using crib = await runtimeIn(s, { policy: { rules }, answer: "command" });
  const asks = async (args: object) => {
    const before = crib.asked.length;
    await crib.ok("run_shell", args);
    return crib.asked.length > before;
  };
  assert.equal(await asks({ command: "sort a.txt" }), false);
  assert.equal(await asks({ command: "sort a.txt", cwd: "./" }), false);
  assert.equal(await asks({ command: "sort a.txt", cwd: "web" }), true);

  const calls = [{ command: "pwd" }, { command: "pwd", cwd: "web" }];
  for (const args of calls) assert.deepEqual([await asks(args), await asks(args)], [true, false]);
  assert.match((await s.cli(["approvals"])).stdout, /pwd \(in web\)/);
});
