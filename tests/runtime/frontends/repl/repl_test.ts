import assert from "node:assert/strict";
import { seeded } from "../../../support/random.ts";
import { piped, plainTool } from "../../../support/running.ts";
import { toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

Deno.test("piped lines run in order, and a prompt takes its answer from the next line", async () => {
  await using s = scratch({});
  const stdin = `# a comment
write_file path="my notes.txt" content="one two\\nthree"
y

word_count {"path": "my notes.txt"} --json
exit
no_such_tool`;
  const { code, stdout, stderr } = await s.cli([], { stdin });
  assert.equal(code, 0, stderr);
  assert.equal(s.read("my notes.txt"), "one two\nthree");
  assert.equal(JSON.parse(stdout.trim().split("\n").at(-1)).data.words, 3);
  assert.doesNotMatch(stdout, /toolcrib>|Allow\?/);
});

Deno.test("a failed line sets the exit status and does not stop the lines after it", async () => {
  await using s = scratch({ "a.txt": "one two" });
  const stdin = `write_file path=b.txt content=x\nn\nword_count path="a\n.lsit\nword_count path=a.txt\n`;
  const { code, stdout, stderr } = await s.cli(["repl"], { stdin });
  assert.equal(code, 3);
  assert.match(stderr, /DECLINED[^]*never closed[^]*Did you mean "list"/);
  assert.match(stdout, /words: 2/);
});

Deno.test("a yes for the session holds for later lines", async () => {
  await using s = scratch({});
  const stdin = "write_file path=a.txt content=1\ns\nwrite_file path=a.txt content=2\n";
  assert.equal((await s.cli([], { stdin })).code, 0);
  assert.equal(s.read("a.txt"), "2");
});

Deno.test("a marked word is the command even when a tool has its name", async () => {
  await using s = scratch({});
  s.tool("workspace", plainTool("() => 'the tool'"));
  const { stdout } = await s.cli([], { stdin: "workspace\n.workspace\n/workspace\n:workspace\n" });
  assert.deepEqual(stdout.trim().split("\n"), ["the tool", s.workspace, s.workspace, s.workspace]);
});

Deno.test("the workspace can be switched, and a bad switch keeps the old one", async () => {
  await using s = scratch({ "a.txt": "one", "inner/a.txt": "one two" });
  const count = "word_count path=a.txt";
  const stdin = [`workspace '${s.workspace}/missing'`, count, `workspace '${s.workspace}/inner'`, count].join("\n");
  const { code, stdout } = await s.cli([], { stdin });
  assert.equal(code, 2);
  assert.match(stdout, /words: 1[^]*inner[^]*words: 2/);
});

Deno.test("a tool file dropped in while the REPL runs can be called", async () => {
  await using s = scratch({});
  await using repl = piped(s);
  await repl.send("list\n");
  await repl.sees("word_count");
  s.tool("fresh", plainTool("({ n }) => 'twice is ' + (n + n)", { n: { type: "number" } }));
  await repl.send("fresh n=21\nexit\n");
  await repl.sees("twice is 42");
  assert.equal(await repl.finished, 0);
});

Deno.test("no line crashes the REPL, or fails without a message of its own", async () => {
  await using s = scratch({ "a.txt": "one two" });
  const random = seeded();
  const starts = ["word_count ", "word_count path=", "describe ", ".", "$", "__proto__ ", "constructor", ""];
  const bits = [
    ..."a1 \t\"'\\={}[]:,.$-é😀\0\x1b",
    "path=",
    "__proto__",
    "a.txt",
    "--json",
    "--dry-run",
    "$.words",
    "[-1]",
  ];
  const line = () => random.pick(starts) + random.list(6, () => random.pick(bits)).join("");
  const stdin = ["word_count path=a.txt", ...Array.from({ length: 300 }, line), "word_count path=a.txt --json"].join(
    "\n",
  );
  const { stdout, stderr } = await s.cli(["repl", "--policy", "read_only"], { stdin });
  assert.equal(JSON.parse(stdout.trim().split("\n").at(-1)).data.words, 2, `seed ${random.seed}: ${stderr}`);
  assert.doesNotMatch(
    stderr,
    /TypeError|Cannot read prop|is not a function|is not iterable|\n +at /,
    `seed ${random.seed}`,
  );
  assert.ok(!(stdout + stderr).includes("\x1b"), `seed ${random.seed}`);
});

Deno.test("history lists the changes, and undo takes one back without a prompt", async () => {
  await using s = scratch({ "a.txt": "old" });
  const stdin = "write_file a.txt content=new\ny\nwrite_file b.txt content=b\ny\nundo 1 --dry-run\nundo\nhistory 2\n";
  const { code, stdout, stderr } = await s.cli([], { stdin });
  assert.equal(code, 0, stderr);
  assert.deepEqual([s.read("a.txt"), s.exists("b.txt")], ["new", false]);
  assert.match(stdout, /\+old[^]*\n3 .*repl +undo_change.*\n2 .*write_file +\(undone\).*b\.txt\n$/);
  assert.equal(stderr.match(/has been undone/g).length, 1, "the undo says so, and its dry run does not");

  const more = await s.cli([], { stdin: "undo 99\nhistory all\nundo 1\n" });
  assert.notEqual(more.code, 0);
  assert.match(more.stderr, /99[^]*whole number/);
  assert.equal(s.read("a.txt"), "old");
});

Deno.test("the first value needs no key, and what was a pair still is one", async () => {
  await using s = scratch({});
  const properties = { count: { type: "number" }, text: { type: "string" } };
  s.tool("echo", toolSource({ inputSchema: { type: "object", properties, required: ["text"] } }, "(args) => args"));
  s.tool("optional", toolSource({ inputSchema: { type: "object", properties } }, "(args) => args"));
  const cases = [
    ["echo one count=2", { text: "one", count: 2 }],
    ["echo $.text", { text: "one" }],
    ["echo $", { text: "one" }],
    ["optional 7", { count: 7 }],
    ['echo "CI=1 make"', { text: "CI=1 make" }],
    ["echo https://a.test/?b=c", { text: "https://a.test/?b=c" }],
    ["echo [[Note]]", { text: "[[Note]]" }],
    ['echo "text=a b"', { text: "a b" }],
    ['echo "other=a b" text=c', { other: "a b", text: "c" }],
    ["echo txet=a", /"text"/],
    ["echo a b", /"b" is not of the form key=value/],
    ["echo a text=b", /given 2 times/],
  ];
  const { stdout } = await s.cli([], { stdin: cases.map(([line]) => `${line} --json\n`).join("") });
  const results = stdout.trim().split("\n").map((line) => JSON.parse(line));
  cases.forEach(([line, expected], at) => {
    if (expected instanceof RegExp) assert.match(results[at].error, expected, line);
    else assert.deepEqual(results[at].data, expected, line);
  });
  assert.match((await s.cli([], { stdin: "echo git log --oneline\n" })).stderr, /"--oneline".*whole value in quotes/);
});
