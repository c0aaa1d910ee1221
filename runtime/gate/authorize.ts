import type { Asking, Authorization } from "../approvals/approvals.ts";
import { needsOwnYes } from "../approvals/request.ts";
import { covers, narrowedTo } from "../approvals/scope.ts";
import type { Call } from "../calls/call.ts";
import type { ExecutionResult, RunOptions } from "../calls/executor.ts";
import { realPathOf } from "../core/files/disk.ts";
import { absoluteOf, ancestorsOf, isWithin } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { decide, type Verdict } from "../policy/decide.ts";
import type { Grants } from "../sandbox/grants.ts";
import type { AuditRecorder } from "./audit_recorder.ts";
import type { GateParts } from "./gate.ts";
import { confirmUnchanged, enforcePolicy } from "./resolve_call.ts";

type Logged = Asking & { recorder: AuditRecorder };

/** Runs a call in the sandbox. */
export type Run = (call: Call, options: RunOptions) => Promise<ExecutionResult>;

/** The approval sequence: obtain a yes, check that it is still about the same tool and policy, and log who gave it. */
export async function authorize(parts: GateParts, asking: Logged): Promise<Authorization> {
  const authorization = await parts.approvals.obtain(asking);
  if (authorization.waited) await confirmUnchanged(parts, asking.call);
  asking.recorder.note({ approvedBy: authorization.by });
  return authorization;
}

/** Runs a tool without a preview. Under a remembered approval for a folder or a host, it can reach nothing else. */
export async function runApproved(
  parts: GateParts,
  asking: Logged,
  authorization: Authorization,
  run: Run,
): Promise<{ done: ExecutionResult; authorization: Authorization }> {
  const { call, verdict } = asking;
  const scope = authorization.remembered ? authorization.scope : undefined;
  if (scope?.kind === "host") return { done: await runForHost(call, scope.value, authorization, run), authorization };
  if (scope?.kind !== "folder" || !call.spec.grants.rawWrite) {
    return { done: await run(call, optionsUnder(authorization)), authorization };
  }
  // A wall can open only a folder that exists. Without one, the tool can still stage its changes.
  const folder = absoluteOf(call.context.workspace.path, scope.value);
  const isThere = realPathOf(folder) === folder;
  try {
    const confined = withGrants(call, isThere ? { rawWriteFolder: folder } : { rawWrite: false });
    return { done: await run(confined, { warm: false }), authorization };
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  const reason =
    `${verdict.reason}; it was stopped while it could write only in ${scope.value}/, and a yes runs it anew`;
  const wider = await authorize(parts, { ...asking, verdict: { ...verdict, reason }, unscoped: true });
  return { done: await run(call, optionsUnder(wider)), authorization: wider };
}

/** What a tool without a preview changes is known only once it has run. That may be denied, or need a new yes. */
export async function authorizeChanges(
  parts: GateParts,
  asking: Logged,
  authorization: Authorization,
  done: ExecutionResult,
): Promise<void> {
  const { call, verdict: first, recorder } = asking;
  const verdict = enforcePolicy(call, done.changes, recorder);
  if (verdict.permission === "APPROVE") return;
  const changed = [...done.changes?.paths ?? []];
  const again = { ...asking, verdict, staged: done, earlier: authorization };
  if (authorization.scope?.kind === "folder" && !covers(authorization.scope, call, changed)) {
    const reason = `${verdict.reason}; it changes files outside ${authorization.scope.value}/`;
    await authorize(parts, { ...again, verdict: { ...verdict, reason } });
  } else if (asksAnew(call, first, verdict, changed)) await authorize(parts, again);
}

/** Whether the verdict on the changes asks something that the first one did not. */
function asksAnew(call: Call, first: Verdict, last: Verdict, changed: string[]): boolean {
  if (first.permission === "APPROVE" || needsOwnYes(last.asking)) return true;
  if (last.asking.some((rule) => !first.asking.includes(rule))) return true;
  // A rule that asked about the path arguments has not asked about other files that it matches.
  const named = [...call.paths.values()];
  const above = new Set(named.flatMap(ancestorsOf));
  const unnamed = changed.filter((path) => !above.has(path) && !named.some((one) => isWithin(path, one)));
  const { context, subject, args, paths, caller } = call;
  const rulesOn = (changes: string[]) =>
    decide(context.policy, subject, { args, paths, changes }, caller.feature).asking;
  return rulesOn(unnamed).length > rulesOn([]).length;
}

async function runForHost(call: Call, host: string, authorization: Authorization, run: Run): Promise<ExecutionResult> {
  // A built-in tool sends every request through ctx.fetch, where the gate can ask about a redirect to another host.
  if (call.spec.isBuiltIn && call.spec.grants.host.includes("fetch")) {
    return await run({ ...call, approvedHost: { host, isConfined: false } }, { warm: false });
  }
  const confined = withGrants(call, { net: narrowedTo(host, call.spec.grants.net) });
  try {
    return await run({ ...confined, approvedHost: { host, isConfined: true } }, { warm: false });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // The tool may have sent a request already, so it is not run again.
    const advice = `The call ran under an approval for ${host} alone. To be asked again, the user can run ` +
      `"toolcrib approvals revoke ${authorization.remembered}".`;
    throw new ToolError(`${error.message} ${advice}`, "NOT_PERMITTED");
  }
}

function optionsUnder({ isGeneral, isOwnYes }: Authorization): RunOptions {
  return { warm: isGeneral, confirmed: isOwnYes };
}

function withGrants(call: Call, narrower: Partial<Grants>): Call {
  const { spec } = call;
  const fingerprint = `${spec.fingerprint} ${JSON.stringify(narrower)}`;
  return { ...call, spec: { ...spec, grants: { ...spec.grants, ...narrower }, fingerprint } };
}

function isRefusal(error: unknown): error is ToolError {
  return error instanceof ToolError && error.code === "NOT_PERMITTED";
}
