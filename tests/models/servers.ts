// The published schemas and `chat`, against real model servers. The model itself is a dummy. main.ts runs these.
import assert from "node:assert/strict";
import { join } from "node:path";
import { assertLoopbackOnly } from "../support/loopback_only.ts";
import { running } from "../support/running.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";
import { tinyModel } from "./tiny_model.ts";

assertLoopbackOnly();

const AWKWARD_TOOL = String.raw`import { defineTool, z } from "toolcrib";
export default defineTool({
  description: "Takes what people write with zod.",
  classification: "READ",
  inputSchema: z.object({
    long: z.string().min(1500).max(5000), many: z.array(z.string().max(2000)).max(2500), email: z.email(),
    id: z.uuid(), url: z.url(), when: z.iso.datetime(), day: z.iso.date(), address: z.ipv4(), data: z.base64(),
    digits: z.string().regex(/^\d+$/), loose: z.string().regex(/a/), start: z.string().startsWith("a.b"),
    pair: z.tuple([z.string(), z.int()]), map: z.record(z.string(), z.unknown()), big: z.bigint(), any: z.unknown(),
    either: z.union([z.string(), z.number()]).nullable(),
  }),
  execute: () => "",
});`;

/** A template with tools, from which llama.cpp derives a grammar for calls. */
const JINJA = `{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{%- for message in messages %}<|{{ message.role }}|>{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}`;

const LLAMA = "http://127.0.0.1:8080";
const NOT_COMPILED = /failed to parse grammar|conversion was incomplete/;

async function llamaServer(s, contextTokens) {
  const files = ["--model", s.write("../tiny.gguf", tinyModel()), "--chat-template-file", s.write("../t.jinja", JINJA)];
  const options = ["--ctx-size", String(contextTokens), "--parallel", "1", "--jinja"];
  const server = running("llama-server", [...files, ...options], {
    clearEnv: true,
    env: { PATH: Deno.env.get("PATH") },
  });
  await server.sees("all slots are idle");
  return server;
}

Deno.test("llama.cpp compiles every published schema, and a tool list as a whole", async () => {
  await using s = scratch();
  s.tool("awkward", AWKWARD_TOOL);
  await using server = await llamaServer(s, 40_000);
  /** The server answers 200 without a grammar that it could not parse, so only its log tells. */
  const problemOf = async (path, request) => {
    const logged = server.output().length;
    const response = await fetch(LLAMA + path, { method: "POST", body: JSON.stringify({ n_predict: 1, ...request }) });
    if (!response.ok) return await response.text();
    await response.body.cancel();
    await server.sees("all slots are idle");
    return server.output().slice(logged).match(NOT_COMPILED)?.[0];
  };
  const compiled = (schema) => problemOf("/completion", { prompt: "a", json_schema: schema });
  const listed = async (format, ...more) =>
    JSON.parse((await s.cli(["list", "--format", format, "--policy", "yolo", ...more])).stdout);

  const all = ["--vault", s.workspace, "--workspace", `other=${s.tools}`, "--tools", join(CHECKOUT, "examples/tools")];
  const tools = await listed("mcp", ...all);
  assert.ok(tools.length > 35 && tools.some(({ name }) => name === "awkward"));
  for (const { name, inputSchema } of tools) assert.equal(await compiled(inputSchema), undefined, name);
  const unpublished = { type: "object", properties: { text: { type: "string", maxLength: 2000 } } };
  assert.match(await compiled(unpublished), NOT_COMPILED);

  const together = (tools) => problemOf("/v1/chat/completions", { messages: [{ role: "user", content: "a" }], tools });
  assert.match(await together([{ type: "function", function: { name: "a", parameters: unpublished } }]), /grammar/);
  assert.equal(await together(await listed("openai")), undefined);
});

Deno.test("chat says when llama.cpp's context is too small, and works when it is not", async () => {
  await using s = scratch();
  const chat = () => s.cli(["chat", "Hello", "--api", "openai", "--url", `${LLAMA}/v1`, "--model", "tiny"]);
  for (
    const [tokens, status, message] of [[4096, 1, /does not fit in the model's context/], [32_768, 0, /no answer/]]
  ) {
    await using _server = await llamaServer(s, tokens);
    const { code, stderr } = await chat();
    assert.deepEqual([code, message.test(stderr)], [status, true], stderr);
  }
});

Deno.test("Ollama reads the whole prompt, in a window that chat has made large enough", async () => {
  await using s = scratch({ "tiny.gguf": tinyModel() });
  s.write("Modelfile", 'FROM ./tiny.gguf\nTEMPLATE "{{ .Tools }}{{ range .Messages }}{{ .Content }}{{ end }}"');
  const options = { clearEnv: true, env: { HOME: s.root, PATH: Deno.env.get("PATH"), OLLAMA_NO_CLOUD: "1" } };
  await using server = running("ollama", ["serve"], options);
  await server.sees("Listening on");
  assert.equal((await run("ollama", ["create", "tiny"], { ...options, cwd: s.workspace })).code, 0);

  const small = await s.cli(["chat", "Hello", "--model", "tiny", "--context", "4096"]);
  assert.deepEqual([small.code, /does not fit.*--context/.test(small.stderr)], [1, true], small.stderr);
  // With a token for each byte, this takes more room than chat expects.
  const { code, stderr } = await s.cli(["chat", "a".repeat(8000), "--model", "tiny"]);
  assert.deepEqual([code, stderr], [0, "toolcrib: The model gave no answer.\n"]);
  const { models } = await (await fetch("http://127.0.0.1:11434/api/ps")).json();
  assert.equal(models[0].context_length, 32_768);
  assert.doesNotMatch(server.output(), /truncating/);
  server.kill("SIGTERM");
  await server.finished;
});
