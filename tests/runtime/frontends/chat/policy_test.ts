import assert from "node:assert/strict";
import { join } from "node:path";
import { scratch } from "../../../support/scratch.ts";
import { mockModel } from "./mock_model.ts";

const write = (path) => ["write_file", { path, content: "x" }];
const written = ([name, parameters]) => ({ text: `\`\`\`json\n${JSON.stringify({ name, parameters })}\n\`\`\`` });
const delegate = (agent) => ["delegate", { agent, task: "Do it" }];
const offered = (body) => body.tools?.map((tool) => tool.function.name);
const results = (body) => body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

function withPlugin(files = {}) {
  const s = scratch({ "a.txt": "alpha" });
  const all = {
    "plugin.json": '{"name": "crew", "version": "0.1.0"}',
    "agents/reader.yaml": "{ name: reader, description: Reads., prompt: You read., tools: [read_file], model: small }",
    "agents/writer.yaml": "{ name: writer, description: Writes., prompt: You write., tools: [write_file] }",
    "skills/scribe.yaml":
      "{ name: scribe, description: Writes., instructions: Write in ink., toolNames: [write_file] }",
    ...files,
  };
  for (const [path, text] of Object.entries(all)) s.write(join(s.home, "plugins", "crew", path), text);
  return s;
}

Deno.test("a worker has 3 rounds, its own model and tools, and cannot delegate", async () => {
  await using s = withPlugin();
  await using model = mockModel("openai", [
    { calls: [delegate("reader")] },
    { calls: [write("x.txt")] },
    { calls: [delegate("writer")] },
    { calls: [["read_file", { path: "a.txt" }]] },
    { text: "Report" },
    { text: "Done" },
  ]);
  const { stdout, stderr } = await s.cli(["chat", "Go", ...model.flags, "--policy", "yolo"]);
  assert.deepEqual([stdout, s.exists("x.txt")], ["Done\n", false], stderr);
  const [main, worker, , , last, back] = model.bodies;
  assert.ok(offered(main).includes("delegate"));
  assert.deepEqual([worker.model, offered(worker), offered(last)], ["small", ["read_file"], undefined]);
  assert.match(worker.messages[0].content, /^You read\./);
  assert.match(results(last).join("|"), /^DENIED.*\|UNKNOWN_TOOL.*\|.*alpha/s);
  assert.deepEqual(results(back), ["Report"]);
});

Deno.test("neither an agent, a skill nor a recovered call gets a tool that the policy denies", async () => {
  await using s = withPlugin();
  await using model = mockModel("ollama", [{ calls: [write("x.txt")] }, written(write("x.txt"))]);
  const flags = [...model.flags, "--policy", "read_only", "--agent", "writer", "--skill", "scribe"];
  const { code, stderr } = await s.cli(["chat", "Go", ...flags], { stdin: "y\ny\n" });
  assert.deepEqual([code, s.exists("x.txt"), offered(model.bodies[0])], [0, false, undefined], stderr);
  assert.match(model.bodies[0].messages[0].content, /You write\..*Write in ink\./s);
  assert.match(results(model.bodies[1])[0], /^DENIED/);
});

Deno.test("a recovered call asks unless it is READ, and so do those of a worker that it starts", async () => {
  await using s = withPlugin();
  await using model = mockModel("ollama", [
    written(["read_file", { path: "a.txt", limit: "5" }]),
    written(write("yes.txt")),
    written(write("no.txt")),
    { calls: [write("native.txt")] },
    written(delegate("writer")),
    { calls: [write("worker.txt")] },
    { text: "Done" },
  ]);
  const { stderr } = await s.cli(["chat", "Go", ...model.flags, "--policy", "yolo"], { stdin: "y\nn\nn\n" });
  assert.match(results(model.bodies[1])[0], /alpha/);
  assert.deepEqual(["yes", "no", "native", "worker"].filter((name) => s.exists(`${name}.txt`)), ["yes", "native"]);
  assert.equal(stderr.match(/Allow\?/g).length, 3, stderr);
});

Deno.test("a plugin's veto stops a turn before the model hears of it", async () => {
  await using s = withPlugin({
    "plugin.json": '{"name": "crew", "version": "0.1.0", "hooks": ["beforeRun"]}',
    "hooks.ts": "export const beforeRun = ({ kind, input }) => ({ veto: `no ${kind} about ${input}` });",
  });
  await using model = mockModel("ollama", [{ text: "Hello" }]);
  const { code, stderr } = await s.cli(["chat", "cats", ...model.flags]);
  assert.deepEqual([code, model.bodies], [3, []], stderr);
  assert.match(stderr, /no chat about cats/);
});

Deno.test("a skill's arguments are filled from --arg, and a wrong or missing one is refused", async () => {
  await using s = withPlugin({
    "skills/fix.yaml": `arguments: [{ name: path, required: true }, { name: tone }]
content: [{ type: text, text: "About {{path}}" }]
instructions: Fix {{path}} [{{tone}}] {{other}}`,
  });
  await using model = mockModel("ollama", [{ text: "Done" }]);
  const chat = (...more) => s.cli(["chat", "Go", ...model.flags, "--skill", "fix", ...more]);
  const [, missing, misspelt] = await Promise.all([chat("--arg", "path=$&={{tone}}"), chat(), chat("--arg", "pth=a")]);
  assert.equal(model.bodies.length, 1);
  assert.ok(model.bodies[0].messages[0].content.endsWith("About $&={{tone}}\n\nFix $&={{tone}} [] {{other}}"));
  assert.deepEqual([missing.code, misspelt.code], [2, 2]);
  assert.match(missing.stderr + misspelt.stderr, /--arg path=VALUE.*Did you mean "path"/s);
});
