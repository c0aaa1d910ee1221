import assert from "node:assert/strict";
import { seeded } from "../../support/random.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

/** A placeholder's name gives its type: {n} is an integer, {p} and {q} are paths, and {o} is optional. */
const KINDS = { n: { type: "integer" }, p: { type: "path" }, q: { type: "path" }, o: { required: false } };
const namesIn = (command) => [...new Set(Array.from(command.matchAll(/(?<!\$)\{([abnopq])\}/g), ([, name]) => name))];
const template = (command) =>
  JSON.stringify({ kind: "shell", command, params: namesIn(command).map((name) => ({ name, ...KINDS[name] })) });

const RUNS_A_VALUE = [
  "sh -c -- {a}",
  "sh -c -e {a}",
  "echo {a} > f; sh f*",
  'sort "${u:--}{a}"',
  "bash -o pipefail -ec {a}",
  "bash +x -c {a}",
  "/bin/sh {p}",
  "sh <<END\necho {a}\nEND",
  "bash <<< {a}",
  "echo {a} | sh",
  "echo {a} | tr a b | { cat | sh -s; }",
  "cat {p} | python3",
  "sh < {p}",
  "exec < {p}; sh",
  "sh /dev/fd/3 3<<E\n{a}\nE",
  "bash <(echo {a})",
  "echo {a} > >(sh)",
  "echo {a} > s.sh; sh ./s.sh",
  "echo {a} | tee s.sh; . ./s.sh",
  "echo {a} > s; chmod +x s; ./s",
  'echo {a} > "$t"; cat "$t" | sh',
  ". {p}",
  "command eval {a}",
  "e\\val {a}",
  "trap {a} EXIT",
  "v={a}; trap 'eval \"$v\"' EXIT",
  "v={a}; $v",
  'v={a}; w="x $v"; eval "$w"',
  "v={a}; ls $v",
  'for v in {a}; do "$v"; done',
  'for i in 1 2; do sh -c "$v"; v={a}; done',
  'set -- {a}; "$@"',
  'echo {a} | while read v; do sh -c "$v"; done',
  'f() { eval "$1"; }; f {a}',
  "f() { sh; }; echo {a} | f",
  "V={a} sh -c 'eval \"$V\"'",
  "sh -c 'eval \"$1\"' sh {a}",
  "sh -c 'ls $1' sh {a}",
  "sh -s {a} <<'E'\neval \"$1\"\nE",
  "$(echo {a})",
  'echo `sh -c \\"{a}\\" \\$x`',
  "${unset:-{a}}",
  "$SHELL -c {a}",
  "$unset {a}",
  "env -i A=1 {a}",
  "env -S {a}",
  "env PATH={a} ls",
  "GIT_SSH_COMMAND={a} git fetch",
  "export {a}",
  "sudo -u me {a}",
  "sudo -u {o} echo {a}",
  "sudo -s echo {a}",
  "timeout -s KILL 5 nice -n 3 {a}",
  "flock f -c {a}",
  "echo {a} | xargs sh -c",
  "echo {a} | xargs -I% sh -c 'echo %'",
  "echo {a} | xargs sort",
  "find . -exec {a} ';'",
  "find . -exec sh -c {a} ';'",
  "ssh host ls {a}",
  "docker exec box sh -c {a}",
  "uv run python -c {a}",
  "v={a}; echo $((v))",
  "SRANDOM={a}",
  "HISTCMD={a}",
  "BASH_CMDS[ls]={a}; ls",
  "sleep 1 & wait -n -p {a}",
  "jobs -x {a}",
  "v=(); declare v={a}",
  "f() { local v; read -ra v; local v={a}; }; f",
  "echo ${list[{a}]}",
  "list[{a}]=1",
  "echo ${HOME:{a}}",
  "[[ {a} -eq 1 ]]",
  "[[ -z x || {a} = y ]]",
  "[ -v {a} ]",
  "declare -i v; v={a}",
  "true &> log {a}",
  "awk '/{a}/' f",
  "awk -F: -v x=1 {a}",
  "awk -v c={a} 'BEGIN { system(c) }'",
  "sed -n s/x/{a}/p f",
  "sed f -e {a}",
  "perl -ne{a}",
  "python3.11 -I -c 'print({a})'",
  "python3 -m {a}",
  "python3 - <<E\nprint('{a}')\nE",
  "python3 -c 'import sys; exec(sys.argv[1])' {a}",
  "node --eval={a}",
  "node --title x {p}",
  "deno eval {a}",
  "sqlite3 db 'select {a}'",
  "git -c {a} status",
  "git {a}",
  "git rebase -x {a}",
  "tar -xf f --to-command={a}",
  "make V={a}",
  "ls -{a}",
  "sort --{a} f",
  'sort "$(echo {a})"',
  "sort $(basename {p})",
  "bash -oc pipefail {a}",
  "sh $FLAGS {a}",
  "sed -i '' s/x/{a}/ f",
  "sed -i.safe s/x/{a}/ f",
  "sed --expr={a} f",
  "echo {a} | dd of=f; sh f",
  "uv run {a}",
  "docker exec -it box {a}",
  "kubectl exec pod -- {a}",
];

