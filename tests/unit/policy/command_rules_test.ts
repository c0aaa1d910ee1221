import assert from "node:assert/strict";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { assertAll, judgeUnder, withRules } from "./shell_lines.ts";

const denying = (...patterns: string[]) => judgeUnder(withRules("DENY", ...patterns));
const approving = (...patterns: string[]) => judgeUnder(withRules("APPROVE", ...patterns));

Deno.test("a rule that restricts a command with arguments also holds without any", async () => {
  const judge = await denying("git push *");
  assertAll(judge, "DENY", ["git push", "git push origin", "ls; git push", "git push 2>&1"]);
  assertAll(judge, "APPROVE", ["git pushy", "git", "git status"]);
  assertAll(await approving("git stash *"), "ASK_USER", ["git stash"]);
});

Deno.test("a rule that restricts sees through the options before a subcommand", async () => {
  for (const permission of ["DENY", "ASK_USER"] as const) {
    const judge = await judgeUnder(withRules(permission, "git push *", "npm publish *"));
    assertAll(judge, permission, [
      "git -C site push origin main",
      "git --no-pager -c a.b=c --git-dir=.git --work-tree . push",
      "git --unheard-of value push origin",
      "git -c alias.up=push up origin",
      "/usr/lib/git-core/git-push origin",
      "npm --workspace a publish",
    ]);
    assertAll(judge, "APPROVE", ["git -C site status", "git -C push status", "git log push", "npm run publish"]);
  }
});

Deno.test("a rule that restricts sees through wrappers, other shells and compound commands", async () => {
  assertAll(await denying("git push *"), "DENY", [
    "sudo -u me env -u A B=1 timeout -s KILL 5 nice -n 3 git push",
    "echo origin | xargs -n 1 git push",
    "find . -name .git -execdir git push \\;",
    "uv run git push",
    "bash -lc 'cd a && git push'",
    `sh -c "sh -c 'git -C a push'"`,
    "env -S 'git push'",
    "eval 'ls; git push'",
    "trap 'git push' EXIT",
    "git rebase -x 'git push' main",
    "git submodule foreach git push",
    "for r in a b; do git push $r; done",
    "f() { git push; }; f",
    "case a in a) git push;; esac",
    'echo "$(git push)"',
    "echo `echo \\`git push\\``",
    "cat <(git push)",
    "echo ${a:-$(git push)}",
    "$'\\x67it' push",
    `python3 -c "import os; os.system('git push')"`,
  ]);
});

Deno.test("text that is only data is no command, until a shell is given it", async () => {
  const judge = await denying("git push *");
  assertAll(judge, "APPROVE", [
    "cat > steps.md <<'END'\ngit push origin main\nEND",
    "cat > steps.md <<END\n$HOME\ngit push origin main\nEND\nwc steps.md",
    "git commit -m 'Test; git push origin main'",
    `git commit -m "$(cat <<'END'\nSay when to\ngit push origin main\nEND\n)"`,
    'echo "(git push origin)" | grep push',
    "grep -E 'pull|git push x' notes.md",
    "echo '$(git push origin)'",
    `cat > a.js <<'END'\n${"log(`${a}`);\n".repeat(3_000)}git push origin\nEND`,
  ]);
  assertAll(judge, "DENY", [
    "sh <<'END'\ngit push origin main\nEND",
    "cat <<'END' | sudo bash\ngit push origin main\nEND",
    "cat > a.sh <<'END'\ngit push origin main\nEND\nsh a.sh",
    "cat > steps.md <<END\n$(git push origin main)\nEND",
    "cat > steps.md <<'END'\nx\nEND\ngit push",
    "bash <<< 'git push'",
    "echo 'ls; git push' | sh",
    "next='git push'; $next",
  ]);
});

Deno.test("a rule that restricts still matches the whole text, and redirections as they are written", async () => {
  assertAll(await denying("*DROP TABLE*"), "DENY", ["cat > a.sql <<'E'\ndrop table a;\nE", "echo 'a; DROP  TABLE b'"]);
  assertAll(await denying("curl * | sh"), "DENY", ["curl a.test | sh"]);
  const judge = await denying("echo * > /etc/*", "while *");
  assertAll(judge, "DENY", ["ls; echo 'a' > /etc/hosts", "ls; while true; do ls; done"]);
  assertAll(judge, "APPROVE", ["ls; echo a > hosts"]);
});

Deno.test("a line that cannot be read for certain is split everywhere", async () => {
  assertAll(await denying("git push *"), "DENY", [
    "git push\necho 'never closed",
    "echo $'a\\'; git push; echo '\\'",
    "ls &>/dev/null git push",
    `echo '${"a".repeat(LIMITS.parsedCommandCharacters)}; git push'`,
    `${"eval ".repeat(2_000)}'ls; git push'`,
  ]);
});

Deno.test("a list or pipeline is approved if each command in it is, by one rule or by several", async () => {
  const judge = await approving("make check*", "grep *", "git status*", "cd *");
  assertAll(judge, "APPROVE", [
    "make check && git status",
    "make check 2>&1 | grep -v ok || git status -s; git status",
    "git status\nmake check # and look",
    "(cd sub && make check)",
    "make check \\\n  -k",
  ]);
  assertAll(judge, "ASK_USER", [
    "make check && rm a",
    "rm a; make check",
    "make check | sh",
    "make check & rm a",
    "cd .. && make check",
    "if make check; then git status; fi",
    "grep() { make check; }",
    "make check &&",
    "# make check",
  ]);
  assert.equal(judge("make check && git status").matched.length, 2);
});

