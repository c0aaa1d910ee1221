import { relativeTo } from "../../../core/files/relative_path.ts";
import { printableLine } from "../../../core/printable.ts";
import { failureOf } from "../../../core/result.ts";
import { counted } from "../../../core/wording.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { print } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render_data.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "Look for mistakes in your tools.",
  usage: "[TOOL | FILE | DIR ...]",
  details: `With no operand it lints your own tools, and not the built-in ones.
To waive a rule for a file, write in it: // toolcrib-lint-ignore RULE: reason

Exit status: 0 no findings, 1 findings.`,
  operands: { least: 0, most: Infinity },
  options: { json: { help: "Print a JSON object" } },
  completes: () => "tools",

  async run({ options, operands, hostOptions }) {
    const report = await (await import("../../../host/admin/lint.ts")).lintTools(hostOptions, operands);
    const lines = [
      ...report.findings.map(({ file, line, rule, message }) =>
        `${relativeTo(Deno.cwd(), file) ?? file}${line ? `:${line}` : ""}: ${rule}: ${message}`
      ),
      `${counted(report.checked, "tool")} checked, ${counted(report.findings.length, "finding")}.`,
    ];
    print(options.json ? renderJson(report) : lines.map(printableLine).join("\n"));
    return report.ok ? EXIT.done : EXIT.failed;
  },

  onError(error, args) {
    if (args.includes("--json")) print(renderJson(failureOf(error)));
  },
});
