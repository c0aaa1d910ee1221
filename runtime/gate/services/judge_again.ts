import type { JsonObject } from "../../shared/json.ts";
import { type CallResult, failureOf, ToolError } from "../../shared/result.ts";
import { confirmUnchanged, judge, verdictOn } from "../admit.ts";
import type { Call } from "../call.ts";
import { countCall } from "../rate_limit.ts";
import { Trail } from "../trail.ts";
import { innerCaller, type Serving, type Waiting } from "./serving.ts";

/** What a running call is about to do, where that is not just what its arguments said. */
export interface Step {
  /** The arguments that differ. */
  changed: JsonObject;
  paths?: Call["paths"];
  /** The call's own approval does not reach this far. */
  isNew?: boolean;
  /** What led here, for the prompt and the log. A step that has one is always logged. */
  cause?: string;
  /** Why it cannot go ahead, whatever the policy says. */
  refusal?: string;
}

const PASSED: CallResult = { success: true, data: null };

/** Judges a step like a call of the same tool: a DENY holds, and a rule that has not asked yet asks. */
export async function judgeAgain({ call, parts }: Serving, waiting: Waiting, step: Step): Promise<CallResult> {
  const { name } = call.subject;
  const again: Call = {
    ...call,
    args: { ...call.args, ...step.changed },
    given: { ...call.given, ...step.changed },
    paths: step.paths ?? call.paths,
    caller: innerCaller(call.caller, waiting),
    // These arguments are the host's making, and not for the tool's schema to check.
    tool: { ...call.tool, manifest: { ...call.tool.manifest, refined: false } },
  };
  const [before, now] = [verdictOn(call), verdictOn(again)];
  const needsLeave = step.isNew || now.asking.some((rule) => !before.asking.includes(rule));
  if (!needsLeave && !step.cause && !step.refusal && now.permission !== "DENY") return PASSED;

  const trail = new Trail(parts.audit, { ...again, name, through: [...call.through, name] });
  trail.found(call.tool, again.given);
  trail.admitted(again);
  trail.note({ workspace: call.site.workspace.path });
  const steps = async () => {
    const verdict = judge(again, undefined, trail);
    const reason = step.cause ? `${step.cause}; ${verdict.reason}` : verdict.reason;
    trail.note({ reason });
    if (step.refusal) throw new ToolError(step.refusal, "NOT_PERMITTED");
    if (step.isNew) countCall(again, parts.home);
    const leave = needsLeave ? await parts.approvals.obtain(again, { ...verdict, reason }) : undefined;
    if (leave?.waited) await confirmUnchanged(parts, again);
    trail.note({ approvedBy: leave?.by ?? "the outer call's approval" });
    trail.begin();
    return PASSED;
  };
  return trail.end(await steps().catch(failureOf), parts.warn);
}
