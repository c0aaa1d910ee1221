import type { Catalog } from "../catalog/catalog.ts";
import type { ChangeSet } from "../changes/change_set.ts";
import { effectivePermission } from "../policy/effective.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type CallResult, failureOf, ToolError } from "../shared/result.ts";
import type { Approvals } from "./approvals.ts";
import { prepare, receive } from "./arguments.ts";
import { type Call, isPreviewed } from "./call.ts";
import type { DryRun } from "./caller.ts";
import { lookUp } from "./look_up.ts";
import { type Pass, runCall } from "./run_call.ts";
import type { Sites } from "./sites.ts";

export interface GateParts {
  catalog: Catalog;
  sites: Sites;
  sandbox: Sandbox;
  approvals: Approvals;
  listed(feature?: string): string[];
}

/** The one way in: every call, from any front end or tool, passes here. It never rejects. */
export function gate({ catalog, sites, sandbox, approvals, listed }: GateParts): Pass {
  return async function pass(name, raw, caller, through): Promise<CallResult> {
    try {
      const { tool, subject } = await lookUp(catalog, name, () => listed(caller.feature));
      const { workspace, ...sent } = receive(raw);
      const site = await sites.current(workspace);
      const { permission, reason } = effectivePermission(site.policy, subject, caller.feature);
      if (permission === "DENY") throw new ToolError(`The policy denies ${name}: ${reason}.`, "DENIED");
      const call: Call = {
        ...prepare(tool.manifest, sent, site),
        tool,
        subject,
        site,
        job: site.jobOf(tool),
        caller,
        through,
      };
      const asks = permission === "ASK_USER" && !approvals.stands(call);

      const previewed = isPreviewed(call) ? await runCall(call, sandbox, pass, { warm: true }) : undefined;
      if (!previewed && tool.manifest.refined && (asks || caller.dryRun)) {
        await sandbox.check(tool.code, call.given, caller.signal);
      }
      const diff = previewed && (asks || caller.dryRun) ? await diffOf(previewed.changes) : undefined;
      if (caller.dryRun) {
        const grants = grantsInWords(call.job.grants, site.workspace.path);
        const data: DryRun = {
          dryRun: true,
          permission,
          reason,
          args: call.args,
          grants,
          diff,
          result: previewed?.result.data,
        };
        return { success: true, data };
      }
      if (asks) await approvals.ask(call, reason, diff);

      const { result, changes } = previewed ??
        await runCall(call, sandbox, pass, { warm: !asks || approvals.stands(call) });
      if (caller.signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
      if (changes) (await import("../changes/commit.ts")).commit(changes);
      return result;
    } catch (error) {
      return failureOf(error);
    }
  };
}

async function diffOf(changes: ChangeSet | undefined): Promise<string> {
  return changes ? (await import("../changes/diff.ts")).diffOf(changes.draft) : "";
}
