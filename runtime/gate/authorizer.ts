import type { Approvals, Asking, Authorization } from "../approvals/approvals.ts";
import { needsOwnYes } from "../approvals/prompt.ts";
import { covers, narrowedTo } from "../approvals/scope.ts";
import type { Call } from "../calls/call.ts";
import type { ExecutionResult, Executor, RunOptions } from "../calls/executor.ts";
import { asksMore } from "../calls/verdict.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { isRealPath } from "../core/files/disk.ts";
import { absoluteOf, ancestorsOf, isWithin } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { decide, type Verdict } from "../policy/decide.ts";
import type { Grants } from "../sandbox/grants.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import type { AuditRecorder } from "./audit_recorder.ts";
import { enforcePolicy } from "./resolve_call.ts";

export type RecordedAsking = Asking & { recorder: AuditRecorder };

/** Gets a call approved, and keeps it within what was approved. */
export class Authorizer {
  constructor(
    private readonly approvals: Approvals,
    private readonly catalog: Catalog,
    private readonly workspaces: WorkspaceRegistry,
  ) {}

  /** The approval sequence: get a yes, check that it is still about the same tool and policy, and log who gave it. */
  async authorize(asking: RecordedAsking): Promise<Authorization> {
    using _stage = asking.verdict.permission === "APPROVE" ? undefined : asking.call.caller.span?.stage("approval");
    const authorization = await this.approvals.obtain(asking);
    if (authorization.waited) await this.#confirmUnchanged(asking.call);
    // The verdict has asked about the changed code, so this is a person's yes, now or to the same code before.
    const { changedCode } = asking.call;
    if (changedCode && !changedCode.isAccepted) {
      changedCode.accept();
      changedCode.isAccepted = true;
    }
    asking.recorder.note({ approvedBy: authorization.by, approver: authorization.approver });
    return authorization;
  }

  /** Runs a tool without a preview. What it stages is known only afterwards, and may be denied or need a new yes. */
  async runWithin(given: Authorization, asking: RecordedAsking, executor: Executor): Promise<ExecutionResult> {
    const { execution, authorization } = await this.#run(given, asking, executor);
    if (execution.changes) await this.authorizeChanges(authorization, asking, execution);
    return execution;
  }

  async #confirmUnchanged({ tool, subject, context }: Call): Promise<void> {
    const toolNow = await this.catalog.find(subject.name);
    const contextNow = await this.workspaces.current(context.workspace.name);
    if (toolNow?.sourceHash !== tool.sourceHash) throw changedError("The tool");
    if (contextNow.policy !== context.policy) throw changedError("The policy");
  }

  /** Under a remembered approval for a folder or a host, the tool can reach nothing else. */
  async #run(
    authorization: Authorization,
    asking: RecordedAsking,
    executor: Executor,
  ): Promise<{ execution: ExecutionResult; authorization: Authorization }> {
    const { call, verdict } = asking;
    const scope = authorization.remembered ? authorization.scope : undefined;
    if (scope?.kind === "host") {
      return { execution: await runForHost(executor, call, scope.value, authorization), authorization };
    }
    if (scope?.kind !== "folder" || !call.spec.grants.rawWrite) {
      return { execution: await executor.run(call, optionsUnder(authorization)), authorization };
    }
    const execution = await runInFolder(executor, call, scope.value);
    if (execution) return { execution, authorization };

    const stopped = `it was stopped while it could write only in ${scope.value}/, and a yes runs it anew`;
    const wider = await this.authorize({ ...asking, verdict: withReason(verdict, stopped), unscoped: true });
    return { execution: await executor.run(call, optionsUnder(wider)), authorization: wider };
  }

  /** Judges the changes of a call that was approved before it ran. They may be denied, or need a new yes. */
  async authorizeChanges(earlier: Authorization, asking: RecordedAsking, staged: ExecutionResult): Promise<void> {
    const { call, recorder } = asking;
    const verdict = enforcePolicy(call, staged.changes, recorder);
    if (verdict.permission === "APPROVE") return;
    const changed = [...staged.changes?.paths ?? []];
    const again = { ...asking, verdict, staged };
    if (earlier.scope?.kind === "folder" && !covers(earlier.scope, call, changed)) {
      const outside = `it changes files outside ${earlier.scope.value}/`;
      await this.authorize({ ...again, verdict: withReason(verdict, outside) });
    } else if (asksAnew(call, asking.verdict, verdict, changed)) {
      await this.authorize(again);
    }
  }
}

/** Whether the verdict on the changes asks something that the first one did not. */
export function asksAnew(call: Call, first: Verdict, last: Verdict, changed: string[]): boolean {
  if (first.permission === "APPROVE" || needsOwnYes(last.asking) || asksMore(last, first)) return true;
  // A rule that asked about the path arguments has not asked about other files that it matches.
  const { context, subject, args, paths, caller } = call;
  const named = [...paths.values()];
  const above = new Set(named.flatMap(ancestorsOf));
  const unnamed = changed.filter((path) => !above.has(path) && !named.some((one) => isWithin(path, one)));
  const rulesOn = (changes: string[]) =>
    decide(context.policy, subject, { args, paths, changes }, caller.feature).asking;
  return rulesOn(unnamed).length > rulesOn([]).length;
}

/** Gives nothing if the sandbox stopped the tool, as for a write outside the folder. */
async function runInFolder(executor: Executor, call: Call, path: string): Promise<ExecutionResult | undefined> {
  const folder = absoluteOf(call.context.workspace.path, path);
  // A wall can open only a folder that exists. Without one, the tool can still stage its changes.
  const narrower = isRealPath(folder) ? { rawWriteFolder: folder } : { rawWrite: false };
  try {
    return await executor.run(withGrants(call, narrower), { warm: false });
  } catch (error) {
    if (isRefusal(error)) return undefined;
    throw error;
  }
}

async function runForHost(
  executor: Executor,
  call: Call,
  host: string,
  { remembered }: Authorization,
): Promise<ExecutionResult> {
  // A built-in tool sends every request through ctx.fetch, where the gate can ask about a redirect to another host.
  if (call.spec.isBuiltIn && call.spec.grants.host.includes("fetch")) {
    return await executor.run({ ...call, approvedHost: { host, isConfined: false } }, { warm: false });
  }
  const confined = withGrants(call, { net: narrowedTo(host, call.spec.grants.net) });
  try {
    return await executor.run({ ...confined, approvedHost: { host, isConfined: true } }, { warm: false });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // The tool may have sent a request already, so it is not run again.
    const advice = `The call ran under an approval for ${host} alone. To be asked again, the user can run ` +
      `"toolcrib approvals revoke ${remembered}".`;
    throw new ToolError(`${error.message} ${advice}`, "NOT_PERMITTED");
  }
}

function optionsUnder({ isGeneral, isOwnYes }: Authorization): RunOptions {
  return { warm: isGeneral, confirmed: isOwnYes };
}

export function withGrants(call: Call, narrower: Partial<Grants>): Call {
  const { spec } = call;
  const fingerprint = `${spec.fingerprint} ${JSON.stringify(narrower)}`;
  return { ...call, spec: { ...spec, grants: { ...spec.grants, ...narrower }, fingerprint } };
}

export function withReason(verdict: Verdict, more: string): Verdict {
  return { ...verdict, reason: `${verdict.reason}; ${more}` };
}

function isRefusal(error: unknown): error is ToolError {
  return error instanceof ToolError && error.code === "NOT_PERMITTED";
}

function changedError(what: string): ToolError {
  return new ToolError(`${what} changed while the call waited for approval. Repeat the call.`, "CONFLICT");
}