/** These need only the programs that every system has, so the property test can run them. */
const RUNNABLE = [
  "grep python3 -e {a} ok.txt",
  "grep -c sh {p}",
  "grep -e {o} -- {a} ok.txt",
  "sort {a} {b} ok.txt",
  "sort {a}-o victim.txt ok.txt",
  "sort {p} {q} ok.txt",
  "head -n {n} {p}; head -{n} {p}",
  "cut -d{a} -f1 ok.txt",
  "echo eval {a} | tr a-z A-Z",
  'echo "\\${a}"',
  "[ -f {a} ] && cat -- {a}",
  'v={a}; sort "$v" "./$v"',
  'f() { printf "%s\\n" "$@"; }; f {a} {b}',
  "sh -ec 'printf %s \"$1\"' sh {a}",
  "V={a} sh -c 'echo \"$V\"'",
  "sh -s -- {a} <<'E'\necho \"$1\"\nE",
  "env A={a} timeout {n} nice -n 5 echo {b}",
  "cat <<E | wc -c\n{a} $(echo {b})\nE",
  "find {p} -name {a} -exec grep -l -e {b} {} +",
  "find . {a} {b}",
  "find {p} -type f -print0 | xargs -0 wc -l",
  "echo {a} | xargs -I% echo x %",
  "awk -v x={a} '{ print x }' {p}",
  "sed -n {n}p {p}",
  "echo $(( {n} * $(wc -l < {p}) ))",
  'ls "$(dirname {p})"',
  "case {a} in x*) echo {b};; esac",
];

const SAFE = [
  ...RUNNABLE,
  "python3 count.py --name {a} {p}",
  "python3 -u -m json.tool {p}",
  "python3 -c 'import sys; print(sys.argv[1])' {a}",
  "python3 - {a} <<'E'\nimport sys\nE",
  "echo {a} | python3 -c 'print(input())'",
  "node tool.js {a}",
  "deno run -A tool.ts {a}",
  "bash ./build.sh {a}",
  '"$HOME/bin/report" --title={a}',
  'eval "$(pyenv init -)"; pytest -k {a}',
  "trap 'rm -f tmp' EXIT; cp {p} tmp",
  "perl -pe 's/a/b/' {p}",
  "jq -r --arg k {a} '.[$k]' {p}",
  "git -C {p} log -n {n} --grep {a} -- {q}",
  "git commit -m {a}",
  "deno test --filter {a}",
  "highlight --language python {p}",
  "npx prettier --check {p}",
  "make {a}",
  "uv run pytest -k {a}",
  "echo $(( $(grep -c {a} f) + 1 ))",
  'v={a}; d=$(mktemp -d); rm -r "$d"',
  'pandoc {p} -o "$(basename {p} .md).html"',
  "curl -d {a} http://localhost/{b} > out.json; jq . out.json",
];

Deno.test("a template that would run a value is refused at load, and an ordinary one loads", async () => {
  await using s = scratch();
  RUNS_A_VALUE.forEach((command, n) => s.tool(`bad${n}.json`, template(command)));
  SAFE.forEach((command, n) => s.tool(`good${n}.json`, template(command)));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const noticeOf = (name) => crib.notices.find((line) => line.includes(`/${name}.json`));
  assert.deepEqual({
    loaded: RUNS_A_VALUE.filter((_, n) => !/Line 1: In the command: .*\{\w\} cannot stand/.test(noticeOf(`bad${n}`))),
    refused: SAFE.flatMap((command, n) =>
      crib.names().includes(`good${n}`) ? [] : `${command}: ${noticeOf(`good${n}`)}`
    ),
  }, { loaded: [], refused: [] });
});

Deno.test("a path that starts with a dash arrives as a path", async () => {
  await using s = scratch({ "-o": "dash\n", "victim.txt": "victim\n", "ok.txt": "ok\n" });
  const params = ["a", "b", "c"].map((name) => ({ name, type: "path" }));
  s.tool("sorted.json", JSON.stringify({ kind: "shell", command: "sort {a} {b} {c}", params }));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const a of ["./-o", "-o"]) {
    assert.equal((await crib.ok("sorted", { a, b: "victim.txt", c: "ok.txt" })).stdout, "dash\nok\nvictim\n");
  }
  assert.equal(s.read("victim.txt"), "victim\n");
});

