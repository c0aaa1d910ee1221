import { READER_KINDS, readerName } from "../../catalog/mounted/names.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import type { Verdict } from "../../policy/decide.ts";
import { findings, placeholders } from "../../policy/findings.ts";
import type { Permission, PolicyTest, Rule, Server } from "../../policy/policy.ts";
import type { Host } from "../host.ts";

export interface Explanation extends Verdict {
  tool: string;
  classes: readonly string[];
  /** As they were judged. Nothing if only the tool was asked about. */
  args?: JsonObject;
  /** The required arguments that were left out, and given stand-ins. */
  assumed: string[];
}

export interface TestOutcome extends PolicyTest {
  passed: boolean;
  /** Nothing if the call could not be judged. */
  got?: Permission;
  reason: string;
}

export interface PolicyReport {
  ok: boolean;
  policy: string;
  tests: TestOutcome[];
  findings: string[];
  /** The servers that were not started, since the policy's folder is not trusted. */
  notStarted: string[];
  /** The tests and rules that could not be checked without those servers' tools. */
  skipped: string[];
}

/** What the policy says to a call, which need give only the arguments that matter. Throws as `Host.explain` does. */
export async function explainCall(host: Host, name: string, given: unknown, feature?: string): Promise<Explanation> {
  const outline = await host.outline(name);
  const assumed = outline && isObject(given) ? placeholders(outline.inputSchema, given) : {};
  const sent = isObject(given) ? { ...assumed, ...given } : given;
  const { subject, verdict, args } = await host.explain(name, sent, feature);
  return { tool: subject.name, classes: subject.classes, args, assumed: Object.keys(assumed), ...verdict };
}

/** Runs the policy's tests, and looks for what it says to no effect. It changes nothing. */
export async function checkPolicy(host: Host): Promise<PolicyReport> {
  const { policy, tools, notStarted } = await host.inventory();
  const known = new Set(tools.map(({ subject }) => subject.name.toLowerCase()));
  const isUnseen = ({ tool }: { tool: string }) =>
    !known.has(tool.toLowerCase()) && notStarted.some((server) => mayName(tool, server));
  const skippedRules = policy.rules.filter((rule) => !rule.pinned && notStarted.some((one) => maySelect(rule, one)));
  const tests: TestOutcome[] = [];
  for (const test of policy.tests) if (!isUnseen(test)) tests.push(await outcomeOf(host, test));
  const found = findings({
    ...policy,
    mentions: policy.mentions.filter((mention) => !isUnseen(mention)),
    rules: policy.rules.filter((rule) => !skippedRules.includes(rule)),
  }, tools);
  return {
    ok: found.length === 0 && tests.every(({ passed }) => passed),
    policy: policy.label,
    tests,
    findings: found,
    notStarted: notStarted.map(({ name }) => name),
    skipped: [...policy.tests.filter(isUnseen), ...skippedRules].map(({ name }) => name),
  };
}

/** Whether a tool's name, or a glob, could stand for one of the server's tools. */
function mayName(glob: string, server: Server): boolean {
  const prefix = `${server.name.toLowerCase()}_`;
  if (READER_KINDS.some((kind) => readerName(server.name, kind).toLowerCase() === glob.toLowerCase())) return true;
  const [fixed] = glob.toLowerCase().split(/[*?[{]/, 1);
  return fixed.startsWith(prefix) || (fixed.length < glob.length && prefix.startsWith(fixed));
}

function maySelect({ tools, classes, changes }: Rule, server: Server): boolean {
  if (tools) return tools.some((glob) => mayName(glob, server));
  const offered = ["EXTERNAL", server.classification, ...server.classified.map(([, name]) => name)];
  return !changes && (classes?.some((name) => offered.includes(name)) ?? true);
}

async function outcomeOf(host: Host, test: PolicyTest): Promise<TestOutcome> {
  try {
    const { permission, reason } = await explainCall(host, test.tool, test.args, test.feature);
    return { ...test, passed: permission === test.expect, got: permission, reason };
  } catch (error) {
    // A protected path is refused before any rule is asked, which is a DENY to whoever wrote the test.
    const refused = error instanceof ToolError && (error.code === "NOT_PERMITTED" || error.code === "DENIED");
    const got = refused ? "DENY" : undefined;
    return { ...test, passed: got === test.expect, got, reason: messageOf(error) };
  }
}
