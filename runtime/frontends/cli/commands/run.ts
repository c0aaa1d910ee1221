import { failureOf } from "../../../core/result.ts";
import { print } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render_data.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand } from "../command.ts";
import { runInTerminal } from "../run_in_terminal.ts";

export default defineCommand({
  summary: "Run a TypeScript script whose only reach is await tools.NAME(args).",
  usage: "SCRIPT [ARGUMENT ...]",
  details: 'The script gets the arguments as "args". Put "--" before any that start with "-".',
  operands: { least: 1, most: Infinity },
  options: { json: { help: "Print the result object, with the script's default export as its data" } },
  async run({ operands: [file, ...args], options, openHost }) {
    await using host = await openHost();
    return await runInTerminal(host, { kind: "script", name: userPath(file), args }, options);
  },
  onError(error, args) {
    if (args.includes("--json")) print(renderJson(failureOf(error)));
  },
});
