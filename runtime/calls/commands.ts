// What the two ways of running a command share. A command is a call of a tool whose programs can change the workspace.
import { relative, sep } from "node:path";
import type { CommandChanges } from "../changes/command_changes.ts";
import { buildFoldersAbove } from "../changes/command_paths.ts";
import { ancestorsOf, gitFolderOf, isInGitFolder } from "../core/files/relative_path.ts";
import { isObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { printableLine } from "../core/printable.ts";
import { type CallResult, type Failure, failureOf, type Success, ToolError } from "../core/result.ts";
import { writableOutside } from "../sandbox/grants.ts";
import { type Call, plainSecretsOf } from "./call.ts";
import type { ExecutionResult, Executor, RunOptions } from "./executor.ts";

/** A command that has ended. One that failed, timed out or was cancelled has changes like any other. */
export interface CommandRun {
  result: CallResult;
  /** Sentences for the caller, such as what could not be covered. */
  notices: string[];
  /** Says which of its changes to git's settings were not kept. */
  gitHint?: string;
  /** What is not in the workspace yet, and is committed once it is approved. */
  pending?: CommandChanges;
  /** Set if `pending` had been made already, and was put back. It is a sentence for a call that gets no yes. */
  heldBack?: string;
  /** What is in the workspace and the journal. */
  recorded?: { id: number; paths: string[] };
}

/** The folders whose changes are captured, relative to the workspace: itself, and git's folder if that is outside. */
export function rootsOf({ context, spec: { grants: { gitFolder } } }: Call): string[] {
  return gitFolder === undefined ? [""] : ["", relative(context.workspace.path, gitFolder).replaceAll(sep, "/")];
}

/** For a command in which git has updated its index for files that it could not write. Those paths are absolute. */
export function halfUpdateError(call: Call, leftBehind: string[]): ToolError {
  const paths = listOf(leftBehind.map((path) => relative(call.context.workspace.path, path)));
  return new ToolError(
    `Git would have to change ${paths}, which this command may not: it is protected, or outside the workspace. ` +
      "So that the work is not left half done, none of the command's changes were kept. Ask the user to run it.",
    "NOT_PERMITTED",
  );
}

/** Whether the command can do what dropping its changes would not take back. */
export function hasOutsideEffects(call: Call): boolean {
  const { net, shell, call: callable, host } = call.spec.grants;
  const reachesOut = net !== undefined || shell?.network === true || callable.length + host.length > 0;
  return Boolean(reachesOut || writableOutside(call.spec.grants).length || plainSecretsOf(call).length > 0);
}

/** Runs the call, and gives a failure as a result. */
export function attempt(
  executor: Executor,
  call: Call,
  options: Omit<RunOptions, "warm">,
): Promise<Omit<ExecutionResult, "result"> & { result: CallResult }> {
  return executor.run(call, { ...options, warm: false }).catch((error) => ({ result: failureOf(error) }));
}

/** The run as a prompt needs it. */
export function asStaged({ result, pending }: CommandRun): ExecutionResult {
  const status = result.success && isObject(result.data) ? result.data.status : undefined;
  const ending = typeof status === "number" ? `ended with status ${status}` : "ended";
  return {
    result: result.success ? result : { success: true, data: null },
    changes: pending,
    ran: `It has run, and ${result.success ? ending : `failed (${result.code})`}. Its changes wait for your answer.`,
  };
}

/** The result for the caller, which names what has changed. Throws if the command failed. */
export function resultOf({ tool: { manifest: { outputSchema }, code } }: Call, run: CommandRun): Success {
  const { result, notices, recorded, gitHint } = run;
  if (!result.success) throw errorOf(result, run);
  const hasFields = isObject(result.data) &&
    (code.template !== undefined || (isObject(outputSchema?.properties) && "changeId" in outputSchema.properties));
  const fields = {
    ...recorded && { changed: briefly(recorded.paths), changeId: String(recorded.id) },
    ...gitHint && { hint: gitHint },
  };
  const data = hasFields ? { ...result.data as object, ...fields } : result.data;
  const inPlaceOfFields = hasFields ? [] : changeSentence(run).concat(gitHint ?? []);
  const notice = [result.notice ?? [], inPlaceOfFields, notices].flat().join(" ");
  return { ...result, data, ...notice && { notice } };
}

/** A failure of the command, or a refusal after it has run, with what has become of its changes. */
export function errorOf({ error, code }: Failure, run: CommandRun): ToolError {
  return new ToolError([error, changeSentence(run), run.gitHint ?? [], run.notices].flat().join(" "), code);
}

function changeSentence({ recorded }: CommandRun): string[] {
  return recorded
    ? [`It changed ${listOf(briefly(recorded.paths))} (changeId ${recorded.id}), which can be undone.`]
    : [];
}

/** A few paths for a sentence. */
export function listOf(paths: string[]): string {
  const more = paths.length - LIMITS.reportedProblems;
  return printableLine(paths.slice(0, LIMITS.reportedProblems).join(", ")) + (more > 0 ? ` and ${more} more` : "");
}

/**
 * Changed paths for a caller to read. All in `.git` counts as that folder. If the list is still long, so does all in a
 * build folder, and then all in any folder that is listed itself.
 */
export function briefly(paths: string[]): string[] {
  const all = new Set(paths);
  const folderFor = [
    (path: string) => isInGitFolder(path) ? gitFolderOf(path) : path,
    (path: string) => buildFoldersAbove(path)[0] ?? path,
    (path: string) => ancestorsOf(path).find((folder) => all.has(folder)) ?? path,
  ];
  let list = paths;
  for (const shorten of folderFor) {
    list = [...new Set(list.map(shorten))].sort();
    if (list.length <= LIMITS.changedPathsShown) return list;
  }
  return [...list.slice(0, LIMITS.changedPathsShown), `(${list.length - LIMITS.changedPathsShown} more)`];
}
