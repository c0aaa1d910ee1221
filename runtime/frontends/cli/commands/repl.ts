import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "Call tools from a prompt, or from piped lines. This is the default command.",
  details: `At the prompt, type TOOL key=value ... to call a tool, or "help" for the rest.`,
  options: {},
  async run({ hostOptions }) {
    const { runRepl } = await import("../../repl/repl.ts");
    return await runRepl(hostOptions);
  },
});
