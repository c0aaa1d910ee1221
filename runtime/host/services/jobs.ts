// `ctx.jobs`, by which a tool follows its caller's jobs, and `ctx.output.keep`, which makes a job of a call's output.
import type { Call } from "../../calls/call.ts";
import { isOneShot, Job, type Jobs, whoseJobs } from "../../calls/jobs.ts";
import type { Waiting } from "../../calls/nested_calls.ts";
import { reportOutput } from "../../calls/output.ts";
import { progressOf, requireCapability, type RunningCall } from "../../calls/services.ts";
import type { JobInfo } from "../../core/frames.ts";
import type { JsonObject } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";

const PAGE_CHARS = 16_000;
/** JSON takes up to this many bytes for a character. */
const BYTES_PER_CHAR = 6;

export function keepOutput(jobs: Jobs, running: RunningCall): CallResult {
  const { call, output } = running;
  if (call.job || !output || isOneShot(call)) return { success: true, data: null };
  if (!running.keptAs) {
    const job = new Job(call, output.log);
    jobs.add(job);
    job.finish({ state: "ended" });
    running.keptAs = job.id;
  }
  return { success: true, data: running.keptAs };
}

export async function followJobs(jobs: Jobs, call: Call, input: JsonObject, waiting: Waiting): Promise<CallResult> {
  requireCapability(call, "jobs");
  const { action, offset } = input;
  if (action === "list") return { success: true, data: await listJobs(jobs, call, waiting.signal) };
  if (offset !== undefined && !(Number.isSafeInteger(offset) && Number(offset) >= 0)) {
    throw new ToolError("An offset is a whole number, 0 or more.", "INVALID_INPUT");
  }

  // A page that the tool's own limit cut would leave a gap before the next.
  const size = Math.min(PAGE_CHARS, Math.ceil(call.spec.limits.outputBytes / BYTES_PER_CHAR));
  const query = { ...whoseJobs(call), job: input.job, action, offset: offset as number | undefined, size };
  const job = jobs.find(query);
  const follow = async () => {
    if (!job) return await jobs.remote?.follow(query, waiting.signal);
    using _reporter = action === "wait" ? reportOutput(job.output, progressOf(call)) : undefined;
    return await job.follow(query, waiting.signal);
  };
  const page = await (action === "stop" || action === "wait" ? waiting.deadline.hold(follow) : follow());
  if (!page) throw unknownJob(input.job, await listJobs(jobs, call, waiting.signal), jobs.remote !== undefined);
  return { success: true, data: page };
}

async function listJobs(jobs: Jobs, call: Call, signal: AbortSignal): Promise<JobInfo[]> {
  const whose = whoseJobs(call);
  const remote = await jobs.remote?.list(whose, signal) ?? [];
  const all = [...jobs.list(whose).map(({ info }) => info), ...remote];
  // Without this, the order would depend on which replica was asked.
  if (remote.length > 0) all.sort((a, b) => Date.parse(a.started) - Date.parse(b.started));
  return all.map(({ changed: _, ...brief }) => brief);
}

function unknownJob(id: unknown, visible: JobInfo[], isServer: boolean): ToolError {
  const known = visible.length > 0 ? `Yours are ${visible.map(({ job }) => job).join(", ")}.` : "You have none.";
  const why = isServer ? " A job ends with the server that ran it." : "";
  return new ToolError(`There is no job ${JSON.stringify(String(id).slice(0, 100))}. ${known}${why}`, "NOT_FOUND");
}
