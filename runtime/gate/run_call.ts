import { ChangeSet } from "../changes/change_set.ts";
import type { Outcome } from "../sandbox/exchange.ts";
import { type CallResult, type Success, ToolError } from "../shared/result.ts";
import type { Request } from "./admit.ts";
import { checkFolders } from "./arguments.ts";
import { attendantOf, type Serving } from "./attendant.ts";
import { boundsOf, type Call } from "./call.ts";
import { checkOutput } from "./check_output.ts";
import type { GateParts } from "./gate.ts";
import { offLimitsOf, unseenNotice } from "./off_limits.ts";

/** The gate, for the calls that a tool makes. */
export type Pass = (request: Request) => Promise<CallResult>;

export interface Done {
  result: Success;
  changes?: ChangeSet;
}

export interface RunOptions {
  /** The tool's process may serve, or may have served, another call. */
  warm: boolean;
  /** A person has approved this very call. */
  confirmed?: boolean;
}

/** Runs a call in the sandbox and checks what comes back. Throws if it fails. Commits nothing. */
export async function runCall(
  parts: GateParts,
  call: Call,
  pass: Pass,
  { warm, confirmed }: RunOptions,
): Promise<Done> {
  const { tool, site, job, caller, given, through } = call;
  const { rawWrite } = job.grants;
  const run = {
    args: given,
    config: site.configOf(tool),
    offLimits: await offLimitsOf(call, confirmed),
    owner: [caller.session, tool.manifest.name, site.workspace.path, caller.feature].join("\n"),
    warm,
    nested: through.length > 0,
  };
  const serving: Serving = { call, parts, pass };
  const { result, staged }: Outcome = tool.manifest.mounted
    ? { result: await (await import("./run_mounted.ts")).runMounted(parts, call, attendantOf(serving)) }
    : await parts.sandbox.run(job, run, attendantOf(serving)).finally(() => rawWrite && site.expireScans());
  const keptOut = run.offLimits.unseen.length > 0 ? [unseenNotice(run.offLimits.unseen)] : [];
  if (!result.success) throw new ToolError([result.error, ...keptOut].join(" "), result.code);
  checkOutput(tool.manifest, result, job.limits.outputBytes);
  if (keptOut.length > 0) result.notice = [result.notice ?? [], keptOut].flat().join(" ");
  if (staged && serving.undo) throw new ToolError("A call that undoes a change can make no other.");
  const changes = staged ? ChangeSet.of(staged, boundsOf(call)) : serving.undo;
  if (changes) checkFolders(call, changes.draft);
  return { result, changes };
}
