import type { ChangeSet } from "../changes/change_set.ts";
import { decide, type Verdict } from "../policy/decide.ts";
import { effectivePermission } from "../policy/effective.ts";
import type { Decision } from "../policy/policy.ts";
import { infoAt } from "../shared/files/disk.ts";
import { absoluteOf } from "../shared/files/relative_path.ts";
import { ToolError } from "../shared/result.ts";
import { prepare, receive } from "./arguments.ts";
import { type Call, onlyReads } from "./call.ts";
import type { Caller } from "./caller.ts";
import type { GateParts } from "./gate.ts";
import { lookUp } from "./look_up.ts";
import { isOffered, spansWorkspaces } from "./shelf.ts";
import type { Trail } from "./trail.ts";

export interface Request {
  name: string;
  args: unknown;
  caller: Caller;
  through: string[];
}

/** What a call has staged, or only the paths that stand for that. */
type Changes = Pick<ChangeSet, "paths"> & Partial<Pick<ChangeSet, "draft">>;

/** Finds the tool and validates the arguments. A denied tool is refused first, so that its schema stays unknown. */
export async function admit(parts: GateParts, request: Request, trail?: Trail): Promise<Call> {
  const { catalog, switches, plugins, sites, listed } = parts;
  const { name, caller, through } = request;
  if (sites.entries.length === 1) trail?.note({ workspace: sites.workspaces[0].path });
  const { tool, subject } = await lookUp(catalog, name, () => listed(caller.feature));
  trail?.found(tool, request.args);
  switches.refresh();
  if (!isOffered(parts, tool, caller.session)) {
    const why = plugins.offers(tool) === false
      ? "belongs to a skill that is not active"
      : `is disabled. The user can run "toolcrib enable ${name}"`;
    throw new ToolError(`${name} ${why}.`, "UNKNOWN_TOOL");
  }
  if (trail && caller.only && !caller.only.includes(name)) {
    enforce(name, { permission: "DENY", reason: "it is not among this agent's tools" }, trail, false);
  }
  const { workspace, ...sent } = receive(request.args);
  const site =
    await (spansWorkspaces(tool) && !workspace ? sites.any(tool.manifest) : sites.current(workspace, tool.manifest));
  trail?.note({ args: sent, workspace: site.workspace.path });
  if (trail) enforce(name, effectivePermission(site.policy, subject, caller.feature), trail, false);
  const { access, host } = site.jobOf(tool, caller.principal).grants;
  if (access !== "none" || host.includes("open")) await site.refresh();
  const job = site.jobOf(tool, caller.principal);
  const call = { ...prepare(tool.manifest, sent, site), tool, subject, site, job, caller, through };
  trail?.admitted(call);
  return call;
}

export function verdictOn({ site, subject, args, paths, caller, job }: Call, changes?: Changes): Verdict {
  const isLink = (path: string) => changes?.draft?.get(path)?.kind === "symlink";
  const on = (changed?: Iterable<string>) => {
    const startupFiles = changed && site.startupFilesAmong(changed, isLink);
    return decide(site.policy, subject, { args, paths, changes: changed, startupFiles }, caller.feature);
  };
  const verdict = on(changes?.paths);
  if (changes || !job.grants.rawWrite || paths.size === 0 || verdict.permission === "DENY") return verdict;
  // Raw writes are never staged, so the tool's path arguments stand in for them. It may only mean to read one that
  // exists, and a deny flag covers that.
  const named = [...paths.values()];
  const ifNew = on(named.filter((path) => !infoAt(absoluteOf(site.workspace.path, path))));
  if (ifNew.permission === "DENY") return ifNew;
  return [on(named), ifNew].find(({ permission, asking }) => permission === "ASK_USER" && asking.length > 0) ?? verdict;
}

/** The policy's verdict on a call and what it has staged. Throws if that is DENY. */
export function judge(call: Call, changes: ChangeSet | undefined, trail: Trail): Verdict {
  const verdict = verdictOn(call, changes);
  const { distrusted } = call.caller;
  if (distrusted && verdict.permission === "APPROVE" && !onlyReads(call)) {
    Object.assign(verdict, { permission: "ASK_USER", reason: distrusted });
  }
  enforce(call.subject.name, verdict, trail, true);
  return verdict;
}

/** Throws if the tool or the policy is no longer the one under which a person was asked. */
export async function confirmUnchanged({ catalog, sites }: GateParts, { tool, subject, site }: Call): Promise<void> {
  const [now, current] = [await catalog.find(subject.name), await sites.current(site.workspace.name)];
  const what = now?.sourceHash !== tool.sourceHash ? "The tool" : current.policy !== site.policy && "The policy";
  if (what) throw new ToolError(`${what} changed while the call waited for approval. Repeat the call.`, "CONFLICT");
}

function enforce(name: string, { permission, reason }: Decision, trail: Trail, isOfCall: boolean): void {
  if (isOfCall || permission === "DENY") trail.note({ decision: permission, reason });
  if (permission !== "DENY") return;
  throw new ToolError(`The policy denies ${isOfCall ? "this call of " : ""}${name}: ${reason}.`, "DENIED");
}
