// The gate's first two steps: turn a request into a call, and refuse what the policy denies.
import { prepare, receive } from "../calls/arguments.ts";
import { type Call, type CallRequest, onlyReads } from "../calls/call.ts";
import { checkSecrets } from "../calls/secrets.ts";
import { verdictOn } from "../calls/verdict.ts";
import type { PendingChanges } from "../changes/change_set.ts";
import { ToolError } from "../core/result.ts";
import { effectivePermission, prepareToDecide, type Verdict } from "../policy/decide.ts";
import type { ToolList } from "../workspace/tool_list.ts";
import type { AuditRecorder } from "./audit_recorder.ts";

/**
 * Finds the tool and validates the arguments. A denied tool is refused first, so that errors do not reveal its schema.
 * Without a `recorder` the call is only being explained, and a denied tool is resolved like any other.
 */
export async function resolveCall(tools: ToolList, request: CallRequest, recorder?: AuditRecorder): Promise<Call> {
  const { name, caller, through } = request;
  using _stage = caller.span?.stage("resolve");
  recorder?.note({ workspace: tools.onlyWorkspace?.path });
  const { tool, subject } = await tools.find(name, caller.feature);
  recorder?.found(tool, request.args);
  tools.requireEnabled(tool, caller.session);
  if (recorder && caller.only && !caller.only.includes(name)) {
    throw denialOf(name, "it is not among this agent's tools", recorder);
  }

  const { workspace, ...sent } = receive(request.args);
  const context = await tools.contextFor(tool, workspace);
  recorder?.note({ args: sent, workspace: context.workspace.path });
  const { permission, reason } = effectivePermission(context.policy, subject, caller.feature);
  if (recorder && permission === "DENY") throw denialOf(name, reason, recorder);

  // A refresh may find new secrets, which the spec and the check of path arguments must know of.
  const { access, host } = context.specOf(tool, caller).grants;
  if (access !== "none" || host.includes("open")) await context.refresh();
  const spec = await context.specOfCall(tool, subject, caller);
  const call = { ...prepare(tool.manifest, sent, context), tool, subject, context, spec, caller, through };
  recorder?.resolved(call);
  if (recorder) checkSecrets(call);
  await prepareToDecide(context.policy, subject, call.args, caller.feature);
  return tool.code.project ? await (await import("./changed_code.ts")).withChangedCode(call, tools.catalog) : call;
}

/** The policy's verdict on a call and what it has staged. Throws if that is DENY. */
export function enforcePolicy(call: Call, changes: PendingChanges | undefined, recorder: AuditRecorder): Verdict {
  using _stage = call.caller.span?.stage("policy");
  const verdict = verdictOn(call, changes);
  if (verdict.permission === "DENY") throw denialOf(`this call of ${call.subject.name}`, verdict.reason, recorder);
  const { distrusted } = call.caller;
  if (distrusted && verdict.permission === "APPROVE" && !onlyReads(call)) {
    verdict.permission = "ASK_USER";
    verdict.reason = distrusted;
  }
  recorder.note({ decision: verdict.permission, reason: verdict.reason });
  return verdict;
}

/** Logs a denial, and gives the error to throw. */
export function denialOf(what: string, reason: string, recorder: AuditRecorder): ToolError {
  recorder.note({ decision: "DENY", reason });
  return new ToolError(`The policy denies ${what}: ${reason}.`, "DENIED");
}
