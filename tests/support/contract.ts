// One suite, which every front end passes.
import assert from "node:assert/strict";
import { accept, codeOf, connectMcp, GENERATIONS, httpMcp } from "./mcp_client.ts";
import { piped } from "./running.ts";
import { runtimeIn, toolSource } from "./runtime.ts";
import { run, scratch } from "./scratch.ts";

/** Each opens a front end that stays running, where it can, and gives `call(name, args, answer)`. */
export const FRONT_ENDS = {
  async library(s, policy) {
    let answer;
    const crib = await runtimeIn(s, { policy, answer: () => answer });
    return { ...crib, call: (name, args, given) => (answer = given, crib.call(name, args)) };
  },
  "the command line": (s, policy) => ({
    call: (name, args, answer) => s.call(name, args, ["--policy", policy], { stdin: `${answer}\n` }),
    [Symbol.asyncDispose]() {},
  }),
  "the REPL"(s, policy) {
    const repl = piped(s, "--policy", policy);
    async function enter(name, args, answer) {
      await repl.send(`${name} ${JSON.stringify(args)} --json\n${answer ? `${answer}\n` : ""}`);
      await repl.sees('{"success"');
      await repl.sees("}\n");
      return JSON.parse(repl.output().match(/\{"success".*/g).at(-1));
    }
    // A REPL takes one line at a time.
    let latest = Promise.resolve();
    return { ...repl, call: (...call) => latest = latest.then(() => enter(...call)) };
  },
  ...Object.fromEntries(GENERATIONS.flatMap((generation) => [
    [`MCP ${generation}`, (s, policy) => mcpFrontEnd(s, { generation, args: ["--policy", policy] })],
    [`MCP ${generation} over HTTP`, async (s, policy) => {
      await using opened = new AsyncDisposableStack();
      const { url } = opened.use(await httpMcp(s, { args: ["--policy", policy] }));
      const { call } = opened.use(await mcpFrontEnd(s, { generation, url }));
      const kept = opened.move();
      return { call, [Symbol.asyncDispose]: () => kept.disposeAsync() };
    }],
  ])),
  async "compact MCP"(s, policy) {
    const front = await mcpFrontEnd(s, { args: ["--policy", policy, "--compact"] });
    return { ...front, call: (name, args, answer) => front.call("call_tool", { name, arguments: args }, answer) };
  },
};

async function mcpFrontEnd(s, options) {
  let decision;
  const mcp = await connectMcp(s, { ...options, onForm: () => accept({ decision }) });
  return {
    ...mcp,
    async call(name, args, answer) {
      decision = answer;
      const result = await mcp.call(name, args);
      return result.isError
        ? { success: false, code: codeOf(result) }
        : { success: true, data: result.structuredContent };
    },
  };
}

const POLICY = `
tools: { get_time: DENY, edit_file: APPROVE }
limits: { callsPerMinute: { word_count: 3 } }
`;

/** Copies new/b.txt to c.txt, and prints it. */
const COPY = { command: "cp new/b.txt c.txt && cat c.txt", prints: "é\n" };

/** `copy` is for a shell with other programs or line ends. The other options are those of `scratch`. */
export async function keepsContract(t, open, { copy = COPY, ...options } = {}) {
  await using s = scratch({ "a.txt": "one two three", ".env": "KEY=1" }, options);
  await using front = await open(s, s.write("../policy.yaml", POLICY));

  await t.step("a read needs no approval, and runs as often as the rate limit allows", async () => {
    const count = () => front.call("word_count", { path: "a.txt" });
    for (let call = 1; call <= 3; call++) assert.deepEqual(await count(), { success: true, data: { words: 3 } });
    assert.equal((await count()).code, "LIMIT");
  });
  await t.step("a write happens only on a yes", async () => {
    const args = { path: "new/b.txt", content: "é\n" };
    assert.equal((await front.call("write_file", args, "no")).code, "DECLINED");
    assert.equal(s.exists("new"), false);
    assert.equal((await front.call("write_file", args, "yes")).success, true);
    assert.equal(s.read("new/b.txt"), "é\n");
  });
  await t.step("parallel writes take turns, and undo takes back the last", async () => {
    const edit = (word) => front.call("edit_file", { path: "a.txt", edits: [{ old: word, new: word.toUpperCase() }] });
    for (const result of await Promise.all(["one", "two", "three"].map(edit))) assert.ok(result.success, result.code);
    assert.equal(s.read("a.txt"), "ONE TWO THREE");
    assert.equal((await front.call("undo_change", {}, "yes")).success, true);
    assert.match(s.read("a.txt"), /^(one TWO THREE|ONE two THREE|ONE TWO three)$/);
  });
  await t.step("a shell command runs in the workspace", async () => {
    const { data, code } = await front.call("run_shell", { command: copy.command }, "yes");
    assert.equal(data?.stdout, copy.prints, code ?? data.stderr);
    assert.equal(s.read("c.txt"), "é\n");
  });
  await t.step("each kind of refusal has its code", async () => {
    const refusals = [
      ["UNKNOWN_TOOL", "no_such_tool", {}],
      ["INVALID_INPUT", "read_file", { path: 5 }],
      ["DENIED", "get_time", {}],
      ["NOT_PERMITTED", "read_file", { path: "../policy.yaml" }],
      ["NOT_PERMITTED", "read_file", { path: ".env" }],
      ["NOT_FOUND", "read_file", { path: "absent.txt" }],
    ];
    for (const [code, name, args] of refusals) assert.equal((await front.call(name, args)).code, code);
  });
  await t.step("a tool file that is added, edited and removed takes effect with no restart", async () => {
    for (const version of [1, 2]) {
      s.tool("fresh", toolSource({}, `() => ({ version: ${version} })`));
      assert.deepEqual((await front.call("fresh", {})).data, { version });
    }
    Deno.removeSync(`${s.tools}/fresh.ts`);
    assert.equal((await front.call("fresh", {})).code, "UNKNOWN_TOOL");
  });
  await t.step("a zod tool that is dropped in runs, and as READ cannot write", async () => {
    s.tool(
      "shout",
      `import { defineTool } from "toolcrib"; import { z } from "zod";
        export default defineTool({
          description: "Shout.",
          classification: "READ",
          inputSchema: z.strictObject({ text: z.string(), to: z.string().optional() }),
          execute: async ({ text, to }: { text: string; to?: string }) => (to && await Deno.writeTextFile(to, text), { text: text.toUpperCase() }),
        });`,
    );
    assert.deepEqual((await front.call("shout", { text: "a" })).data, { text: "A" });
    assert.deepEqual([(await front.call("shout", { text: "a", to: "c" })).code, s.exists("c")], [
      "NOT_PERMITTED",
      false,
    ]);
  });
}

/** The part of the contract that needs git. */
export async function commitsWithGit(open, options = {}) {
  await using s = scratch({ "a.txt": "one two three", ".env": "KEY=1" }, options);
  await git(s, "init", "--quiet");
  await using front = await open(s, s.write("../policy.yaml", POLICY));
  const command = "git add a.txt && git -c user.name=Test -c user.email=test@example.com commit -qm First";
  const { data, code } = await front.call("run_shell", { command }, "yes");
  assert.equal(data?.status, 0, code ?? data.stderr);
  assert.equal(await git(s, "log", "--format=%s", "--name-only"), "First\n\na.txt\n");
}

async function git(s, ...args) {
  const { code, stdout, stderr } = await run("git", args, { cwd: s.workspace });
  assert.equal(code, 0, stderr);
  return stdout;
}
