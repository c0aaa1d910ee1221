// A job is a call that its caller can come back to: one that runs in the background, or one whose output was cut.
import { join } from "node:path";
import { untilAborted } from "../core/async.ts";
import type { JobInfo, JobPage } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import { LiveRecords } from "../state/live_records.ts";
import { type Call, throwIfCancelled } from "./call.ts";
import type { Caller } from "./caller.ts";
import type { OutputLog } from "./output.ts";

/** How much of a command a listing shows. */
const COMMAND_CHARS = 200;

export type Ending = Omit<JobInfo, "job" | "command" | "started">;

/** What other processes see of a job that is running. */
export interface RunningJob extends Pick<Caller, "frontend" | "client" | "principal"> {
  person?: string;
  tool: string;
  /** Without its secrets. */
  command: string;
  workspace: string;
  started: string;
  through?: string[];
}

/** Whose jobs a call may see. */
export type Whose = Pick<Job, "owner" | "scope">;

/** What a call wants of one job. It is JSON, since another replica may have that job. */
export interface JobQuery extends Whose {
  job: unknown;
  action: unknown;
  offset?: number;
  /** The most characters of output to give. */
  size: number;
}

/** The jobs of the other replicas. */
export interface RemoteJobs {
  list(whose: Whose, signal: AbortSignal): Promise<JobInfo[]>;
  /** Gives nothing if none of them has the job. */
  follow(query: JobQuery, signal: AbortSignal): Promise<JobPage | undefined>;
}

/** The running jobs of every process that shares the state. */
export function runningJobs(home: HomeFolders): LiveRecords<RunningJob, { stop: true }> {
  return new LiveRecords(join(home.state, "jobs"), 1);
}

export class Job {
  readonly id = `j${crypto.randomUUID().slice(0, 6)}`;
  readonly owner: string;
  readonly scope: string;
  readonly #command: string;
  readonly #started = new Date().toISOString();
  readonly #stopper = new AbortController();
  readonly #ended = Promise.withResolvers<void>();
  #ending?: Ending;

  constructor(call: Call, readonly output: OutputLog) {
    const { tool: { manifest }, args: { command } } = call;
    const showsCommand = typeof command === "string" && manifest.sensitive.length === 0;
    this.owner = ownerOf(call.caller);
    this.scope = scopeOf(call);
    this.#command = showsCommand ? command.slice(0, COMMAND_CHARS).toWellFormed() : manifest.name;
  }

  get info(): JobInfo {
    return { job: this.id, state: "running", ...this.#ending, started: this.#started, command: this.#command };
  }

  get isRunning(): boolean {
    return this.#ending === undefined;
  }

  /** Aborts when the job is told to stop. Its reason is the error that says why. */
  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  /** Resolves once its programs have ended, and its changes and its end are recorded. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  /** `why` is a clause, such as "its caller left". */
  stop(why: string): Promise<void> {
    this.#stopper.abort(new ToolError(`The job was stopped, because ${why}.`, "CANCELLED"));
    return this.ended;
  }

  /** Stops the job or waits for it, if the action says so, and gives a page of its output. */
  async follow({ action, offset: wanted, size }: JobQuery, signal: AbortSignal): Promise<JobPage> {
    if (action === "stop") await this.stop("its caller asked for that");
    if (action === "wait") {
      await untilAborted(this.ended, AbortSignal.any([signal, AbortSignal.timeout(LIMITS.jobWaitMs)]));
    }
    const log = this.output;
    const unasked = action === "output" ? 0 : log.end - size;
    const offset = Math.min(Math.max(wanted ?? unasked, log.start), log.end);
    // The first half of a character waits for the next page.
    const output = log.slice(offset, offset + size).replace(/(?<=.)[\ud800-\udbff]$/s, "");
    const nextOffset = offset + output.length;
    return { ...this.info, offset, nextOffset, total: log.end, output: output.toWellFormed() };
  }

  finish(ending: Ending): void {
    this.#ending = ending;
    this.#ended.resolve();
  }
}

/** The jobs of one host, oldest first. */
export class Jobs implements AsyncDisposable {
  remote?: RemoteJobs;
  readonly #jobs = new Set<Job>();

  list({ owner, scope }: Whose): Job[] {
    return [...this.#jobs].filter((job) => job.owner === owner && job.scope === scope);
  }

  find(query: JobQuery): Job | undefined {
    return this.list(query).find(({ id }) => id === query.job);
  }

  /** Throws unless the caller is still there, and may start one more job. */
  requireRoom(call: Call): void {
    throwIfCancelled(call);
    const running = [...this.#jobs].filter(({ owner, isRunning }) => isRunning && owner === ownerOf(call.caller));
    if (running.length < LIMITS.runningJobs) return;
    throw new ToolError(`${LIMITS.runningJobs} jobs are running already. Stop one with shell_job.`, "LIMIT");
  }

  add(job: Job): void {
    this.#jobs.add(job);
    job.ended.then(() => this.#forgetOldest(job));
  }

  /** A token's jobs outlast its sessions, since a client may connect again. Nobody could reach any others. */
  endSession(session: string): void {
    for (const job of this.#jobs) {
      if (job.owner === ownerOf({ session })) job.stop("its caller left").then(() => this.#jobs.delete(job));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#jobs, (job) => job.stop("toolcrib ended")));
  }

  /** Keeps the jobs that have ended within their limits. A long job that has only just ended counts as the newest. */
  #forgetOldest(latest: Job): void {
    if (this.#jobs.delete(latest)) this.#jobs.add(latest);
    const ended = () => [...this.#jobs].filter(({ isRunning }) => !isRunning);
    const own = ended().filter(({ owner }) => owner === latest.owner);
    for (const job of own.slice(0, -LIMITS.endedJobs)) this.#jobs.delete(job);
    let kept = 0;
    for (const job of ended().reverse()) {
      kept += job.output.end - job.output.start;
      if (kept > LIMITS.allJobOutputChars) this.#jobs.delete(job);
    }
  }
}

/** Whether the host ends with this call, so that nobody could come back to a job. */
export function isOneShot({ caller, through }: Call): boolean {
  return caller.frontend === "cli" && through.length === 0;
}

export function ownerOf({ principal, session }: Pick<Caller, "principal" | "session">): string {
  return principal === undefined ? `session ${session}` : `token ${principal}`;
}

export function whoseJobs(call: Call): Whose {
  return { owner: ownerOf(call.caller), scope: scopeOf(call) };
}

/** Another feature or workspace has other rules, which might not have allowed the command. */
function scopeOf({ caller, context }: Call): string {
  return [context.workspace.path, caller.feature].join("\n");
}
