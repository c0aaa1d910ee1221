// Runs a job on the real files, within a checkpoint. Its changes are recorded when it ends, and never put back: after so
// long a time, many of them may be the user's.
import { resolve } from "node:path";
import type { Checkpoint } from "../changes/checkpoint/checkpoint.ts";
import { ownFileTest } from "../changes/command_paths.ts";
import { isWithin } from "../core/files/relative_path.ts";
import { failureOf, ToolError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import { protectedPathsOf } from "../workspace/protected_paths.ts";
import { type Call, runsCommands, throwIfCancelled } from "./call.ts";
import { takeCheckpoint } from "./checkpoint_run.ts";
import { attempt, type CommandRun } from "./commands.ts";
import type { Executor } from "./executor.ts";
import { verdictOn } from "./verdict.ts";

export interface JobRun extends CommandRun {
  /** A sentence, if the policy denies some of the recorded changes. */
  denial?: string;
}

interface Options {
  home: HomeFolders;
  /** A person has approved this very call. */
  confirmed?: boolean;
  /** The wall hides protected files from the job. */
  masksPaths: boolean;
}

export async function runJob(executor: Executor, call: Call, options: Options): Promise<JobRun> {
  const { workspace, protection } = call.context;
  await using checkpoint = runsCommands(call) ? await takeCheckpoint(call, options.home, []) : undefined;
  throwIfCancelled(call);
  // The job's masks must last, so they come from a scan of the workspace as it is now.
  call.context.expireScans();
  const protectedPaths = await protectedPathsOf(call, { confirmed: options.confirmed });
  const isOwnFile = ownFileTest(protection);

  let settled: Omit<JobRun, "result"> = { notices: [] };
  // What the job was kept from has been changed by the user, or is about to be set aside.
  const keptFrom = [...protectedPaths.startup];
  const beforeRun = (placeholders: string[]) => void keptFrom.push(...placeholders);
  const afterExit = async () => {
    const isLeftOut = (path: string) =>
      isOwnFile(path, true) || keptFrom.some((place) => isWithin(resolve(workspace.path, path), place)) ||
      (options.masksPaths && protection.restrictionOn(path) === "hidden");
    if (checkpoint) settled = await record(checkpoint, call, isLeftOut);
  };
  const { result, changes } = await attempt(executor, call, { protectedPaths, beforeRun, afterExit });
  if (!changes) return { ...settled, result };
  const refusal = new ToolError("A job cannot change files through ctx.files, so those changes were not made.");
  return { ...settled, result: failureOf(refusal) };
}

async function record(
  checkpoint: Checkpoint,
  call: Call,
  isLeftOut: (path: string) => boolean,
): Promise<Omit<JobRun, "result">> {
  const { paths: differing, uncovered } = await checkpoint.compare();
  const notices = uncovered ? [uncovered] : [];
  const paths = new Set(differing.filter((path) => !isLeftOut(path)));
  const id = await checkpoint.record((path) => paths.has(path));
  if (id === undefined) return { notices };
  notices.unshift("The change also holds what the user saved while the job ran.");
  const { permission, reason } = verdictOn(call, { paths, command: "checkpoint" });
  const denial = permission === "DENY"
    ? `The policy denies some of its changes (${reason}), and they were not put back. They are in change ${id}.`
    : undefined;
  return { notices, denial, recorded: { id, paths: [...paths] } };
}
