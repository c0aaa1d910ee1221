import { defineCommand } from "../command.ts";

export const replCommand = defineCommand({
  summary: "Call tools from a prompt, or from piped lines. This is the default command.",
  details: `At the prompt, type TOOL key=value ... to call a tool, or "help" for the rest.`,
  options: {},
  async run({ hostOptions }) {
    const { runRepl } = await import("../../repl/repl.ts");
    return await runRepl(hostOptions);
  },
});

export const chatCommand = defineCommand({
  summary: "Talk to a model that can call the tools.",
  usage: "[PROMPT]",
  details: `Examples:
  toolcrib chat --model qwen3
  toolcrib chat --model qwen3 "Which notes mention the budget?"
  toolcrib chat --api openai --url http://127.0.0.1:8080/v1 --model local

Without a prompt, each line of input is a turn, until "/exit" or the end of input.
"/clear" forgets the conversation. An API key is read from TOOLCRIB_API_KEY.

Exit status: 0 done, 1 failed, 2 bad usage, 3 vetoed, 130 interrupted.`,
  operands: { least: 0, most: Infinity },
  options: {
    model: { value: "NAME", help: "The model (default: the agent's, or TOOLCRIB_MODEL)" },
    api: { value: "API", choices: ["ollama", "openai"], help: "ollama (default), or openai for any compatible server" },
    url: { value: "URL", help: "The server's base URL (default for ollama: http://127.0.0.1:11434)" },
    context: { value: "TOKENS", help: "Ollama's context window (default: as large as the conversation needs)" },
    agent: { value: "NAME", help: "Talk to a plugin's agent, with its prompt and only its tools" },
    arg: { value: "NAME=VALUE", multiple: true, help: "An argument of a skill given with --skill (repeatable)" },
  },
  async run({ operands, options, openHost }) {
    const [{ endpointOf }, { runChat }] = await Promise.all([
      import("../../chat/endpoint.ts"),
      import("../../chat/run_chat.ts"),
    ]);
    const endpoint = endpointOf(options, Deno.env.get("TOOLCRIB_API_KEY"));
    await using host = await openHost();
    return await runChat(host, endpoint, { ...options, prompt: operands.length > 0 ? operands.join(" ") : undefined });
  },
});
