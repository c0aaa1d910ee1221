import { decide, type Verdict } from "../../policy/decide.ts";
import type { Grants } from "../../sandbox/grants.ts";
import { realPathOf } from "../../shared/files/disk.ts";
import { absoluteOf, ancestorsOf, isWithin } from "../../shared/files/relative_path.ts";
import { ToolError } from "../../shared/result.ts";
import { confirmUnchanged, judge } from "../admit.ts";
import type { Call } from "../call.ts";
import type { GateParts } from "../gate.ts";
import type { Done, RunOptions } from "../run_call.ts";
import type { Trail } from "../trail.ts";
import type { Asking, Leave } from "./approvals.ts";
import { needsOwnYes } from "./request.ts";
import { covers, narrowedTo } from "./scope.ts";

type Logged = Asking & { trail: Trail };

/** Runs a call in the sandbox. */
export type Run = (call: Call, options: RunOptions) => Promise<Done>;

/** The approval sequence: obtain a yes, check that it is still about the same tool and policy, and log who gave it. */
export async function authorize(parts: GateParts, asking: Logged): Promise<Leave> {
  const leave = await parts.approvals.obtain(asking);
  if (leave.waited) await confirmUnchanged(parts, asking.call);
  asking.trail.note({ approvedBy: leave.by });
  return leave;
}

/** Runs a tool without a preview. Under a remembered approval for a folder or a host, it can reach nothing else. */
export async function runApproved(
  parts: GateParts,
  asking: Logged,
  leave: Leave,
  run: Run,
): Promise<{ done: Done; leave: Leave }> {
  const { call, verdict } = asking;
  const scope = leave.remembered ? leave.scope : undefined;
  if (scope?.kind === "host") return { done: await runForHost(call, scope.value, leave, run), leave };
  if (scope?.kind !== "folder" || !call.job.grants.rawWrite) {
    return { done: await run(call, optionsUnder(leave)), leave };
  }
  // A wall can open only a folder that exists. Without one, the tool can still stage its changes.
  const folder = absoluteOf(call.site.workspace.path, scope.value);
  const isThere = realPathOf(folder) === folder;
  try {
    const confined = withGrants(call, isThere ? { rawWriteFolder: folder } : { rawWrite: false });
    return { done: await run(confined, { warm: false }), leave };
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  const reason =
    `${verdict.reason}; it was stopped while it could write only in ${scope.value}/, and a yes runs it anew`;
  const wider = await authorize(parts, { ...asking, verdict: { ...verdict, reason }, unscoped: true });
  return { done: await run(call, optionsUnder(wider)), leave: wider };
}

/** What a tool without a preview changes is known only once it has run. That may be denied, or need a new yes. */
export async function authorizeChanges(parts: GateParts, asking: Logged, leave: Leave, done: Done): Promise<void> {
  const { call, verdict: first, trail } = asking;
  const verdict = judge(call, done.changes, trail);
  if (verdict.permission === "APPROVE") return;
  const changed = [...done.changes?.paths ?? []];
  const again = { ...asking, verdict, staged: done, earlier: leave };
  if (leave.scope?.kind === "folder" && !covers(leave.scope, call, changed)) {
    const reason = `${verdict.reason}; it changes files outside ${leave.scope.value}/`;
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
  const { site, subject, args, paths, caller } = call;
  const rulesOn = (changes: string[]) => decide(site.policy, subject, { args, paths, changes }, caller.feature).asking;
  return rulesOn(unnamed).length > rulesOn([]).length;
}

async function runForHost(call: Call, host: string, leave: Leave, run: Run): Promise<Done> {
  // A built-in tool sends every request through ctx.fetch, where the gate can ask about a redirect to another host.
  if (call.job.isBuiltIn && call.job.grants.host.includes("fetch")) {
    return await run({ ...call, approvedHost: { host, isConfined: false } }, { warm: false });
  }
  const confined = withGrants(call, { net: narrowedTo(host, call.job.grants.net) });
  try {
    return await run({ ...confined, approvedHost: { host, isConfined: true } }, { warm: false });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // The tool may have sent a request already, so it is not run again.
    const advice = `The call ran under an approval for ${host} alone. To be asked again, the user can run ` +
      `"toolcrib approvals revoke ${leave.remembered}".`;
    throw new ToolError(`${error.message} ${advice}`, "NOT_PERMITTED");
  }
}

function optionsUnder({ isGeneral, isOwnYes }: Leave): RunOptions {
  return { warm: isGeneral, confirmed: isOwnYes };
}

function withGrants(call: Call, narrower: Partial<Grants>): Call {
  const { job } = call;
  const fingerprint = `${job.fingerprint} ${JSON.stringify(narrower)}`;
  return { ...call, job: { ...job, grants: { ...job.grants, ...narrower }, fingerprint } };
}

function isRefusal(error: unknown): error is ToolError {
  return error instanceof ToolError && error.code === "NOT_PERMITTED";
}
