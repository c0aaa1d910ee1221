import { printableLine } from "../../../core/printable.ts";
import { failureOf, ToolError } from "../../../core/result.ts";
import { counted, didYouMean } from "../../../core/wording.ts";
import type { Explanation, PolicyReport } from "../../../host/admin/policy_check.ts";
import { callArguments } from "../../terminal/call_arguments.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { indent, table } from "../../terminal/layout.ts";
import { print } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand, type Invocation, UsageError } from "../command.ts";

const OPTIONS = { json: { help: "Print a JSON object" } } as const;

type Request = Invocation<typeof OPTIONS>;

export const policyCommand = defineCommand({
  summary: "Explain what the policy says to a call, or check the policy.",
  usage: "explain TOOL [JSON | key=value ... | @file.json] | check [FILE]",
  details: `Examples:
  toolcrib policy explain write_file
  toolcrib policy explain write_file path=drafts/a.md --feature research
  toolcrib policy check
  toolcrib policy check strict.yaml --json

explain shows each layer, the rules that match and the line that decides. It changes nothing.
check runs the policy's tests, and reports rules and settings that have no effect.
Neither starts the servers of a policy file whose folder is not trusted.

Exit status of check: 0 sound, 1 a failed test or a finding, 2 an invalid policy.`,
  operands: { least: 1, most: Infinity },
  options: OPTIONS,

  completes([action, tool, ...given]) {
    if (action === undefined) return ["explain", "check"];
    if (action === "explain") return tool === undefined ? "tools" : { tool, given };
    return action === "check" && tool === undefined ? "files" : [];
  },

  run(request) {
    const [action, ...words] = request.operands;
    if (action === "explain") return explain(request, words);
    if (action === "check") return check(request, words);
    const advice = didYouMean(action, ["explain", "check"]);
    throw new UsageError(`"policy" takes explain or check, not ${JSON.stringify(action)}.${advice}`);
  },

  onError(error, args) {
    if (args.includes("--json")) print(renderJson(failureOf(error)));
  },
});

async function explain({ options, hostOptions, openHost }: Request, [name, ...words]: string[]): Promise<number> {
  if (name === undefined) throw new UsageError("Name a tool, as in: toolcrib policy explain write_file path=a.md");
  const { explainCall } = await import("../../../host/admin/policy_check.ts");
  await using host = await openHost();
  const tool = await host.outline(name);
  const args = tool && words.length > 0 ? await callArguments(words, tool.inputSchema) : undefined;
  try {
    const explanation = await explainCall(host, name, args, hostOptions.feature);
    print(options.json ? renderJson(explanation) : explanationLines(explanation).join("\n"));
  } catch (error) {
    // A path that is out of bounds is an answer (the call is denied), not a failure of this command.
    if (!(error instanceof ToolError) || error.code !== "NOT_PERMITTED") throw error;
    const answer = { tool: name, permission: "DENY", reason: error.message, code: error.code };
    print(options.json ? renderJson(answer) : printableLine(`DENY, before any rule: ${error.message}`));
  }
  return EXIT.done;
}

async function check({ options, hostOptions }: Request, [file, ...more]: string[]): Promise<number> {
  if (more.length > 0) throw new UsageError("policy check takes one file at most.");
  if (file !== undefined && hostOptions.policy !== undefined) {
    throw new UsageError("Give the policy once: as FILE, or with --policy.");
  }
  const { openHost } = await import("../../../host/host.ts");
  const { checkPolicy } = await import("../../../host/admin/policy_check.ts");
  const policy = file?.startsWith("~") ? userPath(file) : file ?? hostOptions.policy;
  await using host = await openHost({ ...hostOptions, policy });
  const report = await checkPolicy(host);
  print(options.json ? renderJson(report) : reportLines(report).join("\n"));
  return report.ok ? EXIT.done : EXIT.failed;
}

function explanationLines({ tool, classes, args, assumed, base, matched, permission, reason }: Explanation): string[] {
  const layers = base.layers.map(({ name, said }) => [name, said?.permission ?? "-", said?.reason ?? ""]);
  const rules = matched.map((rule) => [rule.permission, rule.reason]);
  return [
    `${tool} (${classes.join(", ")})`,
    ...args ? [`Arguments: ${JSON.stringify(args)}`] : [],
    ...assumed.length > 0 ? [`Not given, so stood in for: ${assumed.join(", ")}`] : [],
    "",
    "Layers; the first that speaks counts:",
    ...indent(table([...layers, ["effective", base.permission, base.reason]])),
    "",
    !args ? "Rules: not judged. Give arguments to judge them." : `Rules that match:${rules.length > 0 ? "" : " none"}`,
    ...indent(table(rules)),
    "",
    `${permission}: ${reason}`,
  ].map(printableLine);
}

function reportLines({ policy, tests, findings, notStarted, skipped }: PolicyReport): string[] {
  const failed = tests.filter(({ passed }) => !passed);
  return [
    ...failed.map(({ place, name, tool, expect, got, reason }) =>
      `${place}: ${name} expects ${expect} for ${tool}, but ${got ? `gets ${got}` : "cannot be judged"}: ${reason}`
    ),
    ...findings,
    ...notStarted.length > 0
      ? [`Servers not started, as the policy's folder is not trusted: ${notStarted.join(", ")}.`]
      : [],
    ...skipped.length > 0 ? [`Not checked without their tools: ${skipped.join(", ")}.`] : [],
    `${policy}: ${tests.length - failed.length} of ${counted(tests.length, "test")} passed, ` +
    `${counted(findings.length, "finding")}.`,
  ].map(printableLine);
}
