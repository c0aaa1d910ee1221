import { isPreviewed } from "../../calls/call.ts";
import { runCall } from "../../calls/executor.ts";
import { lookUp } from "../../catalog/look_up.ts";
import type { JsonObject } from "../../core/json.ts";
import type { GateParts } from "../../gate/gate.ts";
import { resolveCall, verdictOn } from "../../gate/resolve_call.ts";
import { effectivePermission, type Verdict } from "../../policy/decide.ts";
import type { Subject } from "../../policy/policy.ts";

export interface Explanation {
  subject: Subject;
  verdict: Verdict;
  args?: JsonObject;
}

/** What the policy would say to a call, or with no `args` to the tool. Nothing is asked, logged or changed. */
export async function explain(parts: GateParts, name: string, args: unknown, feature?: string): Promise<Explanation> {
  if (args === undefined) {
    const { subject } = await lookUp(parts.catalog, name, () => parts.listed(feature));
    const base = effectivePermission(
      (await parts.workspaces.any()).policy,
      subject,
      feature,
    );
    return { subject, verdict: { permission: base.permission, reason: base.reason, base, matched: [], asking: [] } };
  }
  const call = await resolveCall(parts, {
    name,
    args,
    caller: { frontend: "cli", session: "explain", feature },
    through: [],
  });
  const { subject, paths } = call;
  const verdict = verdictOn(call);
  if (verdict.permission === "DENY" || !isPreviewed(call)) return { subject, verdict, args: call.args };
  const noCalls = () => Promise.reject(new Error("A tool with a preview calls no other."));
  // A policy's tests may name files that do not exist. The paths in the arguments then stand for the changes.
  const changes = await runCall(parts, call, noCalls, { warm: true })
    .then((done) => done.changes, () => undefined);
  return { subject, verdict: verdictOn(call, changes ?? { paths: new Set(paths.values()) }), args: call.args };
}
