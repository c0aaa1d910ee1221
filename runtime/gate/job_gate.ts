// The gate's steps for a call with `background: true`. It is approved first, answers at once, and goes on as a job.
import type { Authorization } from "../approvals/approvals.ts";
import { Redactor } from "../approvals/redactor.ts";
import { withoutSecrets } from "../audit/secrets.ts";
import { argumentsInBrief } from "../audit/summary.ts";
import { type Call, secretsOf } from "../calls/call.ts";
import { briefly } from "../calls/commands.ts";
import type { Executor } from "../calls/executor.ts";
import { type JobRun, runJob } from "../calls/job_run.ts";
import { type Ending, isOneShot, Job, type Jobs, runningJobs } from "../calls/jobs.ts";
import { OutputLog } from "../calls/output.ts";
import { verdictOn } from "../calls/verdict.ts";
import { canonicalJson, isObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, failureOf, type Success, ToolError } from "../core/result.ts";
import { deniedChanges, prepareToDecide, type Verdict } from "../policy/decide.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { HomeFolders } from "../state/home.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import type { AuditRecorder } from "./audit_recorder.ts";
import type { Authorizer } from "./authorizer.ts";
import { dryRun } from "./dry_run.ts";
import type { RateSlot } from "./rate_limit.ts";

interface Dependencies {
  authorizer: Authorizer;
  executor: Executor;
  sandbox: Sandbox;
  home: HomeFolders;
  workspaces: WorkspaceRegistry;
  jobs: Jobs;
  warn(line: string): void;
}

const POLICY_CHECK_MS = 1_000;
const STOP_CHECK_MS = 250;

export class JobGate {
  constructor(private readonly parts: Dependencies) {}

  /** Throws to refuse the call. What goes wrong later is the job's `error`. */
  async start(
    asking: { call: Call; verdict: Verdict; recorder: AuditRecorder },
    rateSlot: RateSlot,
  ): Promise<Success> {
    const { authorizer, executor, jobs } = this.parts;
    const { call, verdict, recorder } = asking;
    if (call.caller.dryRun) return await dryRun(executor, call, verdict, undefined);
    if (isOneShot(call)) {
      throw new ToolError(
        'A job ends with toolcrib, and "toolcrib call" ends at once, so nothing was run. Leave out background, or ' +
          'start the job in "toolcrib repl", a script or an MCP client.',
        "INVALID_INPUT",
      );
    }
    jobs.requireRoom(call);
    const authorization = await authorizer.authorize(asking);
    await rateSlot.spend();

    // Another job may have started, or the caller may have left, while a person was asked.
    jobs.requireRoom(call);
    const job = new Job(call, new OutputLog());
    recorder.note({ job: job.id });
    using stack = new DisposableStack();
    stack.use(this.#publish(job, call));
    const endRecorder = recorder.forJob();
    jobs.add(job);
    const published = stack.move();
    job.ended.then(() => published.dispose()).catch(() => {});
    this.#runToEnd(job, asJob(call, job), authorization, endRecorder);
    return { success: true, data: { job: job.id } };
  }

  /** Shows the job to the console, which may ask for it to be stopped. */
  #publish(job: Job, call: Call): Disposable {
    const { subject, context, through, caller: { frontend, client, principal, person } } = call;
    const published = runningJobs(this.parts.home).publish({
      tool: subject.name,
      command: argumentsInBrief(new Redactor(call).args),
      workspace: context.workspace.path,
      started: job.info.started,
      frontend,
      client,
      principal,
      person: person?.name,
      through: through.length > 0 ? through : undefined,
    });
    const timer = setInterval(
      () => published.message() && job.stop("the user stopped it in the console"),
      STOP_CHECK_MS,
    );
    const stack = new DisposableStack();
    stack.use(published);
    stack.defer(() => clearInterval(timer));
    return stack;
  }

