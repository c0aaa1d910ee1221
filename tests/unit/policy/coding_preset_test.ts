import assert from "node:assert/strict";
import { assertAll, judgeUnder } from "./shell_lines.ts";

/** With the shell approved, only the preset's own rules can ask. */
const OPEN = { preset: "coding", tools: { run_shell: "APPROVE" } };
const git = (...tails: string[]) => tails.map((tail) => `git ${tail}`);

Deno.test("coding asks before git discards uncommitted work, however that is spelled", async () => {
  assertAll(await judgeUnder(OPEN, { files: ["a.txt", "web/b.txt"] }), "ASK_USER", [
    ...git("reset --hard", "reset -q HEAD~1 --har", "-C web reset --hard", "'reset' \"--hard\""),
    ...git("checkout -- gone.txt", "checkout .", "checkout a.txt", "checkout main src", "checkout -qf main"),
    ...git("checkout '*.ts'", "checkout $file", "-C web checkout b.txt"),
    ...git("restore a.txt", "restore -SW a.txt", "restore --source HEAD~1 ."),
    ...git("clean -f", "clean -xdf", "clean -fe -n", "stash drop", "stash clear", "stash drop -q stash@{1}"),
    ...git("switch --discard-changes main", "switch -f main", "rm -rf src", "worktree remove --force w"),
    ...git("merge --abort", "rebase --skip", "read-tree -u --reset HEAD", "submodule foreach git reset --hard"),
    "cd web && git checkout b.txt",
    "make || sh -c 'git reset --hard'",
    "git diff --name-only | xargs git checkout",
  ]);
});

Deno.test("coding lets git do what discards nothing", async () => {
  assertAll(await judgeUnder(OPEN, { files: ["a.txt", "web/b.txt"] }), "APPROVE", [
    ...git("reset", "reset --soft HEAD~1", "reset a.txt", "reset --help", "restore --staged a.txt", "clean -nd"),
    ...git("checkout main", "checkout -", "checkout -b fix origin/main", "checkout -bfix", "checkout b.txt"),
    ...git("switch main", "switch -c fix", "stash", "stash pop", "stash push -m drop", "rm a.txt", "rebase main"),
    ...git("checkout main 2>&1", "checkout -q main > log.txt", "checkout main && git log -- a.txt"),
    "git commit -m 'Undo it; git reset --hard'",
    "cat > steps.md <<'END'\ngit clean -f\nEND",
  ]);
});

Deno.test("a file is told from a branch in the folder where the command starts", async () => {
  const judge = await judgeUnder(OPEN, { files: ["web/b.txt"] });
  assert.equal(judge("git checkout b.txt", { cwd: "web" }).permission, "ASK_USER");
  assert.equal(judge("git checkout main", { cwd: "web" }).permission, "APPROVE");
});

Deno.test("the preset's rules beat an APPROVE rule, yield to a DENY, and are answered one by one", async () => {
  const rules = [
    { when: { command: "git *" }, permission: "APPROVE" },
    { when: { command: "git clean *" }, permission: "DENY" },
  ];
  const judge = await judgeUnder({ preset: "coding", rules });
  const permissions = git("status", "reset --hard", "clean -f").map((line) => judge(line).permission);
  assert.deepEqual(permissions, ["APPROVE", "ASK_USER", "DENY"]);
  const { reason, asking } = judge("git reset --hard; git stash drop");
  assert.equal(reason, "git reset would discard uncommitted changes, so the coding preset asks");
  assert.deepEqual(asking, ["coding:git reset", "coding:git stash"]);
  const closed = await judgeUnder({ preset: "coding", tools: { run_shell: "DENY" } });
  assert.equal(closed("git reset --hard").permission, "DENY");
});

Deno.test("the rules come with the preset of the policy or of the feature, and with no older preset", async () => {
  const asks = async (preset: string, ofFeature?: string) => {
    const judge = await judgeUnder({ preset, features: { f: { preset: ofFeature ?? preset } } }, { feature: "f" });
    return judge("git reset --hard").asking.length > 0;
  };
  assert.deepEqual([await asks("coding"), await asks("yolo", "coding"), await asks("coding", "cautious")], [
    true,
    true,
    true,
  ]);
  assert.deepEqual([await asks("coding", "yolo"), await asks("edit_mode"), await asks("yolo")], [false, false, false]);
  assert.equal((await judgeUnder("coding"))("git clean -f").asking.length, 1);
});
