import { userPath } from "../../terminal/user_path.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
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
