// What rules make of random command lines, compared with what real shells then do.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { simpleCommands } from "../../runtime/policy/command_match.ts";
import { type Random, seeded } from "../support/random.ts";
import { run, scratch } from "../support/scratch.ts";
import { judgeUnder, withRules } from "../unit/policy/shell_lines.ts";

const ROUNDS = Number(Deno.env.get("TEST_ROUNDS") ?? 600);
const SHELLS = ["sh", "bash"];

const OPERATORS = ["; ", " && ", " || ", " | ", "\n", " & "];
const WORDS = ["a", "-b", "'c; bad x'", '"d | bad x"', "e\\;", "'$(bad x)'", '"$"', "2>&1", ">/dev/null", "''", "{}"];
const STRAYS = [
  ..."' \" \\ ` ( ) { } # $ ! ; & | < > \\\n \n $( $' ${a:- <( &> >& <<E\n <<'E'\n \nE\n [[ ]] (( )) $(( =".split(" "),
  " bad x ",
  ";bad x;",
  "\nbad x\n",
  "$(bad x)",
];

/** A list of the programs `good` and `bad`, with up to three stray pieces of syntax put in between its words. */
function randomLine(random: Random): string {
  const pieces: string[] = [];
  for (let left = random.int(1, 3); left > 0; left--) {
    pieces.push(random.chance(0.85) ? "good" : random.pick(["bad", "'bad'", "b\\ad", "A=1 bad"]), " x");
    pieces.push(...random.list(3, () => [" ", random.pick(WORDS)]).flat());
    if (left > 1) pieces.push(random.pick(OPERATORS));
  }
  for (const stray of random.list(3, () => random.pick(STRAYS))) pieces.splice(random.int(0, pieces.length), 0, stray);
  return pieces.join("");
}

/** Runs each line in an empty folder of its own, with no programs but the two. Says which ran, and what was written. */
async function runEach(shell: string, lines: string[]) {
  await using s = scratch(Object.fromEntries(lines.map((line, at) => [`${at}/line`, line])));
  const script = `
    good() { echo good >&9; }
    bad() { [ "$1" != x ] || echo bad >&9; }
    for at in ${lines.map((_, at) => at).join(" ")}; do
      line=$(cat $at/line; echo .)
      (cd $at; PATH=/nowhere; trap wait EXIT; eval "\${line%.}") 9>&1 >/dev/null 2>&1 </dev/null | cat >$at.ran
    done`;
  await run(shell, ["-c", `cd "$0"; ${script}`, s.workspace]);
  return lines.map((line, at) => ({ line, ran: s.read(`${at}.ran`), wrote: readdirSync(s.at(`${at}`)).length > 1 }));
}

for (const shell of SHELLS) {
  Deno.test(`${shell} runs nothing else in a line that is approved, and a denied command in no other line`, async () => {
    const random = seeded();
    const approve = await judgeUnder(withRules("APPROVE", "good *"));
    const deny = await judgeUnder(withRules("DENY", "bad x *"));
    const counts = { approved: 0, denied: 0, onlyData: 0 };
    for (const { line, ran, wrote } of await runEach(shell, Array.from({ length: ROUNDS }, () => randomLine(random)))) {
      const what = `seed ${random.seed}: ${JSON.stringify(line)}`;
      const isDenied = deny(line).permission === "DENY";
      if (approve(line).permission === "APPROVE") {
        assert.deepEqual({ ranBad: ran.includes("bad"), wrote }, { ranBad: false, wrote: false }, what);
        if (ran.includes("good")) counts.approved++;
      }
      // Where an expansion makes a word, no rule can know it.
      if (ran.includes("bad") && !/\$(?!\(bad x\))|[`)]\S|[)`] *(x|bad)/.test(line)) {
        assert.ok(isDenied, what);
        counts.denied++;
      }
      if (!isDenied && simpleCommands(line).some((command) => command.startsWith("bad x"))) counts.onlyData++;
    }
    assert.ok(Object.values(counts).every((count) => count > ROUNDS / 30), JSON.stringify(counts));
  });
}
