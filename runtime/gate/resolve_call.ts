import { prepare, receive } from "../calls/arguments.ts";
import { type Call, onlyReads } from "../calls/call.ts";
import type { Caller } from "../calls/caller.ts";
import { lookUp } from "../catalog/look_up.ts";
import type { ChangeSet } from "../changes/change_set.ts";
import { infoAt } from "../core/files/disk.ts";
import { absoluteOf } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { decide, effectivePermission, type Verdict } from "../policy/decide.ts";
import type { Decision } from "../policy/policy.ts";
import { isOffered, spansWorkspaces } from "../workspace/tool_list.ts";
import type { AuditRecorder } from "./audit_recorder.ts";
import type { GateParts } from "./gate.ts";

export interface CallRequest {
  name: string;
  args: unknown;
  caller: Caller;
  through: string[];
}

/** What a call has staged, or only the paths that stand for that. */
type Changes = Pick<ChangeSet, "paths"> & Partial<Pick<ChangeSet, "draft">>;

/** Finds the tool and validates the arguments. A denied tool is refused first, so that its schema stays unknown. */
export async function resolveCall(parts: GateParts, request: CallRequest, recorder?: AuditRecorder): Promise<Call> {
  const { catalog, enabledTools, plugins, workspaces, listed } = parts;
  const { name, caller, through } = request;
  if (workspaces.entries.length === 1) recorder?.note({ workspace: workspaces.workspaces[0].path });
  const { tool, subject } = await lookUp(catalog, name, () => listed(caller.feature));
  recorder?.found(tool, request.args);
  enabledTools.refresh();
  if (!isOffered(parts, tool, caller.session)) {
    const why = plugins.offers(tool) === false
      ? "belongs to a skill that is not active"
      : `is disabled. The user can run "toolcrib enable ${name}"`;
    throw new ToolError(`${name} ${why}.`, "UNKNOWN_TOOL");
  }
  if (recorder && caller.only && !caller.only.includes(name)) {
    enforce(name, { permission: "DENY", reason: "it is not among this agent's tools" }, recorder, false);
  }
  const { workspace, ...sent } = receive(request.args);
  const context =
    await (spansWorkspaces(tool) && !workspace
      ? workspaces.any(tool.manifest)
      : workspaces.current(workspace, tool.manifest));
  recorder?.note({ args: sent, workspace: context.workspace.path });
  if (recorder) enforce(name, effectivePermission(context.policy, subject, caller.feature), recorder, false);
  const { access, host } = context.specOf(tool, caller.principal).grants;
  if (access !== "none" || host.includes("open")) await context.refresh();
  const spec = context.specOf(tool, caller.principal);
  const call = { ...prepare(tool.manifest, sent, context), tool, subject, context, spec, caller, through };
  recorder?.admitted(call);
  return call;
}

export function verdictOn({ context, subject, args, paths, caller, spec }: Call, changes?: Changes): Verdict {
  const isLink = (path: string) => changes?.draft?.get(path)?.kind === "symlink";
  const on = (changed?: Iterable<string>) => {
    const startupFiles = changed && context.startupFilesAmong(changed, isLink);
    return decide(context.policy, subject, { args, paths, changes: changed, startupFiles }, caller.feature);
  };
  const verdict = on(changes?.paths);
  if (changes || !spec.grants.rawWrite || paths.size === 0 || verdict.permission === "DENY") return verdict;
  // Raw writes are never staged, so the tool's path arguments stand in for them. It may only mean to read one that
  // exists, and a deny flag covers that.
  const named = [...paths.values()];
  const ifNew = on(named.filter((path) => !infoAt(absoluteOf(context.workspace.path, path))));
  if (ifNew.permission === "DENY") return ifNew;
  return [on(named), ifNew].find(({ permission, asking }) => permission === "ASK_USER" && asking.length > 0) ?? verdict;
}

/** The policy's verdict on a call and what it has staged. Throws if that is DENY. */
export function enforcePolicy(call: Call, changes: ChangeSet | undefined, recorder: AuditRecorder): Verdict {
  const verdict = verdictOn(call, changes);
  const { distrusted } = call.caller;
  if (distrusted && verdict.permission === "APPROVE" && !onlyReads(call)) {
    Object.assign(verdict, { permission: "ASK_USER", reason: distrusted });
  }
  enforce(call.subject.name, verdict, recorder, true);
  return verdict;
}

/** Throws if the tool or the policy is no longer the one under which a person was asked. */
export async function confirmUnchanged(
  { catalog, workspaces }: GateParts,
  { tool, subject, context }: Call,
): Promise<void> {
  const [now, current] = [await catalog.find(subject.name), await workspaces.current(context.workspace.name)];
  const what = now?.sourceHash !== tool.sourceHash ? "The tool" : current.policy !== context.policy && "The policy";
  if (what) throw new ToolError(`${what} changed while the call waited for approval. Repeat the call.`, "CONFLICT");
}

function enforce(name: string, { permission, reason }: Decision, recorder: AuditRecorder, isOfCall: boolean): void {
  if (isOfCall || permission === "DENY") recorder.note({ decision: permission, reason });
  if (permission !== "DENY") return;
  throw new ToolError(`The policy denies ${isOfCall ? "this call of " : ""}${name}: ${reason}.`, "DENIED");
}
