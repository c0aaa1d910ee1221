import { diffOf } from "../approvals/prompt.ts";
import type { Call } from "../calls/call.ts";
import type { DryRun } from "../calls/caller.ts";
import type { ExecutionResult, Executor } from "../calls/executor.ts";
import { permissionToRead } from "../calls/verdict.ts";
import { infoAt } from "../core/files/disk.ts";
import { absoluteOf } from "../core/files/relative_path.ts";
import type { Success } from "../core/result.ts";
import type { Verdict } from "../policy/decide.ts";
import { grantsInWords } from "../sandbox/grants.ts";

const WITHHELD = "The diff and the result are left out, since the policy does not let you read a file that they show.";

/** Says what a call would do. `preview` is there only for a tool that has one. */
export async function dryRun(
  executor: Executor,
  call: Call,
  verdict: Verdict,
  preview: ExecutionResult | undefined,
): Promise<Success<DryRun>> {
  const data: DryRun = {
    dryRun: true,
    permission: verdict.permission as DryRun["permission"],
    reason: verdict.reason,
    args: call.args,
    grants: grantsInWords(call.spec.grants, call.context.workspace.path),
  };
  if (!preview) {
    await executor.checkArguments(call);
    return { success: true, data };
  }
  const shown = [...call.paths.values(), ...preview.changes?.paths ?? []];
  if (shown.some((path) => isUnreadableFile(call, path))) return { success: true, data, notice: WITHHELD };
  const diff = await diffOf(preview.changes);
  if (call.through.length === 0) call.caller.onDiff?.(diff.files());
  return { success: true, data: { ...data, diff: diff.brief, result: preview.result.data } };
}

function isUnreadableFile(call: Call, path: string): boolean {
  const isFile = infoAt(absoluteOf(call.context.workspace.path, path))?.isFile ?? false;
  return isFile && permissionToRead(call, path) === "DENY";
}
