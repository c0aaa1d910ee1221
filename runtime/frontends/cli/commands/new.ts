import { KINDS } from "../../scaffold/starters.ts";
import { remark } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";

export default defineCommand({
  summary: "Start a tool and its test in the workspace's tools/.",
  usage: "NAME",
  operands: { least: 1, most: 1 },
  options: { kind: { value: "KIND", choices: KINDS, help: "ts (the default), shell or http" } },

  async run({ options, operands: [name], hostOptions }) {
    const kind = KINDS.find((one) => one === (options.kind ?? "ts"));
    if (!kind) throw new UsageError(`--kind takes ${KINDS.join(", ")}, not ${JSON.stringify(options.kind)}.`);
    (await import("../../scaffold/new_tool.ts")).newTool(hostOptions, name, kind).forEach(remark);
  },
});
