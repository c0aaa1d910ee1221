// What an earlier release stored must still work. This file knows only the command line and MCP, as a user does.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { approve, clientThatCannotAsk, FIXTURE, openFixture, SITE } from "./support/fixture.ts";
import { needsTerminal } from "./support/running.ts";
import { CHECKOUT } from "./support/scratch.ts";

const IS_LINUX = Deno.build.os === "linux";

/** The log's lines, read without toolcrib. */
const LOGGED = globSync(`${FIXTURE}/home/state/audit/*.jsonl`).sort()
  .flatMap((file) => Deno.readTextFileSync(file).trim().split("\n"))
  .map((line) => JSON.parse(line));

const TOOLCRIB = [
  ...[Deno.execPath(), "run", "-A"],
  `--preload=${join(CHECKOUT, "tests/support/clock.ts")}`,
  join(CHECKOUT, "cli.ts"),
];

async function openSoonAfterRecording() {
  const s = await openFixture(TOOLCRIB);
  s.env.TEST_NOW = new Date(Date.parse(LOGGED.at(-1).time) + 60_000).toISOString();
  return s;
}

async function printed(s, ...args) {
  const { code, stdout, stderr } = await s.cli([...args, "--json"]);
  assert.equal(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}

/** Each has a call that the approval covers, part of its result, and a call like it that is not covered. */
const REMEMBERED = {
  "always, for a user's tool": {
    covered: ["stamp", { path: "other.txt" }, /other\.txt/],
    uncovered: ["add_line", { path: "other.txt", line: "x" }],
  },
  "a folder, for a user's tool with a helper": {
    covered: ["add_line", { path: "lists/shop.txt", line: "eggs" }, /eggs/],
    uncovered: ["add_line", { path: "elsewhere/shop.txt", line: "eggs" }],
  },
  "a host, for a user's tool with a secret and a config": {
    covered: ["ping", { url: `${SITE}/b` }, /pong[^]*hello/],
    uncovered: ["ping", { url: "http://127.0.0.1:17530/b" }],
  },
  "a command, for a template": {
    covered: ["greet", { name: "Ada" }, /Hello Ada/],
    uncovered: ["greet", { name: "Bob" }],
  },
  "an ASK_USER rule, for a user's tool": {
    covered: ["shout", { path: "payroll/may.txt" }, /TEN MORE/],
  },
  "always, for a mounted server's tool": {
    covered: ["kitchen_cook", { dish: "stew" }, /cook stew/],
    uncovered: ["kitchen_burn", { dish: "stew" }],
  },
  "always, for a built-in tool": {
    covered: ["edit_file", { path: "files/edited.txt", edits: [{ old: "after", new: "later" }] }, /edited\.txt/],
    uncovered: ["move_path", { from: "files/edited.txt", to: "files/other.txt" }],
  },
  "a folder, for a built-in tool": {
    covered: ["write_file", { path: "drafts/week/second.md", content: "two" }, /second\.md/],
    uncovered: ["write_file", { path: "drafts/second.md", content: "two" }],
  },
  "a host, for a built-in tool with packages": {
    covered: ["http_fetch", { url: `${SITE}/b` }, /pong/],
    uncovered: ["http_fetch", { url: "http://127.0.0.1:17530/b" }],
  },
  "a command, for a built-in tool": {
    covered: ["run_shell", { command: "echo approved" }, /approved/],
    uncovered: ["run_shell", { command: "echo other" }],
  },
  "an ASK_USER rule, for a built-in tool": {
    covered: ["read_file", { path: "payroll/may.txt" }, /ten more/],
  },
};

Deno.test({ name: "the state of 75b29ed opens whole, and works", ignore: !IS_LINUX }, async (t) => {
  await using s = await openSoonAfterRecording();

  await t.step("the log verifies, and lists every record", async () => {
    const { whole, records } = await printed(s, "audit", "verify");
    assert.deepEqual([whole, records], [true, 21]);
    const essence = ({ time, tool, args, decision, outcome }) => ({ time, tool, args, decision, outcome });
    assert.deepEqual((await printed(s, "audit", "--limit", "all")).map(essence), LOGGED.map(essence));
  });
  await t.step("every approval is listed", async () => {
    assert.deepEqual((await printed(s, "approvals")).map(({ tool, covers }) => `${tool}: ${covers}`), [
      "write_file: folder drafts/week",
      "edit_file: every call",
      "add_line: folder lists",
      "stamp: every call",
      "http_fetch: host 127.0.0.1:17529",
      "ping: host 127.0.0.1:17529",
      "run_shell: command echo approved",
      'greet: command {"name":"Ada"}',
      "read_file: every call",
      "shout: every call",
      "kitchen_cook: every call",
    ]);
  });

  await using client = await clientThatCannotAsk(s);
  const passes = async (name, args, expected) => {
    const { code, text } = await client.call(name, args);
    assert.equal(code, undefined, text);
    assert.match(text, expected);
  };
  const fails = async (expected, name, args) => {
    const { code, text } = await client.call(name, args);
    assert.equal(code, expected, text);
    return text;
  };

  await t.step("the trusted workspace's policy and template are in force, and so is the user's own DENY", async () => {
    await passes("count_matches", { text: "ten", file: "payroll/may.txt" }, /\b2\b/);
    await passes("write_file", { path: "scratch/a.md", content: "a" }, /a\.md/);
    await fails("DENIED", "get_time", {});
    await fails("DENIED", "stamp", { path: "archive/a.txt" });
    await fails("DENIED", "read_file", { path: "diary/monday.txt" });
    await fails("NOT_PERMITTED", "read_file", { path: "private/plan.txt" });
    assert.equal((await s.call("get_time", {}, ["--feature", "research"])).success, true);
  });
  await t.step("the call that was approved passes, once", async () => {
    const args = { path: "files/approved.txt", line: "approved" };
    await passes("add_line", args, /approved/);
    assert.equal(s.read(args.path), "approved\n");
    Deno.removeSync(s.at(args.path));
    await fails("APPROVAL_REQUIRED", "add_line", args);
  });
  // The ids come from the old log. To learn one by repeating its call would park that afresh.
  const [, waiting, builtIn] = LOGGED.flatMap(({ error = "" }) => /toolcrib approve (\w+)/.exec(error)?.[1] ?? []);
  const terminalStep = (name, fn) => t.step({ name, fn, ...needsTerminal() });
  await terminalStep("a parked call is shown, approved, and passes", async () => {
    assert.match(await approve(s, waiting, "yes"), /\+waiting/);
    await passes("add_line", { path: "files/waiting.txt", line: "waiting" }, /waiting/);
    assert.equal(s.read("files/waiting.txt"), "waiting\n");
  });
  await terminalStep("a parked call of a built-in tool is approved for always, and passes", async () => {
    await approve(s, builtIn, "always");
    await passes("copy_path", { from: "files/kept.txt", to: "files/copy.txt" }, /copy\.txt/);
    assert.equal(s.read("files/copy.txt"), "kept\n");
  });
  for (const [name, { covered, uncovered }] of Object.entries(REMEMBERED)) {
    await t.step(`a remembered approval covers what it did, and no more: ${name}`, async () => {
      await passes(...covered);
      if (uncovered) await fails("APPROVAL_REQUIRED", ...uncovered);
    });
  }
  await t.step("the ASK_USER rule asks again once its approvals are revoked", async () => {
    for (const tool of ["read_file", "shout"]) {
      assert.equal((await s.cli(["approvals", "revoke", tool])).code, 0);
      await fails("APPROVAL_REQUIRED", tool, { path: "payroll/may.txt" });
    }
  });
  await t.step("the log still verifies, with today's records in it", async () => {
    const { whole, records } = await printed(s, "audit", "verify");
    assert.deepEqual([whole, records > LOGGED.length], [true, true]);
  });
});

Deno.test({ name: "each change in the journal of 75b29ed undoes", ignore: !IS_LINUX }, async () => {
  await using s = await openSoonAfterRecording();
  const history = await printed(s, "history");
  assert.deepEqual(history.map(({ summary, undone }) => undone ? `(undone) ${summary}` : summary), [
    "undo 8: create files/kept.txt",
    "(undone) delete files/kept.txt",
    "create files/stamp.txt",
    "create lists/shop.txt",
    "delete files/old",
    "delete files/deleted.txt",
    "move files/moved.txt to files/arrived.txt",
    "change files/edited.txt",
    "create drafts/week/new.md",
  ]);

  for (let step = 0; step < 7; step++) {
    const { code, stderr } = await s.cli(["undo"]);
    assert.equal(code, 0, stderr);
  }
  const files = globSync("files/**/*.txt", { cwd: s.workspace });
  assert.deepEqual(Object.fromEntries(files.map((file) => [file, s.read(file)])), {
    "files/edited.txt": "before\n",
    "files/moved.txt": "moves\n",
    "files/deleted.txt": "a deleted file\n",
    "files/old/inner/deleted.txt": "in a deleted folder\n",
    "files/kept.txt": "kept\n",
  });
  assert.deepEqual([s.exists("drafts"), s.exists("lists")], [false, false]);

  // To undo the stored undo is to delete the file again.
  assert.equal((await s.cli(["undo", "9"])).code, 0);
  assert.equal(s.exists("files/kept.txt"), false);
});
