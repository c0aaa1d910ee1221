import type { Verdict } from "../policy/decide.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Success } from "../shared/result.ts";
import { diffOf } from "./approvals/request.ts";
import type { Call } from "./call.ts";
import type { DryRun } from "./caller.ts";
import type { Done } from "./run_call.ts";

/** What a call would do. `staged` is there only for a tool with a preview. */
export async function dryRun(
  call: Call,
  verdict: Verdict,
  staged: Done | undefined,
  sandbox: Sandbox,
): Promise<Success<DryRun>> {
  const { tool, job, site, args, given, caller } = call;
  if (!staged && tool.manifest.refined) await sandbox.check(tool.code, given, caller.signal);
  const data: DryRun = {
    dryRun: true,
    permission: verdict.permission as DryRun["permission"],
    reason: verdict.reason,
    args,
    grants: grantsInWords(job.grants, site.workspace.path),
    ...staged && { diff: (await diffOf(staged.changes)).brief, result: staged.result.data },
  };
  return { success: true, data };
}