  /** Never rejects. */
  async #runToEnd(job: Job, call: Call, authorization: Authorization, recorder: AuditRecorder): Promise<void> {
    const { warn } = this.parts;
    const timer = setInterval(() => this.#stopIfForbidden(job, call), POLICY_CHECK_MS);
    const run = await this.#run(call, authorization).catch((error): JobRun => ({
      result: failureOf(error),
      notices: [],
    }));
    clearInterval(timer);
    const { result: outcome, recorded, denial } = run;
    recorder.note({ status: endingOf(outcome).status, changed: recorded?.paths, changeId: recorded?.id.toString() });
    const wasTold = job.signal.aborted && !outcome.success && outcome.code === "CANCELLED";
    const result = recorder.end(wasTold ? failureOf(job.signal.reason) : outcome, warn);
    if (!result.success && !wasTold) warn(`Job ${job.id}: ${result.error}`);
    if (denial) warn(`Job ${job.id}: ${denial}`);
    job.finish({ ...endingOf(result), ...withoutSecrets(changesOf(run), secretsOf(call)) });
  }

  async #run(call: Call, { isOwnYes }: Authorization): Promise<JobRun> {
    const { executor, sandbox, home } = this.parts;
    const { masksPaths } = await sandbox.wall();
    return await runJob(executor, call, { home, confirmed: isOwnYes, masksPaths });
  }

  async #stopIfForbidden(job: Job, call: Call): Promise<void> {
    // A policy that is not valid, as in the middle of an edit, says nothing new about the job.
    const context = await this.parts.workspaces.current(call.context.workspace.name).catch(() => call.context);
    if (context === call.context) return;
    const why = await objectionTo({ ...call, context }, call).catch(() => "the policy can no longer judge it");
    if (why === undefined || !job.isRunning || job.signal.aborted) return;
    this.parts.warn(`Job ${job.id} is stopped, because ${why}.`);
    job.stop(why);
  }
}

/** The call, cut loose from the request that made it. Only the policy's own time limit holds for it. */
function asJob(call: Call, job: Job): Call {
  const { spec, context, caller } = call;
  const limits = { ...spec.limits, timeoutMs: context.policy.limits.timeoutMs ?? LIMITS.jobMs };
  const unheard = { onProgress: undefined, onLog: undefined, confirm: undefined, ask: undefined, showForm: undefined };
  return {
    ...call,
    job,
    spec: { ...spec, limits },
    caller: { ...caller, ...unheard, patience: undefined, signal: job.signal },
  };
}

/** A clause that says why a job cannot go on under a new policy, if it cannot. */
async function objectionTo(now: Call, started: Call): Promise<string | undefined> {
  const { context, subject, args, caller: { principal, person, feature } } = now;
  if (isAdmitted(started) && !isAdmitted(now)) {
    return `the policy no longer gives ${person ? `${person.name} their` : `the token ${principal} its`} feature`;
  }
  await prepareToDecide(context.policy, subject, args, feature);
  const { permission, reason } = verdictOn(now);
  if (permission === "DENY") return `the policy now denies it: ${reason}`;
  if (confinementOf(now) !== confinementOf(started)) return "the policy has changed what it may reach";
}

function isAdmitted({ context: { policy }, caller }: Call): boolean {
  const entries = caller.person ? policy.auth?.features : policy.tokens.filter(({ name }) => name === caller.principal);
  return entries?.some(({ featureName }) => featureName === caller.featureName) ?? false;
}

function confinementOf({ context, tool, subject, caller }: Call): string {
  const { policy } = context;
  const { grants } = context.specOf(tool, caller);
  const protection = [policy.protect, policy.unprotect, policy.pinnedProtect, deniedChanges(policy, subject)];
  return canonicalJson([grants, protection]);
}

function endingOf(result: CallResult): Ending {
  if (!result.success) return { state: result.code === "CANCELLED" ? "stopped" : "failed", error: result.error };
  const { status, hint } = isObject(result.data) ? result.data : {};
  return { state: "ended", ...typeof status === "number" && { status }, ...typeof hint === "string" && { hint } };
}

function changesOf({ recorded, notices, denial }: JobRun): Partial<Ending> {
  const notice = [denial ?? [], notices].flat().join(" ");
  return {
    ...recorded && { changed: briefly(recorded.paths), changeId: String(recorded.id) },
    ...notice && { notice },
  };
}
