import type { Verdict } from "../policy/decide.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import { infoAt } from "../shared/files/disk.ts";
import { absoluteOf } from "../shared/files/relative_path.ts";
import type { Success } from "../shared/result.ts";
import { diffOf } from "./approvals/request.ts";
import type { Call } from "./call.ts";
import type { DryRun } from "./caller.ts";
import type { GateParts } from "./gate.ts";
import type { Done } from "./run_call.ts";
import { permissionToRead } from "./services/readable.ts";

/** What a call would do. `staged` is there only for a tool with a preview. */
export async function dryRun(
  call: Call,
  verdict: Verdict,
  staged: Done | undefined,
  parts: GateParts,
): Promise<Success<DryRun>> {
  const { tool, job, site, args, given, caller } = call;
  if (!staged && tool.manifest.refined) await parts.sandbox.check(tool.code, given, caller.signal);
  const isUnreadable = (path: string) =>
    infoAt(absoluteOf(site.workspace.path, path))?.isFile && permissionToRead(parts, call, path) === "DENY";
  const isWithheld = staged && [...call.paths.values(), ...staged.changes?.paths ?? []].some(isUnreadable);
  const data: DryRun = {
    dryRun: true,
    permission: verdict.permission as DryRun["permission"],
    reason: verdict.reason,
    args,
    grants: grantsInWords(job.grants, site.workspace.path),
    ...staged && !isWithheld && { diff: (await diffOf(staged.changes)).brief, result: staged.result.data },
  };
  const notice = "The diff and the result are left out, since the policy does not let you read a file that they show.";
  return { success: true, data, ...isWithheld && { notice } };
}
