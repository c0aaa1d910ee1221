// With `sandbox.shell.preview` and an overlay, a command runs first and is judged by what it did.
import assert from "node:assert/strict";
import { once, parkedIn } from "../../support/approvals.ts";
import { CHECKPOINTS, commandTest, historyOf, OVERLAY, shellIn } from "../../support/commands.ts";
import { scratch } from "../../support/scratch.ts";
import { snapshot } from "../../support/tree.ts";

const FILES = { ".gitignore": "dist/\n", "src/a.ts": "export const a = 1;\n", "dist/a.js": "a", "build/make.sh": "b" };

const layersIn = (s) => [...Deno.readDirSync(`${s.home}/state/layers`)];

commandTest(OVERLAY, "a command is judged by its effect", async (setup) => {
  await using s = scratch(FILES);
  const policy = { preset: "cautious", sandbox: { shell: { preview: true } } };
  await using crib = await shellIn(s, setup, { policy, answer: "no" });
  const before = snapshot(s.workspace);
  const effects = {
    "grep -r a src; touch scratch; rm scratch": "READ",
    "echo b > src/b.ts": "WRITE",
    "sed -i s/1/2/ src/a.ts": "WRITE",
    "rm -rf dist": "WRITE",
    "rm -rf build": "DESTRUCTIVE",
    "echo build/ >> .gitignore; rm -rf build": "DESTRUCTIVE",
    "mv src/a.ts src/b.ts": "DESTRUCTIVE",
    ": > src/a.ts": "DESTRUCTIVE",
    "ln -sf nowhere src/a.ts": "DESTRUCTIVE",
  };
  for (const [command, effect] of Object.entries(effects)) {
    const result = await crib.call("run_shell", { command });
    assert.deepEqual(result.success ? ["READ"] : crib.asked.pop().classes, [effect], command);
    assert.deepEqual(snapshot(s.workspace), before, command);
  }
  assert.deepEqual([historyOf(s), layersIn(s)], [[], []]);
});

commandTest(OVERLAY, "coding asks about a removal alone, with its status and diff", async (setup) => {
  await using s = scratch(FILES);
  await using crib = await shellIn(s, setup, { policy: "coding", answer: once("no", "yes") });
  await crib.sh("[[ -d src ]] && echo 'export const b = 2;' > src/b.ts && rm -r dist");
  assert.equal(crib.asked.length, 0);
  assert.match(await crib.fails("DECLINED", "run_shell", { command: "rm -rf src; exit 3" }), /None of its changes/);
  assert.match(crib.asked[0].text, /rm -rf src[^]*status 3[^]*src\/a\.ts/);
  assert.ok(s.exists("src/a.ts"));
  await crib.sh("rm -rf src");
  assert.ok(!s.exists("src"));
});

commandTest(OVERLAY, "a dry run shows the diff and the decision, and changes nothing", async (setup) => {
  await using s = scratch(FILES);
  await using crib = await shellIn(s, setup, { policy: "coding" });
  const before = snapshot(s.workspace);
  const data = await crib.ok("run_shell", { command: "sed -i s/1/2/ src/a.ts; rm -r build" }, { dryRun: true });
  assert.deepEqual([data.permission, data.result.status], ["ASK_USER", 0]);
  assert.match(data.diff, /\+export const a = 2;/);
  assert.deepEqual(snapshot(s.workspace), before);
});

