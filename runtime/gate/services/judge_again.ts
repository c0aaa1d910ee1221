import { hostOfUrl } from "../../policy/urls.ts";
import type { JsonObject } from "../../shared/json.ts";
import { type CallResult, failureOf, ToolError } from "../../shared/result.ts";
import { judge, verdictOn } from "../admit.ts";
import { authorize } from "../approvals/authorize.ts";
import type { Call } from "../call.ts";
import { reserveSlot } from "../rate_limit.ts";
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
  const destination = Object.values(step.changed).map(hostOfUrl).find(Boolean);
  const again: Call = {
    ...call,
    destination,
    args: { ...call.args, ...step.changed },
    given: { ...call.given, ...step.changed },
    paths: step.paths ?? call.paths,
    caller: innerCaller(call.caller, waiting),
    // These arguments are the host's making, and not for the tool's schema to check.
    tool: { ...call.tool, manifest: { ...call.tool.manifest, refined: false } },
  };
  const [before, now] = [verdictOn(call), verdictOn(again)];
  const { approvedHost } = call;
  const leavesHost = approvedHost && destination !== undefined && destination !== approvedHost.host;
  const needsLeave = step.isNew || leavesHost || now.asking.some((rule) => !before.asking.includes(rule));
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
    if (leavesHost && approvedHost.isConfined) {
      throw new ToolError(`${name} may not connect to ${destination} in this call.`, "NOT_PERMITTED");
    }
    await using slot = step.isNew ? await reserveSlot(again, parts.home) : undefined;
    if (needsLeave) await authorize(parts, { call: again, verdict: { ...verdict, reason }, trail });
    else trail.note({ approvedBy: "the outer call's approval" });
    await slot?.spend();
    trail.begin();
    return PASSED;
  };
  return trail.end(await steps().catch(failureOf), parts.warn);
}
