import assert from "node:assert/strict";
import { readingNeeds } from "../../../runtime/policy/commands/reading_commands.ts";
import { seeded } from "../../support/random.ts";

const READING = [
  "ls -la src",
  "cat a.txt",
  "grep -rn 'a; rm b' . 2>/dev/null",
  "rg --pretty -g '*.ts' 'fn \\w+\\('",
  "find . -name '*.ts' -not -path './node_modules/*' \\( -type f -o -type l \\)",
  "sed -n '10,20p' a.txt",
  "sed -e 's/a/b/g' -e '/^#/d' a.txt",
  "awk -F: '{ print $1 }' a.txt",
  "sort -u a.txt",
  "uniq -c a.txt",
  "wc -l < a.txt",
  "xargs -0 grep -l a",
  "LC_ALL=C sort a.txt",
  "cd src",
  "node -v",
  "python3 --version",
  "go version",
  "git status --short",
  "git --no-pager -C web log --oneline -5 main..HEAD",
  "git diff HEAD~1 -- a.txt",
  "git show HEAD@{1}:a.txt",
  "git log @{u}..",
  "git branch -a",
  "git tag --list 'v*'",
  "git stash list",
  "git remote -v",
  "git config --get user.name",
];

const NOT_READING = [
  ...["rm a", "npm test", "./ls", "/tmp/cat a", "sh -c ls", "env ls", "tee a", "c*t a"],
  ...["cat a > b", "cat a >> b", "cat a 2> b", "cat $(rm a)", "cat `rm a`", "cat <(rm a)", "cat < /dev/tcp/a/1"],
  ...["PATH=. ls", "GIT_EXTERNAL_DIFF=a git diff", "PAGER=a git log", "printf -v PATH ."],
  ...["find . -delete", "find . -exec rm {} +", "find . -fprint a", "find . '-ex'ec rm {} \\;", "fd a -x rm"],
  ...["rg --pre=./a b", "rg --pre ./a b", "sort -uo a a", "sort --output=a", "sort --compress-program=a", "uniq a b"],
  ...["sed -i s/a/b/ a", "sed -n 'w b' a", "sed 's/a/b/e' a", "sed 's/a/b/w c' a", "sed -f b a", "sed 1ep a"],
  ...[`awk '{ system("rm a") }'`, `awk '{ print > "b" }'`, `awk '{ print ";" > "b" }'`, "awk -f b a"],
  ...["node", "node a.js -v", "npm version", "python3 -v", "make -v all", "./node -v"],
  ...["tree -o a", "date -s now", "xargs rm", "xargs sort", "xargs -I cat rm cat"],
  ...["git commit -m a", "git checkout a", "git stash", "git branch a", "git branch -D a", "git tag v1", "git fetch"],
  ...["git -c core.pager=a log", "git diff --output=a", "git grep -O a", "git config a.b c", "git reflog expire"],
  ...["git remote add a b", "git --exec-path=. status", "git"],
];

Deno.test("a well-known program reads, unless an option or the shell makes it write or run something", () => {
  assert.deepEqual(READING.filter((line) => !readingNeeds(line)), []);
  assert.deepEqual(NOT_READING.filter(readingNeeds), []);
});

Deno.test("a list or pipeline reads exactly if each command in it does", () => {
  const random = seeded();
  for (let round = 0; round < 500; round++) {
    const commands = Array.from(
      { length: random.int(2, 4) },
      () => random.pick(random.chance(0.8) ? READING : NOT_READING),
    );
    const line = commands.reduce((joined, command) => joined + random.pick(["; ", " && ", " | ", "\n"]) + command);
    const isEachReading = commands.every((command) => READING.includes(command));
    assert.equal(readingNeeds(line) !== undefined, isEachReading, `seed ${random.seed}: ${JSON.stringify(line)}`);
  }
});

Deno.test("a line is known to list folders by its program, an option or a glob", () => {
  const listing = ["ls", "cat a | rg b", "grep -nr a", "cat *.txt", "git status"];
  const others = ["cat a", "grep -n 'a*' b", "git log", "[ -f a ]"];
  assert.deepEqual([...listing, ...others].filter((line) => readingNeeds(line)!.listsFolders), listing);
});
