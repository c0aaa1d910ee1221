import { showTool } from "../../terminal/show_tools.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "Show a tool's arguments, its permission and why, and its exact sandbox flags.",
  usage: "TOOL",
  operands: { least: 1, most: 1 },
  completes: (given) => given.length === 0 ? "tools" : [],
  options: { json: { help: "Print a JSON object, with the full schemas" } },
  async run({ operands: [tool], options, openHost }) {
    await using host = await openHost();
    await showTool(host, tool, options);
  },
});
