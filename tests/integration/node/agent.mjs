// An AI SDK agent whose model writes two files and reads one. It prints what happened, and never closes its runtime.
import { stepCountIs, ToolLoopAgent } from "ai-6";
import { MockLanguageModelV3 } from "ai-6/test";
import { createRuntime } from "toolcrib";

const CALLS = [
  ["write_file", { path: "yes.txt", content: "one two" }],
  ["write_file", { path: "no.txt", content: "three" }],
  ["word_count", { path: "yes.txt" }],
  ["picture", { any: "name" }],
];

let step = 0;
const model = new MockLanguageModelV3({
  doGenerate() {
    const [toolName, args] = CALLS[step++] ?? [];
    const part = toolName
      ? { type: "tool-call", toolCallId: `call-${step}`, toolName, input: JSON.stringify(args) }
      : { type: "text", text: "Done." };
    const finishReason = { unified: toolName ? "tool-calls" : "stop" };
    return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  },
});

const asked = [];
const crib = await createRuntime({
  tools: "../tools",
  policy: "cautious",
  confirm: ({ args }) => (asked.push(args.path), args.path === "yes.txt"),
});
const agent = new ToolLoopAgent({ model, tools: crib.aiTools(), stopWhen: stepCountIs(9) });
const { text } = await agent.generate({ prompt: "Write and count." });

const { prompt, tools } = model.doGenerateCalls.at(-1);
const outputs = prompt.filter(({ role }) => role === "tool").map(({ content }) => content[0].output);
const schemas = Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema]));
console.log(JSON.stringify({ text, asked, outputs, schemas }));
