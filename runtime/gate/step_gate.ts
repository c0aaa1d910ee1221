import type { AuditLog } from "../audit/log.ts";
import type { Call } from "../calls/call.ts";
import { innerCaller, type Waiting } from "../calls/nested_calls.ts";
import { asksMore, verdictOn } from "../calls/verdict.ts";
import type { JsonObject } from "../core/json.ts";
import { type CallResult, failureOf, ToolError } from "../core/result.ts";
import { prepareToDecide } from "../policy/decide.ts";
import { hostOfUrl } from "../policy/urls.ts";
import type { Store } from "../state/store.ts";
import { AuditRecorder } from "./audit_recorder.ts";
import type { Authorizer } from "./authorizer.ts";
import { reserveSlot } from "./rate_limit.ts";
import { enforcePolicy } from "./resolve_call.ts";

/** Something that a running call is about to do and that its arguments did not say, such as following a redirect. */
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

export const ALLOWED: CallResult = { success: true, data: null };

/** Judges a step of a running call like a call of the same tool: a DENY holds, and a rule that has not asked yet asks. */
export class StepGate {
  constructor(
    private readonly authorizer: Authorizer,
    private readonly audit: AuditLog,
    private readonly store: Store,
    private readonly warn: (line: string) => void,
  ) {}

  async handleStep(outer: Call, step: Step, waiting: Waiting): Promise<CallResult> {
    const call = callFor(outer, step, waiting);
    await prepareToDecide(call.context.policy, call.subject, call.args, call.caller.feature);
    const verdict = verdictOn(call);
    const needsApproval = step.isNew || leavesApprovedHost(call) || asksMore(verdict, verdictOn(outer));
    if (!needsApproval && !step.cause && !step.refusal && verdict.permission !== "DENY") return ALLOWED;

    const { name } = outer.subject;
    const recorder = new AuditRecorder(this.audit, { ...call, name, through: [...outer.through, name] });
    recorder.found(outer.tool, call.given);
    recorder.resolved(call);
    recorder.note({ workspace: outer.context.workspace.path });
    const outcome = await this.#decide(call, step, needsApproval, recorder).catch(failureOf);
    return recorder.end(outcome, this.warn);
  }

  async #decide(call: Call, step: Step, needsApproval: boolean, recorder: AuditRecorder): Promise<CallResult> {
    const verdict = enforcePolicy(call, undefined, recorder);
    const reason = step.cause ? `${step.cause}; ${verdict.reason}` : verdict.reason;
    recorder.note({ reason });
    if (step.refusal) throw new ToolError(step.refusal, "NOT_PERMITTED");
    if (leavesApprovedHost(call) && call.approvedHost?.isConfined) {
      throw new ToolError(`${call.subject.name} may not connect to ${call.destination} in this call.`, "NOT_PERMITTED");
    }
    await using rateSlot = step.isNew ? await reserveSlot(call, this.store) : undefined;
    if (needsApproval) await this.authorizer.authorize({ call, verdict: { ...verdict, reason }, recorder });
    else recorder.note({ approvedBy: "the outer call's approval" });
    await rateSlot?.spend();
    recorder.begin();
    return ALLOWED;
  }
}

/** The call that the step would be, had the caller asked for it. */
function callFor(outer: Call, step: Step, waiting: Waiting): Call {
  return {
    ...outer,
    destination: Object.values(step.changed).map(hostOfUrl).find(Boolean),
    args: { ...outer.args, ...step.changed },
    given: { ...outer.given, ...step.changed },
    paths: step.paths ?? outer.paths,
    caller: innerCaller(outer.caller, waiting),
    // The host made these arguments, so the tool's own checks do not apply to them.
    tool: { ...outer.tool, manifest: { ...outer.tool.manifest, refined: false } },
  };
}

function leavesApprovedHost({ approvedHost, destination }: Call): boolean {
  return approvedHost !== undefined && destination !== undefined && destination !== approvedHost.host;
}
