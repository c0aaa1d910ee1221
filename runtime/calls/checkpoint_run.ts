// Runs a command on the real files, between a checkpoint and a comparison. What the policy does not allow is put back.
import { Checkpoint } from "../changes/checkpoint/checkpoint.ts";
import type { CommandChanges } from "../changes/command_changes.ts";
import { isGitUpdate, isInInstalledPackage, ownFileTest } from "../changes/command_paths.ts";
import { commit } from "../changes/commit.ts";
import { Journal } from "../changes/journal.ts";
import { stageUndo } from "../changes/undo.ts";
import { quietInfoAt } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { STARTUP_PATHS } from "../core/files/startup_files.ts";
import { messageOf, ToolError } from "../core/result.ts";
import type { Verdict } from "../policy/decide.ts";
import { widenedGlobs } from "../policy/rule_match.ts";
import type { HomeFolders } from "../state/home.ts";
import { boundsOf, type Call } from "./call.ts";
import { attempt, briefly, type CommandRun, halfUpdateError, listOf, rootsOf } from "./commands.ts";
import type { ExecutionResult, Executor } from "./executor.ts";
import { restrictionsOnChanges, verdictOn } from "./verdict.ts";

export interface CheckpointRun extends CommandRun {
  /** Set if the policy denies some of the changes. Those have been put back. */
  denial?: Verdict;
  /** What the tool staged through `ctx.files`, beside what its programs did. */
  staged?: ExecutionResult["changes"];
}

interface Options {
  home: HomeFolders;
  notify(line: string): void;
  /** A person has approved this very call. */
  confirmed?: boolean;
  /** Whether a verdict on some of the changes needs a yes that the call does not have. */
  needsYes(verdict: Verdict, paths: string[]): boolean;
}

export async function takeCheckpoint(call: Call, home: HomeFolders, placeholders: string[]): Promise<Checkpoint> {
  const { context, subject, caller: { principal } } = call;
  const rules = restrictionsOnChanges(call);
  // Git ignores a file such as .env, but it is often the only copy.
  const { hidden } = (await context.scan().current()).protectedPaths;
  const secrets = hidden.filter((path) => !isInInstalledPackage(path) && quietInfoAt(path)?.isFile)
    .flatMap((path) => relativeTo(context.workspace.path, path) ?? []);
  return await Checkpoint.take({
    home,
    journal: new Journal(home, context.workspace.path),
    author: { tool: subject.name, principal },
    reviewsGit: call.job === undefined,
    roots: rootsOf(call),
    excluded: [home.cache, ...placeholders],
    alsoCovers: [...rules.flatMap(({ changes = [] }) => changes.flatMap(widenedGlobs)), ...STARTUP_PATHS, ...secrets],
  });
}

export async function runInCheckpoint(executor: Executor, call: Call, options: Options): Promise<CheckpointRun> {
  await using held = new AsyncDisposableStack();
  let checkpoint: Checkpoint;
  const run: Omit<CheckpointRun, "result"> = { notices: [] };
  const { result, changes } = await attempt(executor, call, {
    confirmed: options.confirmed,
    isReviewed: true,
    async beforeRun(placeholders) {
      checkpoint = held.use(await takeCheckpoint(call, options.home, placeholders));
    },
    afterExit: (leftBehind) => settle(checkpoint, call, options, run, leftBehind),
  });
  return { ...run, result, staged: changes };
}

/** Files what is allowed, and takes back the rest. What only lacks a yes becomes `run.pending`. */
async function settle(
  checkpoint: Checkpoint,
  call: Call,
  options: Options,
  run: Omit<CheckpointRun, "result">,
  leftBehind: string[],
): Promise<void> {
  const { paths: differing, uncovered, gitHint } = await checkpoint.compareReviewed(options.notify);
  run.gitHint = gitHint;
  const { protection } = call.context;
  // Unless git has brought them, changes to tools and the policy are left to the snapshot, which sets them aside.
  const isLeftToSnapshot = isGitUpdate(differing) ? () => false : ownFileTest(protection);
  const paths = differing.filter((path) => !isLeftToSnapshot(path, true));
  if (uncovered) run.notices.push(uncovered);
  if (leftBehind.length > 0) {
    const all = new Set(paths);
    const id = await checkpoint.record((path) => all.has(path));
    if (id !== undefined) run.notices.push(putBackNotice(briefly(paths), await takeBack(call, id, options)));
    throw halfUpdateError(call, leftBehind);
  }
  const { denial, ...judged } = judge(call, paths, options);
  const denied = checkpoint.widen(judged.denied);
  const asked = checkpoint.widen(judged.asked).difference(denied);
  const allowed = new Set(paths).difference(denied).difference(asked);
  const id = await checkpoint.record((path) => allowed.has(path));
  if (id !== undefined) run.recorded = { id, paths: [...allowed] };

  const deniedId = denied.size > 0 ? await checkpoint.record((path) => denied.has(path)) : undefined;
  run.denial = denial;
  if (deniedId !== undefined) {
    const undoId = await takeBack(call, deniedId, options);
    run.notices.push(putBackNotice([...denied], undoId));
  }
  const askedId = asked.size > 0 ? await checkpoint.record((path) => asked.has(path)) : undefined;
  if (askedId === undefined) return;
  const undoId = await takeBack(call, askedId, options);
  run.heldBack = putBackNotice([...asked], undoId);
  const journal = new Journal(options.home, call.context.workspace.path);
  run.pending = (await stageUndo(journal, boundsOf(call), { id: String(undoId) })).changes as CommandChanges;
}

/** The changed paths that the policy denies, and those that need a yes. An update by git is kept whole or not at all. */
function judge(call: Call, paths: string[], { needsYes }: Options) {
  const verdictFor = (some: string[]) => verdictOn(call, { paths: new Set(some), command: "checkpoint" });
  const isAsked = (some: string[]) => {
    const verdict = verdictFor(some);
    return verdict.permission === "ASK_USER" && needsYes(verdict, some);
  };
  const isWhole = isGitUpdate(paths);
  const whole = verdictFor(paths);
  const denial = whole.permission === "DENY" ? whole : undefined;
  const denied = new Set(denial ? paths.filter((path) => isWhole || verdictFor([path]).permission === "DENY") : []);
  const rest = paths.filter((path) => !denied.has(path));
  const asked = new Set(rest.length > 0 && isAsked(rest) ? rest.filter((path) => isWhole || isAsked([path])) : []);
  return { denial, denied, asked };
}

/** Undoes a journal entry, and gives the id of that undo. */
async function takeBack(call: Call, id: number, { home, notify }: Options): Promise<number> {
  const journal = new Journal(home, call.context.workspace.path);
  const author = { tool: call.subject.name, principal: call.caller.principal };
  try {
    const { changes } = await stageUndo(journal, boundsOf(call), { id: String(id), putBack: true });
    return (await commit(changes, { journal, author, notify }))!;
  } catch (error) {
    const problem = `The command made changes that the policy does not allow, and they could not be put back`;
    throw new ToolError(`${problem}. They are change ${id}. ${messageOf(error)}`, "DENIED");
  }
}

function putBackNotice(paths: string[], undoId: number): string {
  return `${listOf(paths)} ${paths.length === 1 ? "was" : "were"} put back. What that displaced, which may be the ` +
    `user's own save, is kept: the user can run "toolcrib undo ${undoId}" to get it again.`;
}
