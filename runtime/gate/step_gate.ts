import type { Call } from "../calls/call.ts";
import { innerCaller, type RunningCall, type Waiting } from "../calls/services.ts";
import type { JsonObject } from "../core/json.ts";
import { type CallResult, failureOf, ToolError } from "../core/result.ts";
import { hostOfUrl } from "../policy/urls.ts";
import { AuditRecorder } from "./audit_recorder.ts";
import { authorize } from "./authorize.ts";
import { reserveSlot } from "./rate_limit.ts";
import { enforcePolicy, verdictOn } from "./resolve_call.ts";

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
export async function judgeAgain({ call, parts }: RunningCall, waiting: Waiting, step: Step): Promise<CallResult> {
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

  const recorder = new AuditRecorder(parts.audit, { ...again, name, through: [...call.through, name] });
  recorder.found(call.tool, again.given);
  recorder.admitted(again);
  recorder.note({ workspace: call.context.workspace.path });
  const steps = async () => {
    const verdict = enforcePolicy(again, undefined, recorder);
    const reason = step.cause ? `${step.cause}; ${verdict.reason}` : verdict.reason;
    recorder.note({ reason });
    if (step.refusal) throw new ToolError(step.refusal, "NOT_PERMITTED");
    if (leavesHost && approvedHost.isConfined) {
      throw new ToolError(`${name} may not connect to ${destination} in this call.`, "NOT_PERMITTED");
    }
    await using slot = step.isNew ? await reserveSlot(again, parts.home) : undefined;
    if (needsLeave) await authorize(parts, { call: again, verdict: { ...verdict, reason }, recorder });
    else recorder.note({ approvedBy: "the outer call's approval" });
    await slot?.spend();
    recorder.begin();
    return PASSED;
  };
  return recorder.end(await steps().catch(failureOf), parts.warn);
}
