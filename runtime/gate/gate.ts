import type { AuditLog } from "../audit/log.ts";
import { asksForJob } from "../calls/arguments.ts";
import { type Call, type CallRequest, isPreviewed, onlyReads, runsCommands } from "../calls/call.ts";
import type { Executor } from "../calls/executor.ts";
import type { CallObserver } from "../calls/observer.ts";
import type { PendingChanges } from "../changes/change_set.ts";
import { Journal } from "../changes/journal.ts";
import { bypassesFlags } from "../core/manifest.ts";
import { type CallResult, failureOf, type Success } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import type { Store } from "../state/store.ts";
import type { ToolList } from "../workspace/tool_list.ts";
import { AuditRecorder } from "./audit_recorder.ts";
import type { Authorizer } from "./authorizer.ts";
import type { CommandGate } from "./command_gate.ts";
import { dryRun } from "./dry_run.ts";
import type { Hooks } from "./hooks.ts";
import type { JobGate } from "./job_gate.ts";
import type { NetworkGate } from "./network_gate.ts";
import { reserveSlot } from "./rate_limit.ts";
import { enforcePolicy, resolveCall } from "./resolve_call.ts";
import { WriteQueue } from "./write_queue.ts";

/** The one way in. Every call, from any front end, script or tool, goes through `handleCall`. */
export class Gate {
  readonly #writeQueue: WriteQueue;

  constructor(
    private readonly tools: ToolList,
    private readonly hooks: Hooks,
    private readonly authorizer: Authorizer,
    private readonly executor: Executor,
    private readonly audit: AuditLog,
    private readonly home: HomeFolders,
    private readonly store: Store,
    private readonly warn: (line: string) => void,
    private readonly jobGate: () => Promise<JobGate>,
    private readonly commandGate: () => Promise<CommandGate>,
    private readonly networkGate: () => Promise<NetworkGate>,
    private readonly observer?: CallObserver,
  ) {
    this.#writeQueue = new WriteQueue(home);
  }

  /** Never rejects: a failure is a result too, and is logged like one. */
  async handleCall(request: CallRequest): Promise<CallResult> {
    const span = this.observer?.begin(request.caller);
    if (span) request = { ...request, caller: { ...request.caller, span } };
    const recorder = new AuditRecorder(this.audit, request);
    const outcome = await this.#steps(request, recorder).catch(failureOf);
    const result = recorder.end(outcome, this.warn);
    if (recorder.call) await this.hooks.afterCall(recorder.call, result);
    span?.end(recorder.redacted());
    return result;
  }

  /** Each step throws to refuse the call. */
  async #steps(request: CallRequest, recorder: AuditRecorder): Promise<Success> {
    // 1. Find the tool, and check the arguments.
    let call = await resolveCall(this.tools, request, recorder);

    // 2. The policy, the plugins and the rate limit may each refuse.
    let verdict = enforcePolicy(call, undefined, recorder);
    if (bypassesFlags(call.spec.grants) && !call.spec.grants.isOffline) {
      ({ call, verdict } = await (await this.networkGate()).admit(call, verdict));
      recorder.resolved(call);
      recorder.note({ decision: verdict.permission, reason: verdict.reason });
    }
    await this.hooks.beforeCall(call);
    await using rateSlot = await reserveSlot(call, this.store);
    const isJob = asksForJob(call.tool.manifest, call.given);
    if (isJob) return await (await this.jobGate()).start({ call, verdict, recorder }, rateSlot);
    if (runsCommands(call)) return await (await this.commandGate()).run({ call, verdict, recorder }, rateSlot);
    using _promptTurn = await this.#writeQueue.waitToAsk(call, verdict);
    using writeTurn = await this.#writeQueue.waitToWrite(call);

    // 3. A tool with a preview runs now. It can only stage its changes, and the policy judges those too.
    const preview = isPreviewed(call)
      ? await rateSlot.spendIfFails(this.executor.run(call, { warm: true }))
      : undefined;
    if (preview) verdict = enforcePolicy(call, preview.changes, recorder);
    if (call.caller.dryRun) return await dryRun(this.executor, call, verdict, preview);

    // 4. Get an approval, if the verdict needs one. Other calls may write while a person thinks.
    const asking = { call, verdict, recorder, beforeWaiting: () => writeTurn[Symbol.dispose]() };
    const authorization = await this.authorizer.authorize({ ...asking, staged: preview });
    await rateSlot.spend();
    if (!onlyReads(call)) recorder.begin();

    // 5. Any other tool runs now, within what was approved.
    const { result, changes } = preview ?? await this.authorizer.runWithin(authorization, asking, this.executor);

    // 6. Commit the staged changes, all or none.
    if (changes) await this.#commit(call, changes, recorder);
    return result;
  }

  async #commit(call: Call, changes: PendingChanges, recorder: AuditRecorder): Promise<void> {
    const { context, subject, caller: { principal, signal, span } } = call;
    using _stage = span?.stage("commit");
    const { commit } = await import("../changes/commit.ts");
    const journal = new Journal(this.home, context.workspace.path);
    const id = await commit(changes, { journal, author: { tool: subject.name, principal }, signal, notify: this.warn });
    recorder.note({ changed: [...changes.paths], changeId: id?.toString() });
  }
}
