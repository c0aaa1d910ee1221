// These run on the disk of the temporary folder, which folds names on Windows and macOS. To run them on such a disk
// under Linux, mount one and name a folder on it in TEST_FOLDING_DISK.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { foldsCase } from "../../../runtime/sandbox/folding_disk.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { removeTree, scratch } from "../../support/scratch.ts";

async function onDisk(files, policy = "yolo") {
  const s = scratch();
  const workspace = Deno.realPathSync(Deno.makeTempDirSync({ dir: Deno.env.get("TEST_FOLDING_DISK") ?? s.root }));
  for (const [path, text] of Object.entries(files)) s.write(join(workspace, path), text);
  const named = policy === "yolo" ? policy : s.write(join(s.root, "policy.json"), JSON.stringify(policy));
  const crib = await runtimeIn(s, { workspace, policy: named });
  return {
    ...crib,
    workspace,
    list: () => readdirSync(workspace, { recursive: true }).map((path) => path.replaceAll("\\", "/")).sort(),
    read: (path) => s.read(join(workspace, path)),
    async [Symbol.asyncDispose]() {
      await crib[Symbol.asyncDispose]();
      await removeTree(workspace);
      await s[Symbol.asyncDispose]();
    },
  };
}

Deno.test("a rename that changes only letter case works, and is undone", async () => {
  await using crib = await onDisk({ "Note.md": "text", "docs/a.md": "a" });
  const before = crib.list();
  for (const [from, to] of [["Note.md", "note.md"], ["docs", "Docs"]]) {
    const after = before.map((path) => path.replace(from, to)).sort();
    await crib.ok("move_path", { from, to });
    assert.deepEqual(crib.list(), after);
    await crib.ok("undo_change");
    assert.deepEqual(crib.list(), before);
  }
  assert.deepEqual([crib.read("Note.md"), crib.read("docs/a.md")], ["text", "a"]);
  await crib.fails("CONFLICT", "move_path", { from: "docs/a.md", to: "Note.md" });
});

Deno.test("a note gets another case along with the links to it", async () => {
  await using crib = await onDisk({ ".obsidian/app.json": "{}", "plan.md": "[me](plan.md)", "a.md": "[it](plan.md)" });
  const before = crib.list();
  await crib.ok("move_note", { from: "plan.md", to: "Plan.md" });
  assert.deepEqual(crib.list(), before.map((path) => path.replace("plan", "Plan")).sort());
  await crib.ok("undo_change");
  assert.deepEqual(crib.list(), before);
  assert.deepEqual([crib.read("plan.md"), crib.read("a.md")], ["[me](plan.md)", "[it](plan.md)"]);
});

Deno.test("a command's change of case is undone", { ignore: Deno.build.os === "windows" }, async () => {
  await using crib = await onDisk({ "a.md": "a", "B.md": "b", "c/d.md": "d" });
  const before = crib.list();
  await crib.ok("run_shell", { command: "mv a.md t && mv t A.md && mv B.md t && mv t b.md && mv c t && mv t C" });
  assert.deepEqual(crib.list(), ["A.md", "C", "C/d.md", "b.md"]);
  await crib.ok("undo_change");
  assert.deepEqual(crib.list(), before);
  assert.deepEqual(["a.md", "B.md", "c/d.md"].map(crib.read), ["a", "b", "d"]);
});

Deno.test("another spelling meets the same protection, rule and guard", async () => {
  const rules = [{ changes: ["secrets/**"], permission: "DENY" }];
  await using crib = await onDisk({ ".env": "TOKEN=1", ".git/config": "" }, { preset: "edit_mode", rules });
  const before = crib.list();
  const write = (code, path) => crib.fails(code, "write_file", { path, content: "x" });
  await crib.fails("NOT_PERMITTED", "read_file", { path: ".E\u200cNV" });
  await write("NOT_PERMITTED", ".g\u200dit/config");
  await write("DENIED", "ſecrets/a.md");
  await write("APPROVAL_REQUIRED", ".vſcode/taſks.json");
  await write(Deno.build.os === "windows" ? "INVALID_INPUT" : "NOT_PERMITTED", ".git./config");
  assert.deepEqual(crib.list(), before);
  for (const path of ["ſrc/a.md", "GIT~9/a.md"]) {
    await crib.ok("write_file", { path, content: "x" });
    assert.equal((await crib.ok("read_file", { path })).content, "x");
  }
});

Deno.test("what only Windows forbids is an ordinary name elsewhere", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const path of ["a:b", "aux.c", "x.", "x "]) {
    if (Deno.build.os === "windows") await crib.fails("INVALID_INPUT", "write_file", { path, content: path });
    else {
      await crib.ok("write_file", { path, content: path });
      assert.equal(s.read(path), path);
    }
  }
});

Deno.test(
  "no command gets a protected file unasked by another spelling",
  { ignore: Deno.build.os === "windows" },
  async () => {
    await using crib = await onDisk({ ".env": "TOKEN=1" }, { preset: "coding" });
    const result = await crib.call("run_shell", { command: "cat .ENV" });
    assert.doesNotMatch(JSON.stringify(result), /TOKEN=1/);
    if (foldsCase(crib.workspace)) assert.equal(result.code, "APPROVAL_REQUIRED");
  },
);
