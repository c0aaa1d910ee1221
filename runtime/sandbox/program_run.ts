// Runs one call of a tool that has programs or native code. Its process is never reused: the programs must end with
// the call, and the mounts cover only the protected paths that were there when it started.
import { infoAt } from "../core/files/disk.ts";
import type { Request } from "../core/frames.ts";
import { identityAt } from "../core/files/statx.ts";
import { LIMITS } from "../core/limits.ts";
import { isAtOrBeneath } from "../core/platform.ts";
import { hasFailed, ToolError } from "../core/result.ts";
import type { Confinement } from "./confinement.ts";
import { masksMissSpellings } from "./folding_disk.ts";
import { GitSession } from "./git_session.ts";
import { guardPaths } from "./guard_paths.ts";
import type { ProcessNetwork } from "./network/process_network.ts";
import { type CallHandlers, exchange, type Outcome, withNotice } from "./process/exchange.ts";
import type { Plan } from "./process/launch.ts";
import { isOwnCode, type ProcessSpec, type Run, type StartedAhead } from "./process/process_spec.ts";
import { groupEnded } from "./process/process_group.ts";
import type { ToolProcess } from "./process/tool_process.ts";
import { toolchainOf } from "./toolchain/toolchain.ts";
import type { Wall } from "./walls/wall.ts";
import { holdsEntries } from "./walls/wall_spec.ts";

/** What the sandbox provides for the call. */
export interface ProgramParts {
  /** It gains the toolchain, git's folders and the proxy before the process starts. */
  confinement: Confinement;
  wall: Wall;
  /** toolcrib's state folder. */
  state: string;
  openNetwork(): Promise<ProcessNetwork | undefined>;
  plan(placeholders?: string[]): Plan;
  start(plan: Plan): ToolProcess;
}

/** Gives nothing if the process would get a port or a certificate of its own, which no later call could have. */
export async function startAhead(spec: ProcessSpec, run: Run, parts: ProgramParts): Promise<StartedAhead | undefined> {
  if (spec.grants.boundSecrets) return undefined;
  using network = await openNetwork(spec, run, parts);
  if (network && !network.attach) return undefined;
  const git = await beginGit(spec, run, parts);
  await git?.markIndexes();
  const plan = parts.plan();
  const key = keyOf(plan, run);
  const process = parts.start(plan);
  process.send({ type: "rehearse" });
  return { process, key, git };
}

/**
 * Two processes with the same key are confined alike. A mount belongs to a file and not to its name, so replacing a secret
 * uncovers it. Only the overlay's folders are watched, so the key holds the identity of every other path.
 */
function keyOf(plan: Plan, { overlay }: Run): string {
  const isWatched = (path: string) => overlay?.mounts.some(({ lower }) => isAtOrBeneath(path, lower));
  const paths = new Set(plan.launch.argv.filter((word) => word.startsWith("/") && !isWatched(word)));
  return JSON.stringify([plan, Array.from(paths, identityAt)]);
}

export async function runPrograms(
  spec: ProcessSpec,
  run: Run,
  request: Request,
  handlers: CallHandlers,
  parts: ProgramParts,
): Promise<Outcome> {
  const { confinement, wall, state } = parts;
  using network = await openNetwork(spec, run, parts);
  const { masksPaths } = wall;
  await using ownGit = await beginGit(spec, run, parts);
  let git = ownGit;
  const canWrite = spec.grants.rawWrite || spec.grants.shell?.write.length || !wall.isKernel;
  const hasSoundMasks = masksPaths && !(canWrite && masksMissSpellings(wall, confinement.workspace!));
  const guard = canWrite ? guardPaths(confinement, state, hasSoundMasks, git?.mayUpdate) : undefined;
  git?.access.unmounted.push(...guard?.unmounted ?? []);
  let outcome: Outcome;
  let repairs: string[];
  let attached: Promise<string | undefined> | undefined;
  const start = (process = parts.start(parts.plan(guard?.placeholders))) => {
    attached = network?.attach?.(process.pid);
    return process;
  };
  let process: ToolProcess | undefined;
  try {
    const { ahead } = run;
    if (ahead?.process.usable && ahead.key === keyOf(parts.plan(guard?.placeholders), run)) {
      process = start(ahead.process);
      git = ahead.git;
    } else if (ahead) await discard(ahead);
    // toolcrib's own code does nothing until it is asked to, so it can load while the host prepares.
    if (run.beforeRun && !run.isJob && isOwnCode(spec)) process = start();
    await run.beforeRun?.(guard?.placeholders.filter(isEmptyFolder) ?? []);
    await git?.markIndexes();
    using watch = run.isJob
      ? await (await import("./job_watch.ts")).JobWatch.start(confinement, wall, spec.guestConfig.protection, guard)
      : undefined;
    const running = process = process?.usable ? process : start();
    await attached;
    const serve = (handlers: CallHandlers) => exchange(running, request, spec.limits.timeoutMs, handlers);
    outcome = await (watch ? watch.over(process, handlers, serve) : serve(handlers));
    await process.end();
    network?.[Symbol.dispose]();
    await groupEnded(process.pid);
    const leftBehind = await git?.end() ?? [];
    await run.afterExit?.(leftBehind);
  } finally {
    await process?.end();
    repairs = guard?.release() ?? [];
  }
  const problem = hasFailed(outcome.result) ? await attached ?? network?.takeProblem() : undefined;
  if (repairs.length === 0) return withNotice(withNotice(outcome, problem), confinement.toolchain?.notice);
  const shown = repairs.slice(0, LIMITS.reportedProblems).join(" ");
  const total = repairs.length > LIMITS.reportedProblems ? ` That is ${repairs.length} paths in all.` : "";
  throw new ToolError(`The call ran, but: ${shown}${total}`, "NOT_PERMITTED");
}

async function openNetwork(spec: ProcessSpec, run: Run, parts: ProgramParts): Promise<ProcessNetwork | undefined> {
  const { confinement, wall } = parts;
  if (spec.grants.run.length > 0) confinement.toolchain = toolchainOf(confinement, wall.isKernel, run.egress?.mayFetch);
  const network = await parts.openNetwork();
  confinement.proxy = network?.access;
  return network;
}

async function beginGit(spec: ProcessSpec, run: Run, parts: ProgramParts): Promise<GitSession | undefined> {
  const { confinement, wall: { masksPaths }, state } = parts;
  if (spec.grants.run.length === 0) return undefined;
  const git = await GitSession.begin(confinement, run, { state, masksPaths });
  confinement.git = git.access;
  return git;
}

/** Leaves its overlay unmounted and unmarked, so that another process can have it. */
async function discard({ process, git }: StartedAhead): Promise<void> {
  await process.end();
  await groupEnded(process.pid);
  await git?.end();
}

function isEmptyFolder(path: string): boolean {
  return infoAt(path)?.isDirectory === true && !holdsEntries(path);
}
