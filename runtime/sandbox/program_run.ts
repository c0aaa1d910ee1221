// Runs one call of a tool that has programs or native code. Its process is never reused: the programs must end with
// the call, and the mounts cover only the protected paths that were there when it started.
import { infoAt } from "../core/files/disk.ts";
import type { Request } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { hasFailed, ToolError } from "../core/result.ts";
import type { Confinement } from "./confinement.ts";
import { masksMissSpellings } from "./folding_disk.ts";
import { GitSession } from "./git_session.ts";
import { guardPaths } from "./guard_paths.ts";
import type { ProcessNetwork } from "./network/process_network.ts";
import { type CallHandlers, exchange, type Outcome, withNotice } from "./process/exchange.ts";
import type { ProcessSpec, Run } from "./process/process_spec.ts";
import { groupEnded } from "./process/process_group.ts";
import type { ToolProcess } from "./process/tool_process.ts";
import { toolchainOf } from "./toolchain/toolchain.ts";
import type { Wall } from "./walls/wall.ts";
import { holdsEntries } from "./walls/wall_spec.ts";

/** What the sandbox provides for the call. */
interface Parts {
  /** It gains the toolchain, git's folders and the proxy before the process starts. */
  confinement: Confinement;
  wall: Wall;
  /** toolcrib's state folder. */
  state: string;
  openNetwork(): Promise<ProcessNetwork | undefined>;
  start(placeholders?: string[]): ToolProcess;
}

export async function runPrograms(
  spec: ProcessSpec,
  run: Run,
  request: Request,
  handlers: CallHandlers,
  parts: Parts,
): Promise<Outcome> {
  const { confinement, wall, state } = parts;
  if (spec.grants.run.length > 0) confinement.toolchain = toolchainOf(confinement, wall.isKernel, run.egress?.mayFetch);
  using network = await parts.openNetwork();
  confinement.proxy = network?.access;
  const { masksPaths } = wall;
  await using git = spec.grants.run.length > 0
    ? await GitSession.begin(confinement, run, { state, masksPaths })
    : undefined;
  confinement.git = git?.access;
  const canWrite = spec.grants.rawWrite || spec.grants.shell?.write.length || !wall.isKernel;
  const hasSoundMasks = masksPaths && !(canWrite && masksMissSpellings(wall, confinement.workspace!));
  const guard = canWrite ? guardPaths(confinement, state, hasSoundMasks, git?.mayUpdate) : undefined;
  git?.access.unmounted.push(...guard?.unmounted ?? []);
  let outcome: Outcome;
  let repairs: string[];
  let attached: Promise<string | undefined> | undefined;
  const start = () => {
    const process = parts.start(guard?.placeholders);
    attached = network?.attach?.(process.pid);
    return process;
  };
  let process: ToolProcess | undefined;
  try {
    // toolcrib's own code does nothing until it is asked to, so it can load while the host prepares.
    if (run.beforeRun && !run.isJob && (spec.isBuiltIn || spec.code.template)) process = start();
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

function isEmptyFolder(path: string): boolean {
  return infoAt(path)?.isDirectory === true && !holdsEntries(path);
}
