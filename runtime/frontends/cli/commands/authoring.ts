import { parse } from "node:path";
import { relativeTo } from "../../../core/files/relative_path.ts";
import { printableLine } from "../../../core/printable.ts";
import { failureOf } from "../../../core/result.ts";
import { counted } from "../../../core/wording.ts";
import { declarationsOf } from "../../scaffold/declarations.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand, UsageError } from "../command.ts";

const KINDS = ["ts", "shell", "http"] as const;

export const newCommand = defineCommand({
  summary: "Start a tool and its test in the workspace's tools/.",
  usage: "NAME",
  operands: { least: 1, most: 1 },
  options: { kind: { value: "KIND", choices: KINDS, help: "ts (the default), shell or http" } },

  async run({ options, operands: [name], hostOptions }) {
    const kind = KINDS.find((one) => one === (options.kind ?? "ts"));
    if (!kind) throw new UsageError(`--kind takes ${KINDS.join(", ")}, not ${JSON.stringify(options.kind)}.`);
    const { newTool } = await import("../../scaffold/new_tool.ts");
    newTool(hostOptions, name, kind).forEach(remark);
  },
});

export const testCommand = defineCommand({
  summary: "Run your tools' tests.",
  usage: "[FILE ...]",
  details: `With no operand it runs each *_test.ts and *.test.ts in the workspace's tools/.
Tests are not sandboxed, so they must lie in a trusted workspace.

Exit status: 0 all passed, 1 a failure.`,
  operands: { least: 0, most: Infinity },
  options: { filter: { value: "TEXT", help: "Run only the tests whose names hold this" } },
  completes: () => "files",

  async run({ options, operands, hostOptions }) {
    const { runTests } = await import("../../testing/run_tests.ts");
    return await runTests(hostOptions, operands.map(userPath), options.filter);
  },
});

export const lintCommand = defineCommand({
  summary: "Look for mistakes in your tools.",
  usage: "[TOOL | FILE | DIR ...]",
  details: `With no operand it lints your own tools, and not the built-in ones.
To waive a rule for a file, write in it: // toolcrib-lint-ignore RULE: reason

Exit status: 0 no findings, 1 findings.`,
  operands: { least: 0, most: Infinity },
  options: { json: { help: "Print a JSON object" } },
  completes: () => "tools",

  async run({ options, operands, hostOptions }) {
    const { lintTools } = await import("../../../host/admin/lint.ts");
    const report = await lintTools(hostOptions, operands);
    const lines = [
      ...report.findings.map(({ file, tool, line, rule, message }) => {
        const place = `${relativeTo(Deno.cwd(), file) ?? file}${line ? `:${line}` : ""}`;
        // A file may hold several tools.
        const which = tool === undefined || tool === parse(file).name ? "" : ` (${tool})`;
        return `${place}${which}: ${rule}: ${message}`;
      }),
      `${counted(report.checked, "tool")} checked, ${counted(report.findings.length, "finding")}.`,
    ];
    print(options.json ? renderJson(report) : lines.map(printableLine).join("\n"));
    return report.ok ? EXIT.done : EXIT.failed;
  },

  onError(error, args) {
    if (args.includes("--json")) print(renderJson(failureOf(error)));
  },
});

export const typesCommand = defineCommand({
  summary: "Write TypeScript declarations of the tools, for scripts.",
  details: `Example:
  toolcrib types --output tools.d.ts

A script then starts with: /// <reference path="./tools.d.ts" />`,
  options: { output: { value: "FILE", short: "o", help: "Write to this file, not to stdout" } },

  async run({ options, openHost }) {
    await using host = await openHost();
    await host.settled();
    const text = declarationsOf(host.list());
    if (options.output === undefined) print(text);
    else Deno.writeTextFileSync(userPath(options.output), `${text}\n`);
  },
});
