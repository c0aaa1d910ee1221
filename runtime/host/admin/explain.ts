import { isPreviewed } from "../../calls/call.ts";
import type { Caller } from "../../calls/caller.ts";
import type { Executor } from "../../calls/executor.ts";
import { verdictOn } from "../../calls/verdict.ts";
import type { JsonObject } from "../../core/json.ts";
import { resolveCall } from "../../gate/resolve_call.ts";
import { effectivePermission, type Verdict } from "../../policy/decide.ts";
import type { Subject } from "../../policy/policy.ts";
import type { WorkspaceRegistry } from "../../workspace/registry.ts";
import type { ToolList } from "../../workspace/tool_list.ts";

export interface Explanation {
  subject: Subject;
  verdict: Verdict;
  args?: JsonObject;
}

/** What the policy says to a tool, before any rule has seen its arguments. */
export async function explainTool(
  tools: ToolList,
  workspaces: WorkspaceRegistry,
  name: string,
  feature?: string,
): Promise<Explanation> {
  const { subject } = await tools.find(name, feature);
  const { policy } = await workspaces.any();
  const base = effectivePermission(policy, subject, feature);
  return { subject, verdict: { permission: base.permission, reason: base.reason, base, matched: [], asking: [] } };
}

/** What the policy would say to a call. A tool with a preview is run, to learn what it would change. */
export async function explainCall(
  tools: ToolList,
  executor: Executor,
  name: string,
  given: unknown,
  feature?: string,
): Promise<Explanation> {
  const caller: Caller = { frontend: "cli", session: "explain", feature };
  const call = await resolveCall(tools, { name, args: given, caller, through: [] });
  const { subject, args, paths } = call;
  const verdict = verdictOn(call);
  if (verdict.permission === "DENY" || !isPreviewed(call)) return { subject, verdict, args };
  const preview = await executor.run(call, { warm: true }).catch(() => undefined);
  // A policy's tests may name files that do not exist. The paths in the arguments then stand for the changes.
  const changes = preview?.changes ?? { paths: new Set(paths.values()) };
  return { subject, verdict: verdictOn(call, changes), args };
}
