import { failureOf, ToolError } from "../../../core/result.ts";
import { callArguments } from "../../terminal/call_arguments.ts";
import { callOnce, runInTerminal, showResult } from "../../terminal/call_tool.ts";
import { print } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand, UsageError } from "../command.ts";

export const callCommand = defineCommand({
  summary: "Call one tool.",
  usage: "TOOL [JSON | key=value ... | @file.json]",
  details: `Examples:
  toolcrib call read_file path=notes.md limit=20
  toolcrib call read_file '{"path": "notes.md"}' --json
  toolcrib call write_file @arguments.json --dry-run
  echo y | toolcrib call write_file path=a.txt content=hello

Values take their types from the tool's schema. Write arrays and objects as JSON,
or repeat a key to make an array. @- reads the JSON from stdin.

Exit status: 0 done, 1 failed, 2 bad usage or input, 3 refused, 130 interrupted.`,
  operands: { least: 1, most: Infinity },
  completes: ([tool, ...given]) => tool === undefined ? "tools" : { tool, given },
  options: {
    json: { help: "Print the result object, whether the call succeeds or fails" },
    "dry-run": { help: "Say what the call would do, and do nothing" },
  },

  async run({ operands: [name, ...words], options, openHost }) {
    const style = { json: options.json, dryRun: options["dry-run"] };
    await using host = await openHost();
    const tool = await host.outline(name);
    const args = tool ? await callArguments(words, tool.inputSchema) : {};
    return await callOnce(host, name, args, style);
  },

  onError(error, args) {
    const cause = error instanceof UsageError ? new ToolError(error.message, "INVALID_INPUT") : error;
    if (args.includes("--json")) showResult(failureOf(cause), { json: true });
  },
});

export const runCommand = defineCommand({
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
