import { remark } from "../../terminal/output.ts";
import { type Command, defineCommand } from "../command.ts";

const SUMMARIES = {
  enable: "List a disabled tool again.",
  disable: "Unlist a tool, and refuse its calls.",
  remove: "Delete one of your own tool files, keeping a copy.",
};

export function manageCommand(verb: keyof typeof SUMMARIES): { default: Command } {
  const command = defineCommand({
    summary: SUMMARIES[verb],
    usage: "TOOL",
    operands: { least: 1, most: 1 },
    options: {},
    async run({ operands: [name], openHost }) {
      await using host = await openHost();
      remark(await host.manage(verb, name));
    },
  });
  return { default: command };
}