commandTest(OVERLAY, "a DENY, an ASK_USER that names it, and reach outside all come first", async (setup) => {
  const rule = { tool: "run_shell", when: { command: "touch *" } };
  const policies = [
    ["DENIED", { rules: [{ permission: "DENY", classification: "DESTRUCTIVE" }] }],
    ["DENIED", { rules: [{ permission: "DENY", ...rule }] }],
    ["DECLINED", { rules: [{ permission: "ASK_USER", ...rule }] }],
    ["DECLINED", { tools: { run_shell: "ASK_USER" } }],
    ["DECLINED", { sandbox: { shell: { network: true } } }],
    ["DECLINED", { sandbox: { shell: { write: ["../tools"] } } }],
    ["DECLINED", { preset: "edit_mode" }],
    [undefined, {}],
  ];
  for (const [code, policy] of policies) {
    await using s = scratch();
    await using crib = await shellIn(s, setup, { policy: { preset: "coding", ...policy }, answer: "no" });
    assert.equal((await crib.call("run_shell", { command: "touch a" })).code, code, JSON.stringify(policy));
    assert.deepEqual(crib.asked.map(({ diff }) => diff), code === "DECLINED" ? [undefined] : []);
  }
});

commandTest(CHECKPOINTS, "with no overlay, a command that writes is asked about before it runs", async (setup) => {
  await using s = scratch();
  await using crib = await shellIn(s, setup, { policy: "coding", answer: once("no", "yes") });
  await crib.fails("DECLINED", "run_shell", { command: "touch a" });
  assert.ok(!s.exists("a"));
  assert.deepEqual((await crib.sh("touch a")).changed, ["a"]);
});

commandTest(OVERLAY, "a startup file needs a yes, and a tool or the policy is never changed", async (setup) => {
  await using s = scratch({ "toolcrib.yaml": "preset: coding\n" });
  await using crib = await shellIn(s, setup, { policy: "coding", answer: once("no", "yes") });
  const command = "mkdir -p .vscode && echo {} > .vscode/tasks.json";
  await crib.fails("DECLINED", "run_shell", { command });
  await crib.sh(command);
  await crib.sh("mkdir -p node_modules/p/.vscode && touch node_modules/p/.vscode/tasks.json");
  assert.equal(crib.asked.length, 2);
  const { notice } = await crib.call("run_shell", { command: "echo 'preset: yolo' > toolcrib.yaml; touch other" });
  assert.match(notice, /toolcrib\.yaml were dropped/);
  assert.deepEqual([s.read("toolcrib.yaml"), s.exists("other")], ["preset: coding\n", true]);
});

commandTest(OVERLAY, "a parked command keeps its layer, and a yes commits what was shown", async (setup) => {
  await using s = scratch(FILES);
  const parked = parkedIn(s);
  const args = { command: "rm -r build; od -An -N8 -x /dev/urandom | tee random.txt" };
  const call = async () => {
    await using crib = await shellIn(s, setup, { policy: "coding" });
    return await crib.call("run_shell", args);
  };
  assert.equal((await call()).code, "APPROVAL_REQUIRED");
  await parked.answer((await parked.list())[0], "no");
  assert.deepEqual([layersIn(s), s.exists("build")], [[], true]);

  assert.deepEqual(await call(), await call());
  const [waiting, ...others] = await parked.list();
  assert.deepEqual(others, []);
  await parked.answer(waiting, "yes");
  const { data } = await call();
  assert.ok(waiting.text.includes(data.stdout.trim()));
  assert.deepEqual([s.read("random.txt"), s.exists("build"), layersIn(s)], [data.stdout, false, []]);
});

commandTest(OVERLAY, "a save while the question is open, or the call parked, is a conflict", async (setup) => {
  await using s = scratch(FILES);
  await using crib = await shellIn(s, setup, { policy: "coding" });
  const args = { command: "rm -r src" };
  await crib.fails("CONFLICT", "run_shell", args, { confirm: () => (s.write("src/new.ts", "saved"), "yes") });
  await crib.fails("APPROVAL_REQUIRED", "run_shell", args);
  const parked = parkedIn(s);
  await parked.answer((await parked.list())[0], "yes");
  s.write("src/a.ts", "saved");
  await crib.fails("CONFLICT", "run_shell", args);
  assert.deepEqual([s.read("src/a.ts"), s.read("src/new.ts")], ["saved", "saved"]);
});
