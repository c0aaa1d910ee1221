// A process with all that it starts: a process group, or on Windows a job object. Its id is that of its first process.
import { IS_WINDOWS } from "../../core/platform.ts";
import { ignoringCtrlC, Job } from "./windows_jobs.ts";

/** Only Windows has any. Each stays until its last process has gone. */
const jobs = new Map<number, Job>();

/** Starts a group that a terminal's Ctrl-C does not reach. */
export function spawnGroup(program: string, options: Deno.CommandOptions): Deno.ChildProcess {
  if (!IS_WINDOWS) return new Deno.Command(program, { ...options, detached: true }).spawn();
  // A detached process has no console there, so each program that it started would open a window.
  const child = ignoringCtrlC(() => new Deno.Command(program, options).spawn());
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

/** Kills the processes of a job object, if the group is one, and waits until they have gone. */
export async function endJob(group: number): Promise<void> {
  const job = jobs.get(group);
  await job?.end();
  if (jobs.get(group) === job) jobs.delete(group);
}

export function residentBytesOfJob(group: number): number {
  return jobs.get(group)?.residentBytes() ?? 0;
}
