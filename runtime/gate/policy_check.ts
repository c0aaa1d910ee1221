import { placeholders } from "../policy/argument_schemas.ts";
import type { Verdict } from "../policy/decide.ts";
import { findings } from "../policy/findings.ts";
import type { Permission, PolicyTest } from "../policy/policy.ts";
import { isObject, type JsonObject } from "../shared/json.ts";
import { messageOf, ToolError } from "../shared/result.ts";
import type { Host } from "./host.ts";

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
  const { policy, tools } = await host.inventory();
  const tests: TestOutcome[] = [];
  for (const test of policy.tests) tests.push(await outcomeOf(host, test));
  const found = findings(policy, tools);
  return {
    ok: found.length === 0 && tests.every(({ passed }) => passed),
    policy: policy.label,
    tests,
    findings: found,
  };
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