Deno.test("a value that starts with a dash is refused, unless it cannot be an option there", async () => {
  await using s = scratch({ "list.txt": "-v\nb\nc\n" });
  const refused = [
    ["grep {a} list.txt", { a: "-v" }, /"a" cannot start with "-", because grep/],
    ["cat {n}", { n: -1 }, /"n" cannot start with "-"/],
    ["find . -- {a}", { a: "-delete" }, /because find/],
    ["grep -e {o} -- {a} list.txt", { a: "-v" }, /because grep/],
    ["sh -c 'sort \"$1\"' sh {a}", { a: "-olist.txt" }, /because sort/],
    ["sort {a}-o list.txt", { a: "" }, /cannot be empty/],
    ['sort "$(basename {p})"', { p: "d/-olist.txt" }, /name that starts with "-"/],
    ["echo {a}", { a: "-n" }, /option by echo/],
    ["perl -pe 1 {a}", { a: "touch ran|" }, /perl could run it/],
    ["make {a}", { a: "X:=$(shell touch ran)" }, /assignment/],
  ];
  const allowed = [
    ["grep {a} list.txt", { a: "b" }, "b\n"],
    ["grep -- {a} list.txt", { a: "-v" }, "-v\n"],
    ["grep -ce {a} list.txt", { a: "-v" }, "1\n"],
    ["grep --regexp={a} list.txt", { a: "-v" }, "-v\n"],
    ["tail -n {n} list.txt", { n: -1 }, "c\n"],
    ["echo {a}", { a: "- item" }, "- item\n"],
    ["printf %s {a}", { a: "-n" }, "-n"],
  ];
  refused.forEach(([command], n) => s.tool(`refused${n}.json`, template(command)));
  allowed.forEach(([command], n) => s.tool(`allowed${n}.json`, template(command)));
  s.tool("preset.yaml", "kind: shell\ncommand: wc {flag} < list.txt\nparams: [{ name: flag, default: -l }]");
  await using crib = await runtimeIn(s, { policy: "yolo" });
  for (const [n, [, args, message]] of refused.entries()) {
    assert.match(await crib.fails("INVALID_INPUT", `refused${n}`, args), message);
  }
  for (const [n, [, args, stdout]] of allowed.entries()) {
    assert.equal((await crib.ok(`allowed${n}`, args)).stdout, stdout);
  }
  assert.equal((await crib.ok("preset")).stdout.trim(), "3");
});

Deno.test("no value makes a template that loads run anything, or write where it does not say", async () => {
  await using s = scratch({ "ok.txt": "ok\n", "victim.txt": "victim\n" });
  const random = seeded();
  const attacks = ["touch ran", "x; touch ran", "$(touch ran)", "`touch ran`", "'; touch ran; '", '"; touch ran; "'];
  const options = ["-oran", "--output=ran", "-o", "-delete", "-fprint", "ran", ""];
  const texts = [...attacks, ...options, "E\ntouch ran\nE", "v[$(touch ran)]"];
  const valueOf = (name) =>
    name === "n" ? random.int(-1, 3) : random.pick(/[pq]/.test(name) ? [...options, "ok.txt"] : texts);

  // Random commands, built from parts that pass a value on and parts that may run it.
  const sources = ["v={a}; X", "for v in {a}; do X; done", 'f() { v="$1"; X; }; f {a}', "echo {a} | { read -r v; X; }"];
  const wrappers = ["", "", "env ", "command ", "timeout 9 ", "nice -n 1 "];
  const uses = [
    'echo "$v"',
    'sort "$v" ok.txt',
    'cat -- "$v"',
    "$v",
    'sh -c "$v"',
    'sh -c \'sort "$1" ok.txt\' sh "$v"',
  ];
  const built = Array.from({ length: 30 }, () => {
    const use = random.pick(wrappers) + random.pick(uses) + random.pick(["", "", " | cat", " | sh"]);
    return random.pick(sources).replace("X", () => use);
  });
  const commands = [...RUNNABLE, ...built];
  commands.forEach((command, n) => s.tool(`t${n}.json`, template(command)));
  s.tool("control.json", template("touch ran"));
  await using crib = await runtimeIn(s, { policy: "yolo" });

  let ran = 0;
  for (const [n, command] of commands.entries()) {
    if (!crib.names().includes(`t${n}`)) continue;
    const args = Object.fromEntries(namesIn(command).map((name) => [name, valueOf(name)]));
    const result = await crib.call(`t${n}`, args);
    const about = JSON.stringify({ seed: random.seed, command, args, result });
    assert.ok(result.success || result.code === "INVALID_INPUT", about);
    assert.deepEqual([s.exists("ran"), s.read("victim.txt"), s.read("ok.txt")], [false, "victim\n", "ok\n"], about);
    if (result.success) ran++;
  }
  assert.ok(ran >= RUNNABLE.length / 2, `Only ${ran} calls ran.`);
  await crib.ok("control");
  assert.equal(s.exists("ran"), true);
});
