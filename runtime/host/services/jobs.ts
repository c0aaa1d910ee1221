// `ctx.jobs`, by which a tool follows its caller's jobs, and `ctx.output.keep`, which makes a job of a call's output.
import type { Call } from "../../calls/call.ts";
import { isOneShot, Job, type Jobs } from "../../calls/jobs.ts";
import type { Waiting } from "../../calls/nested_calls.ts";
import { reportOutput } from "../../calls/output.ts";
import { progressOf, requireCapability, type RunningCall } from "../../calls/services.ts";
import { untilAborted } from "../../core/async.ts";
import type { JobPage } from "../../core/frames.ts";
import type { JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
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
  const visible = jobs.visibleTo(call);
  if (input.action === "list") {
    return {
      success: true,
      data: visible.map(({ info: { changed: _, ...brief } }) => brief),
    };
  }

  const { action, offset } = input;
  if (offset !== undefined && !(Number.isSafeInteger(offset) && Number(offset) >= 0)) {
    throw new ToolError("An offset is a whole number, 0 or more.", "INVALID_INPUT");
  }
  const job = visible.find(({ id }) => id === input.job);
  if (!job) throw unknownJob(input.job, visible);
  if (action === "stop") await waiting.deadline.hold(() => job.stop("its caller asked for that"));
  if (action === "wait") await waiting.deadline.hold(() => waitFor(job, call, waiting.signal));

  // A page that the tool's own limit cut would leave a gap before the next.
  const size = Math.min(PAGE_CHARS, Math.ceil(call.spec.limits.outputBytes / BYTES_PER_CHAR));
  const unasked = action === "output" ? 0 : job.output.end - size;
  return { success: true, data: pageOf(job, Number(offset ?? unasked), size) };
}

async function waitFor(job: Job, call: Call, signal: AbortSignal): Promise<void> {
  using _reporter = reportOutput(job.output, progressOf(call));
  await untilAborted(job.ended, AbortSignal.any([signal, AbortSignal.timeout(LIMITS.jobWaitMs)]));
}

function pageOf({ info, output: log }: Job, wanted: number, size: number): JobPage {
  const offset = Math.min(Math.max(wanted, log.start), log.end);
  // The first half of a character waits for the next page.
  const output = log.slice(offset, offset + size).replace(/(?<=.)[\ud800-\udbff]$/s, "");
  const nextOffset = offset + output.length;
  return { ...info, offset, nextOffset, total: log.end, output: output.toWellFormed() };
}

function unknownJob(id: unknown, visible: Job[]): ToolError {
  const known = visible.length > 0 ? `Yours are ${visible.map(({ id }) => id).join(", ")}.` : "You have none.";
  return new ToolError(`There is no job ${JSON.stringify(String(id).slice(0, 100))}. ${known}`, "NOT_FOUND");
}
