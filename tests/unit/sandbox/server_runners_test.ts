import assert from "node:assert/strict";
import { ToolError } from "../../../runtime/core/result.ts";
import { questionOf } from "../../../runtime/sandbox/network/name_server.ts";
import { packageRunOf } from "../../../runtime/sandbox/servers/runners.ts";
import { seeded } from "../../support/random.ts";

function split(line) {
  const [command, ...args] = line.split(" ");
  const run = packageRunOf(command, args);
  return run && [run.specs, run.options, run.program, run.args];
}

Deno.test("a runner's command line is split into what to fetch and what to run", () => {
  const lines = {
    "npx -y @a/b@1 . -y": [["@a/b@1"], [], undefined, [".", "-y"]],
    "/opt/bin/npx --registry http://r -p a --package=b tool x": [["a", "b"], ["--registry=http://r"], "tool", ["x"]],
    "npm exec --yes a -- --flag": [["a"], [], undefined, ["--flag"]],
    "uvx a@latest --from x": [["a@latest"], [], "a", ["--from", "x"]],
    "uvx --from a[cli]==1 -w b -p 3.12 tool": [["a[cli]==1"], ["--with=b", "--python=3.12"], "tool", []],
    "uv tool run git+https://host.example/a": [["git+https://host.example/a"], [], undefined, []],
    "node server.js": undefined,
    "uv run server.py": undefined,
  };
  for (const [line, parts] of Object.entries(lines)) assert.deepEqual(split(line), parts, line);
});

Deno.test("a command line that cannot be split is refused, with the cause", () => {
  assert.throws(() => split("npx -y"), /given no package/);
  assert.throws(() => split("npx -c a"), /option -c does not work/);
  assert.throws(() => split("uvx --from ./here a"), /\.\/here is a path/);
});

Deno.test("any command line is refused, or leaves the server its arguments as they are", () => {
  const random = seeded();
  const words = ["-y", "--", "-p", "--package=", "--from", "--with=a", "a", "@a/b", "", "=", "--registry", "./a", "-"];
  for (let round = 0; round < 3_000; round++) {
    const args = random.list(6, () => random.pick(words));
    const context = `seed ${random.seed}: ${JSON.stringify(args)}`;
    try {
      const run = packageRunOf(random.pick(["npx", "uvx"]), args);
      assert.ok(run.specs.length > 0 && run.options.every((option) => option.startsWith("--")), context);
      assert.deepEqual(run.args, args.slice(args.length - run.args.length), context);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
    }
  }
});

const queryFor = (...labels) => [
  ...Array(12).fill(0),
  ...labels.flatMap((label) => [label.length, ...new TextEncoder().encode(label)]),
  ...[0, 0, 1, 0, 1],
];

Deno.test("a DNS query gives a plain host name or nothing, however it is damaged", () => {
  const whole = queryFor("API", "example", "com");
  assert.deepEqual(questionOf(whole), { host: "api.example.com", wantsAddress: true, end: whole.length });
  for (const labels of [[], ["a.b", "c"], ["a:80"], ["0x7f", "1"], ["a".repeat(64)]]) {
    assert.equal(questionOf(queryFor(...labels)), undefined, labels.join());
  }
  const random = seeded();
  for (let round = 0; round < 3_000; round++) {
    const query = whole.map((byte) => random.chance(0.05) ? random.int(0, 255) : byte).slice(0, random.int(0, 60));
    const question = questionOf(query);
    assert.ok(
      !question || (/^[a-z\d_.-]+$/.test(question.host) && question.end <= query.length),
      `seed ${random.seed}`,
    );
  }
});
