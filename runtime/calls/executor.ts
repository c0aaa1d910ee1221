import { ChangeSet } from "../changes/change_set.ts";
import type { JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import type { Manifest } from "../core/manifest.ts";
import { type CallResult, type Success, ToolError } from "../core/result.ts";
import { type Checker, checker } from "../core/schema/check.ts";
import { structureOf } from "../core/schema/rewrite.ts";
import type { GateParts } from "../gate/gate.ts";
import type { CallRequest } from "../gate/resolve_call.ts";
import type { Outcome } from "../sandbox/process/exchange.ts";
import { protectedPathsOf, unseenNotice } from "../workspace/protected_paths.ts";
import { checkFolders } from "./arguments.ts";
import { boundsOf, type Call } from "./call.ts";
import { handlersOf, type RunningCall } from "./services.ts";

/** The gate, for the calls that a tool makes. */
export type HandleCall = (request: CallRequest) => Promise<CallResult>;

export interface ExecutionResult {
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
  handleCall: HandleCall,
  { warm, confirmed }: RunOptions,
): Promise<ExecutionResult> {
  const { tool, context, spec, caller, given, through } = call;
  const { rawWrite } = spec.grants;
  const run = {
    args: given,
    config: context.configOf(tool),
    protectedPaths: await protectedPathsOf(call, confirmed),
    owner: [caller.session, tool.manifest.name, context.workspace.path, caller.feature].join("\n"),
    warm,
    nested: through.length > 0,
  };
  const running: RunningCall = { call, parts, handleCall };
  const { result, staged }: Outcome = tool.manifest.mounted
    ? { result: await (await import("./mounted_executor.ts")).runMounted(parts, call, handlersOf(running)) }
    : await parts.sandbox.run(spec, run, handlersOf(running)).finally(() => rawWrite && context.expireScans());
  const keptOut = run.protectedPaths.unseen.length > 0 ? [unseenNotice(run.protectedPaths.unseen)] : [];
  if (!result.success) throw new ToolError([result.error, ...keptOut].join(" "), result.code);
  checkOutput(tool.manifest, result, spec.limits.outputBytes);
  if (keptOut.length > 0) result.notice = [result.notice ?? [], keptOut].flat().join(" ");
  if (staged && running.undo) throw new ToolError("A call that undoes a change can make no other.");
  const changes = staged ? ChangeSet.of(staged, boundsOf(call)) : running.undo;
  if (changes) checkFolders(call, changes.draft);
  return { result, changes };
}

/** What cutting a result to its limit can break. */
const SIZES = ["minLength", "maxLength", "minItems"];

const checkers = new WeakMap<JsonSchema, { whole: Checker; cut?: Checker }>();

/** The tool's process has checked and cut its result, but runs the tool's code: the host does not take its word. */
export function checkOutput({ outputSchema }: Manifest, result: Success, outputBytes: number): void {
  if (JSON.stringify(result.data).length > outputBytes) {
    throw new ToolError(`The tool's result is over its limit of ${outputBytes} bytes.`, "LIMIT");
  }
  if (result.content && JSON.stringify(result.content).length * 3 / 4 > LIMITS.mediaBytes) {
    throw new ToolError(
      `The tool's images and other content are over the limit of ${LIMITS.mediaBytes} bytes.`,
      "LIMIT",
    );
  }
  if (!outputSchema) return;
  if (!checkers.has(outputSchema)) checkers.set(outputSchema, { whole: checker(structureOf(outputSchema)) });
  const known = checkers.get(outputSchema)!;
  const check = result.notice ? known.cut ??= checker(structureOf(outputSchema, SIZES)) : known.whole;
  const problems = check(result.data);
  if (problems.length === 0) return;
  throw new ToolError(`The tool's result does not fit its outputSchema: ${problems.join(" ")}`, "INVALID_OUTPUT");
}