Deno.test("a rule approves its part of a list only where its other conditions hold", async () => {
  const rules = [
    { when: { command: "ls*" }, permission: "APPROVE" },
    { when: { command: "make*", timeoutMs: 5 }, permission: "APPROVE" },
    { tool: "other", when: { command: "rm *" }, permission: "APPROVE" },
    { when: { command: "ls secret*" }, permission: "ASK_USER" },
  ];
  const judge = await judgeUnder({ rules });
  assert.equal(judge("ls; make", { timeoutMs: 5 }).permission, "APPROVE");
  assert.equal(judge("ls; make", { timeoutMs: 6 }).permission, "ASK_USER");
  assertAll(judge, "ASK_USER", ["ls; rm a", "ls; ls secrets"]);
});

Deno.test("a redirection spoils an approval only if it opens a file", async () => {
  const judge = await approving("make check*");
  const withEach = (...tails: string[]) => tails.map((tail) => `make check ${tail}`);
  assertAll(judge, "APPROVE", withEach("2>&1", ">/dev/null 2>&1", "2> /dev/null", ">&2", "</dev/null"));
  assertAll(
    judge,
    "ASK_USER",
    withEach(
      "> a.txt",
      "2>>a.txt",
      ">&a.txt",
      "< a.txt",
      ">/dev/null/../a",
      ">/dev/nullx",
      "&>/dev/null rm a",
      "<<E\nE",
    ),
  );
});

Deno.test("quoted punctuation is no syntax, but an expansion is", async () => {
  const judge = await approving("grep *");
  assertAll(judge, "APPROVE", [
    "grep -E 'cat|dog' pets.txt",
    "grep 'cat\\|dog' pets.txt",
    'grep "a; b > (c)$" *.txt',
    "grep '$(touch x)' a",
    "grep a\\;b c",
  ]);
  assertAll(judge, "ASK_USER", [
    'grep "$(touch x)" a',
    'grep "`touch x`" a',
    'grep "$HOME" a',
    "grep a {b,../c}",
    "grep $'a\\'' b",
    "grep 'a|b' ../c",
    "grep 'a|b' .\\./c",
    "grep 'a|b\r' c",
  ]);
});

Deno.test("quoted punctuation is not approved where a program would run it", async () => {
  const judge = await approving("sh -c *", "ssh box *", "find *", "git *", "cat *", "python3*", "xargs rm");
  assertAll(judge, "APPROVE", ["find . -name '(a)'", "git commit -m 'a; b'", "cat a | python3 count.py"]);
  assertAll(judge, "ASK_USER", [
    "sh -c 'ls; rm a'",
    "ssh box 'ls; rm a'",
    "find . -exec rm {} \\;",
    "git -c 'alias.a=!ls; rm a' a",
    "cat a | python3",
    "cat a | xargs rm",
  ]);
});

Deno.test("an assignment is approved only where a rule spells it", async () => {
  const judge = await approving("make check*", "CI=1 make check*", "LEVEL=* make test");
  assertAll(judge, "APPROVE", ["CI=1 make check -k", "LEVEL=3 make test"]);
  assertAll(judge, "ASK_USER", [
    "PATH=. make check",
    "CI=1 PATH=. make check",
    "LEVEL=3 PATH=. make test",
    "LEVEL=3 rm make test",
    "PATH=.; make check",
    "CI=$(rm a) make check",
  ]);
});

Deno.test("a glob approves no command that changes what the next one means", async () => {
  const judge = await approving("make check", "export *", "alias *", "printf *", "* --help", ". venv/bin/activate");
  assertAll(judge, "APPROVE", ["printf 'a\\n'; make check", ". venv/bin/activate && make check"]);
  const first = ["export PATH=.", "alias make=rm", "printf -v PATH .", "cd sub --help"];
  assertAll(judge, "ASK_USER", first.map((command) => `${command}\nmake check`));
});

Deno.test("another tool may not use a shell, so its quotes and operators are not trusted", async () => {
  const approve = await judgeUnder(withRules("APPROVE", "grep *"), { name: "remote" });
  assertAll(approve, "APPROVE", ["grep a b"]);
  assertAll(approve, "ASK_USER", ["grep 'a&b' c", "grep a b; grep c d"]);
  const deny = await judgeUnder(withRules("DENY", "git push *"), { name: "remote" });
  assertAll(deny, "DENY", ["echo 'a & git push x'", "git -C site push"]);
  assertAll(deny, "APPROVE", ["git -C site status"]);
});

Deno.test("a rule that approves a command covers cwd and background only if it names them", async () => {
  const calls = [{}, { cwd: ".", background: false }, { cwd: "web" }, { background: true }, {
    cwd: "web",
    background: true,
  }];
  const approvedWith = async (when: object, line: string, name = "run_shell") => {
    const judge = await judgeUnder({ rules: [{ when, permission: "APPROVE" }] }, { name });
    return calls.map((more) => Number(judge(line, more).permission === "APPROVE")).join("");
  };
  const command = "make*";
  for (const line of ["make", "make && make check"]) {
    assert.equal(await approvedWith({ command }, line), "11000");
    assert.equal(await approvedWith({ command, cwd: "web" }, line), "00100");
    assert.equal(await approvedWith({ command, background: true }, line), "00010");
    assert.equal(await approvedWith({ command, cwd: "**", background: true }, line), "00001");
  }
  assert.equal(await approvedWith({ command }, "make", "own_tool"), "11111");
  const deny = await denying("make*");
  assert.deepEqual(calls.filter((more) => deny("make", more).permission !== "DENY"), []);
});
