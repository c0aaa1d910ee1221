// A process with all that it starts: a process group, or on Windows a job object. Its id is that of its first process.
import { IS_LINUX, IS_WINDOWS } from "../../core/platform.ts";
import { ignoringCtrlC, Job } from "./windows_jobs.ts";
import { type Child, spawnOnWindows, type StartOptions } from "./windows_spawn.ts";

export type { Child };

const GROUP_END_MS = 5_000;

/** Only Windows has any. Each stays until its last process has gone. */
const jobs = new Map<number, Job>();

/** Starts a group that a terminal's Ctrl-C does not reach. */
export function spawnGroup(program: string, options: StartOptions): Child {
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  if (!IS_WINDOWS) return new Deno.Command(program, { ...options, ...pipes, clearEnv: true, detached: true }).spawn();
  // A detached process has no console there, so each program that it started would open a window.
  const child = ignoringCtrlC(() => spawnOnWindows(program, options));
  try {
    jobs.set(child.pid, new Job(child.pid));
  } catch (error) {
    child.kill("SIGKILL");
    throw error;
  }
  return child;
}

export function killGroup(group: number): void {
  if (IS_WINDOWS) return void endJob(group);
  try {
    Deno.kill(-group, "SIGKILL");
  } catch {
    // The whole group has ended already.
  }
}

/**
 * Waits until the processes of a group that has been killed can write no more. The first process of a bubblewrap
 * sandbox is in the group, and outlives all the others.
 */
export async function groupEnded(group: number): Promise<void> {
  if (IS_WINDOWS) return await endJob(group);
  const deadline = performance.now() + GROUP_END_MS;
  while (hasLiveMember(group) && performance.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 2));
}

function hasLiveMember(group: number): boolean {
  try {
    Deno.kill(-group, "SIGKILL");
  } catch {
    return false;
  }
  if (!IS_LINUX) return true;
  // In a container, a process that has ended may never be reaped. Ids are given out in a circle, and only those since the
  // group's own can belong to it.
  const latest = Number(Deno.readTextFileSync("/proc/loadavg").split(" ").at(-1));
  const isNewer = (pid: number) => latest >= group ? pid >= group : pid >= group || pid <= latest;
  const isLive = (pid: number) => statusField(pid, /^State:\t[^Z].*?^NSpgid:\s+(\d+)/ms) === group;
  return Array.from(Deno.readDirSync("/proc"), ({ name }) => Number(name)).filter(isNewer).some(isLive);
}

/** Kills the processes of a job object, if the group is one, and waits until they have gone. */
async function endJob(group: number): Promise<void> {
  const job = jobs.get(group);
  await job?.end();
  if (jobs.get(group) === job) jobs.delete(group);
}

export function residentBytesOfJob(group: number): number {
  return jobs.get(group)?.residentBytes() ?? 0;
}

/** A number from a process's status on Linux, or 0 if the process has gone. */
export function statusField(pid: number, field: RegExp): number {
  try {
    return Number(field.exec(Deno.readTextFileSync(`/proc/${pid}/status`))?.[1] ?? 0);
  } catch {
    return 0;
  }
}
