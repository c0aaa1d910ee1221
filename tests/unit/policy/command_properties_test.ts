import assert from "node:assert/strict";
import { textGlob } from "../../../runtime/core/glob.ts";
import { simpleCommands } from "../../../runtime/policy/command_match.ts";
import { type Random, seeded } from "../../support/random.ts";
import { type Judge, judgeUnder, withRules } from "./shell_lines.ts";

const ROUNDS = 500;
const OPERATORS = ["; ", " && ", "||", " | ", "\n"];

function joined(random: Random, commands: string[]): string {
  return commands.reduce((line, command) => line + random.pick(OPERATORS) + command);
}

function check(judge: Judge, random: Random, line: string, permission: string): void {
  assert.equal(judge(line).permission, permission, `seed ${random.seed}: ${JSON.stringify(line)}`);
}

const singleQuoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

Deno.test("a list is approved exactly if each of its commands is approved alone", async () => {
  const judge = await judgeUnder(withRules("APPROVE", "make check*", "grep *", "CI=1 npm test"));
  const programs = ["make check", "grep a", "grep 'a|b'", "CI=1 npm test", "npm test", "rm a", "A=1 grep a"];
  const tails = ["", "", "", " 2>&1", " >/dev/null", " -k", " > a", " $(a)", " ../a"];
  const random = seeded();
  let approved = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const commands = Array.from({ length: random.int(2, 3) }, () => random.pick(programs) + random.pick(tails));
    const isEachApproved = commands.every((command) => judge(command).permission === "APPROVE");
    check(judge, random, joined(random, commands), isEachApproved ? "APPROVE" : "ASK_USER");
    if (isEachApproved) approved++;
  }
  assert.ok(approved > 10);
});

Deno.test("no nesting of wrappers and shells hides a command, and as data the same line is not denied", async () => {
  const judge = await judgeUnder(withRules("DENY", "git push *"));
  const random = seeded();
  const wrappers = ["sudo -u a ", "env A=1 ", "nice -n 1 ", "timeout 5 ", "command ", "xargs -r ", "nohup "];
  const nestings: ((line: string, depth: number) => string)[] = [
    (line) => `${random.pick(wrappers)}sh -c ${singleQuoted(line)}`,
    (line) => `eval ${singleQuoted(line)}`,
    (line) => `echo "$(${line}\n)"`,
    (line) => `if true; then ${line}\nfi`,
    (line, depth) => `{ bash <<'E${depth}'\n${line}\nE${depth}\n}`,
    (line) => joined(random, ["ls", line, "ls"]),
  ];
  for (let round = 0; round < ROUNDS; round++) {
    const options = random.list(2, () => random.pick(["-C a ", "-c a=b ", "--no-pager ", "--git-dir=a "]));
    let line = `${random.list(2, () => random.pick(wrappers)).join("")}git ${options.join("")}push`;
    for (let depth = random.int(0, 3); depth > 0; depth--) line = random.pick(nestings)(line, depth);
    check(judge, random, line, "DENY");
    check(judge, random, random.pick([`grep ${singleQuoted(line)} a`, `cat > a <<'END'\n${line}\nEND`]), "APPROVE");
  }
});

Deno.test("outside quotes, all that splitting at operators finds is denied, and no text fails to be judged", async () => {
  const patterns = ["rm *", "echo * > a*", "while *"];
  const matchers = patterns.map((pattern) => textGlob(pattern));
  const judge = await judgeUnder(withRules("DENY", ...patterns));
  const pieces = "rm a,echo b,> a,while ,do ,done,sudo ,A=1 ,;,&&,|,\n,(,),{ ,},`,$(,${,#,\\, , ".split(",");
  const random = seeded();
  let denied = 0;
  for (let round = 0; round < 4 * ROUNDS; round++) {
    const line = random.list(10, () => random.pick(pieces)).join(random.pick(["", " "]));
    const isFound = simpleCommands(line).some((command) => matchers.some((matches) => matches(command)));
    if (isFound) check(judge, random, line, "DENY");
    if (judge(line).permission === "DENY") denied++;
  }
  assert.ok(denied > 100 && denied < 2 * ROUNDS, `${denied}`);
});
