// The gate's steps for a command. It runs on an overlay or within a checkpoint, so that its changes are judged, recorded
// and undone like a tool's staged ones.
import type { Approvals, Authorization } from "../approvals/approvals.ts";
import { withoutSecrets } from "../audit/secrets.ts";
import { boundsOf, type Call, secretsOf } from "../calls/call.ts";
import { runInCheckpoint } from "../calls/checkpoint_run.ts";
import { asStaged, type CommandRun, errorOf, hasOutsideEffects, resultOf, rootsOf } from "../calls/commands.ts";
import type { Executor } from "../calls/executor.ts";
import { NextCommand } from "../calls/next_command.ts";
import {
  type OverlayRun,
  runOnOverlay,
  type Setup,
  setUpOverlay,
  suitsOverlay,
  whyNoOverlay,
} from "../calls/overlay_run.ts";
import { inReadingMode } from "../calls/reading_mode.ts";
import { verdictOn } from "../calls/verdict.ts";
import type { PendingChanges } from "../changes/change_set.ts";
import { CommandChanges, type StoredChanges } from "../changes/command_changes.ts";
import { type Effect, effectOf } from "../changes/command_effect.ts";
import { commit } from "../changes/commit.ts";
import { Journal } from "../changes/journal.ts";
import { Layer } from "../changes/overlay/layer.ts";
import { applyTimes } from "../changes/overlay/read_layer.ts";
import { canonicalJson } from "../core/json.ts";
import type { Classification } from "../core/manifest.ts";
import { failureOf, type Success, ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import { guardsStartupFiles, type Verdict, withOwnYes } from "../policy/decide.ts";
import { withUnenforcedClass } from "../policy/policy.ts";
import { hostProgram } from "../sandbox/programs.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { HomeFolders } from "../state/home.ts";
import { StoreUnavailable } from "../state/store.ts";
import { asksAnew, type Authorizer, type RecordedAsking, withReason } from "./authorizer.ts";
import { dryRun } from "./dry_run.ts";
import type { RateSlot } from "./rate_limit.ts";
import { denialOf, enforcePolicy } from "./resolve_call.ts";

interface Dependencies {
  authorizer: Authorizer;
  approvals: Approvals;
  executor: Executor;
  sandbox: Sandbox;
  home: HomeFolders;
  warn(line: string): void;
}

type Run = CommandRun & Partial<OverlayRun>;

/** A call's layer. `kept` is the run that filled it, and `setup` is there if it has been mounted ahead. */
type Held = Disposable & { layer: Layer; kept?: Run; setup?: Setup };

/** A run as JSON, while its call is parked. */
type KeptRun = Omit<Run, "pending"> & { pending: StoredChanges };

/** An overlay cannot rename a folder. */
const GIT_MOVE = /\bgit\b[^\n;&|]*\smv\s/;
const REMEMBERED_COMMANDS = 1_000;

export class CommandGate {
  readonly next: NextCommand;
  /** The calls that an overlay has broken, and that could not simply be run again. */
  readonly #needCheckpoint = new Set<string>();

  constructor(private readonly parts: Dependencies) {
    this.next = new NextCommand(parts.sandbox, parts.home);
  }

  /** Throws to refuse the call, and if the command fails. */
  async run(asking: RecordedAsking, rateSlot: RateSlot): Promise<Success> {
    const { call, recorder } = asking;
    let hasBegun = false;
    const begin = async () => {
      if (!hasBegun) await rateSlot.spend();
      hasBegun = true;
      recorder.begin();
    };
    let hasOverlay = await this.#hasOverlay(call);
    let obstacle: string | undefined;

    // With no overlay to try it on, a command that only reads runs unasked on a read-only workspace.
    const reading = !hasOverlay && mayPreview(call) && await inReadingMode(call, await this.parts.sandbox.wall());
    if (reading) return await this.#read({ ...asking, call: judgedAs(reading, "READ") }, begin);

    // 1. If its changes are all that it can do, it runs unasked and is judged by those.
    if (hasOverlay && mayPreview(call)) {
      await begin();
      using held = await this.#hold(call, hasOverlay);
      const run = held.kept ?? await this.#runOnOverlay(call, held);
      if (!this.#mustRunAgain(call, run)) return await this.#judgeByEffect(asking, run, held.layer);
      hasOverlay = false;
      obstacle = run.obstacle;
      asking = { ...asking, verdict: withReason(asking.verdict, `it cannot be previewed, since ${run.obstacle}`) };
    }

    // 2. Otherwise it is approved first, and its changes may still be denied or need a new yes.
    if (!hasOverlay && isHeldToWriting(call)) return await this.#runUnenforced(asking, obstacle, begin);
    return await this.#runApproved(asking, hasOverlay, begin);
  }

  /** Only an overlay holds a WRITE tool to its class. A call that can have none is judged as any command is. */
  #runUnenforced(asking: RecordedAsking, obstacle: string | undefined, begin: () => Promise<void>): Promise<Success> {
    const why = obstacle ? `it does not work on an overlay: ${obstacle}` : "this call can have no overlay";
    const call = { ...asking.call, subject: withUnenforcedClass(asking.call.subject, why) };
    const verdict = enforcePolicy(call, undefined, asking.recorder);
    return this.#runApproved({ ...asking, call, verdict }, false, begin);
  }

  async #runApproved(asking: RecordedAsking, hasOverlay: boolean, begin: () => Promise<void>): Promise<Success> {
    const { call } = asking;
    if (call.caller.dryRun) return await dryRun(this.parts.executor, call, asking.verdict, undefined);

    const authorization = await this.parts.authorizer.authorize(asking);
    await begin();
    using held = await this.#hold(call, hasOverlay);
    let run = held.kept ?? (hasOverlay ? await this.#tryOverlay(call, held) : undefined);
    if (!run && isHeldToWriting(call)) return await this.#runUnenforced(asking, undefined, begin);
    run ??= await this.#runInCheckpoint(asking, authorization);
    const { authorizer } = this.parts;
    const effect = isHeldToWriting(call) ? await this.#effectOf(call, run) : undefined;
    return await this.#finish(asking, run, held.layer, async (parked) => {
      if (effect?.classification === "DESTRUCTIVE") return await this.#authorizeEffect(parked, run, effect);
      if (run.pending) await authorizer.authorizeChanges(authorization, parked, asStaged(run));
    });
  }

  async #read(asking: RecordedAsking, begin: () => Promise<void>): Promise<Success> {
    const { call, recorder } = asking;
    const { authorizer, executor } = this.parts;
    const verdict = withReason(enforcePolicy(call, undefined, recorder), "it runs on a read-only workspace");
    recorder.note({ reason: verdict.reason });
    if (call.caller.dryRun) return await dryRun(executor, call, verdict, undefined);
    await authorizer.authorize({ ...asking, verdict });
    await begin();
    return (await executor.run(call, { warm: false })).result;
  }

  async #hasOverlay(call: Call): Promise<boolean> {
    const { sandbox, home } = this.parts;
    if (this.#needCheckpoint.has(keyOf(call))) return false;
    if (hasOutsideEffects(call) && GIT_MOVE.test(String(call.args.command))) return false;
    return !await whyNoOverlay(sandbox, home, call.context.workspace.path, rootsOf(call)) && await suitsOverlay(call);
  }

  /** A layer for the call. If the same call was parked, it is that one's layer, and the command does not run again. */
  async #hold(call: Call, hasOverlay: boolean): Promise<Held> {
    const { home } = this.parts;
    const parked = await this.#takeParked(call);
    const ready = hasOverlay && !parked ? await this.next.take(call) : undefined;
    using stack = new DisposableStack();
    const layer = stack.use((parked ?? ready)?.layer ?? Layer.create(home));
    const kept = parked && { ...parked.kept, pending: CommandChanges.restore(parked.kept.pending, boundsOf(call)) };
    const held = stack.move();
    return { layer, kept, setup: ready?.setup, [Symbol.dispose]: () => held.dispose() };
  }

  /** While the store is down there is none. The command may need no approval, and fails later if it does. */
  async #takeParked(call: Call): Promise<{ layer: Layer; kept: KeptRun } | undefined> {
    const { home, approvals } = this.parts;
    if (!Layer.hasAny(home)) return undefined;
    const { confirm, patience, dryRun } = call.caller;
    const isRepeat = !dryRun && (!confirm || patience !== undefined);
    try {
      const ids = await approvals.parkedLayers();
      const key = isRepeat && ids.length > 0 ? await approvals.layerKeyOf(call) : undefined;
      return Layer.takeKept<KeptRun>(home, ids, () => key);
    } catch (error) {
      if (!(error instanceof StoreUnavailable)) throw error;
    }
  }

  async #judgeByEffect(asking: RecordedAsking, run: Run, layer: Layer): Promise<Success> {
    const { call } = asking;
    const effect = await this.#effectOf(call, run);
    if (!call.caller.dryRun) {
      return await this.#finish(asking, run, layer, (parked) => this.#authorizeEffect(parked, run, effect));
    }
    const verdict = verdictOnEffect(asking, run, effect);
    if (!run.result.success) throw new ToolError(run.result.error, run.result.code);
    return await dryRun(this.parts.executor, call, verdict, asStaged(run));
  }

  /** A WRITE tool is always judged as at least WRITE. If it has failed, this throws, and its changes are dropped. */
  async #effectOf(call: Call, { result, pending, notices }: Run): Promise<Effect> {
    const isWriteTool = isHeldToWriting(call);
    if (isWriteTool && !result.success) throw errorOf(result, { result, notices });
    const effect = await effectOf(pending?.draft, pending && hostProgram("git", call.context.workspace.path));
    return isWriteTool && effect.classification === "READ" ? { ...effect, classification: "WRITE" } : effect;
  }

  async #authorizeEffect(asking: RecordedAsking, run: Run, effect: Effect): Promise<void> {
    const verdict = verdictOnEffect(asking, run, effect);
    const { authorizer } = this.parts;
    await authorizer.authorize({ ...asking, verdict, staged: asStaged(run), judgedAs: effect.classification });
  }

  /** Gives nothing if the overlay broke the command, and it can be run again without one. */
  async #tryOverlay(call: Call, held: Held): Promise<Run | undefined> {
    const run = await this.#runOnOverlay(call, held);
    return this.#mustRunAgain(call, run) ? undefined : run;
  }

  async #runOnOverlay(call: Call, { layer, setup }: Held): Promise<Run> {
    this.next.expectAnother(call);
    return await runOnOverlay(this.parts.executor, call, setup ?? await setUpOverlay(call, layer));
  }

  /** Whether the overlay broke the command, and it can be run again. One that cannot gets a notice that says so. */
  #mustRunAgain(call: Call, run: Run): boolean {
    if (!run.obstacle) return false;
    if (!hasOutsideEffects(call) && !call.network?.hasConnected) return true;
    if (this.#needCheckpoint.size >= REMEMBERED_COMMANDS) this.#needCheckpoint.clear();
    this.#needCheckpoint.add(keyOf(call));
    const advice = `It may not have worked on an overlay, since ${run.obstacle}. It was not run again, as it could ` +
      "reach beyond the workspace. Repeated in this session, or with TOOLCRIB_OVERLAY=0, it runs on the real files.";
    run.notices.push(advice);
    run.obstacle = undefined;
    return false;
  }

  async #runInCheckpoint(asking: RecordedAsking, authorization: Authorization): Promise<Run> {
    const { call, verdict: first, recorder } = asking;
    const { executor, authorizer, home, warn } = this.parts;
    const { denial, staged, ...run } = await runInCheckpoint(executor, call, {
      home,
      notify: warn,
      confirmed: authorization.isOwnYes,
      needsYes: (verdict, paths) => asksAnew(call, first, verdict, paths),
    });
    noteRecorded(asking, run);
    if (denial) throw errorOf(failureOf(denialOf(`this call of ${call.subject.name}`, denial.reason, recorder)), run);
    if (!staged || !run.result.success) return run;
    await authorizer.authorizeChanges(authorization, asking, { result: run.result, changes: staged });
    return await this.#commit(call, run, staged);
  }

  /** Gets the pending changes approved, commits them, and gives the result. A parked call keeps its layer. */
  async #finish(
    asking: RecordedAsking,
    run: Run,
    layer: Layer,
    authorize: (asking: RecordedAsking) => Promise<void>,
  ): Promise<Success> {
    const { call } = asking;
    const { result } = run;
    // A host waits for its approval. The call is to be repeated, so its changes would be made twice.
    if (!result.success && result.code === "APPROVAL_REQUIRED" && !run.heldBack) throw errorOf(result, run);
    try {
      await authorize({ ...asking, layer: layer.id });
    } catch (error) {
      const refusal = failureOf(error);
      const isParked = refusal.code === "APPROVAL_REQUIRED";
      if (run.pending && isParked) {
        const kept = { ...run, result: withoutSecrets(result, secretsOf(call)) };
        layer.keep(await this.parts.approvals.layerKeyOf(call), kept);
      }
      const outcome = run.heldBack ?? (isParked || !run.pending ? [] : "None of its changes were made.");
      throw errorOf(refusal, { ...run, notices: run.notices.concat(outcome) });
    }
    if (run.pending) run = await this.#commit(call, run, run.pending);
    if (run.touched) applyTimes(call.context.workspace.path, run.touched, run.startedAt!);
    noteRecorded(asking, run);
    return resultOf(call, run);
  }

  /** A cancelled command keeps its changes, so the call's signal does not stop this. */
  async #commit({ context, subject, caller }: Call, run: Run, changes: PendingChanges): Promise<Run> {
    using _stage = caller.span?.stage("commit");
    const journal = new Journal(this.parts.home, context.workspace.path);
    const author = { tool: subject.name, principal: caller.principal };
    const id = await commit(changes, { journal, author, notify: this.parts.warn });
    context.expireScans();
    return id === undefined
      ? run
      : { ...run, recorded: { id, paths: [...run.recorded?.paths ?? [], ...changes.paths] } };
  }
}

/** Throws if the policy denies what the command did. */
function verdictOnEffect({ call, recorder }: RecordedAsking, { pending }: Run, effect: Effect): Verdict {
  const { classification, reason, isTooLarge } = effect;
  enforcePolicy(call, pending, recorder);
  const exceedsClass = isHeldToWriting(call) && classification === "DESTRUCTIVE";
  const judged = exceedsClass
    ? { ...call, subject: { ...call.subject, classes: [...call.subject.classes, classification] } }
    : judgedAs(call, classification);
  let verdict = withReason(enforcePolicy(judged, pending, recorder), reason);
  // A remembered yes to a WRITE tool is no yes to deleting.
  if (exceedsClass) verdict = { ...verdict, asking: [...verdict.asking, "destructive effect"] };
  if (isTooLarge && guardsStartupFiles(call.context.policy, call.caller.feature)) {
    verdict = withOwnYes(verdict, "it replaces or removes more than the undo journal keeps for long", ["too large"]);
  }
  recorder.note({ decision: verdict.permission, reason: verdict.reason });
  return verdict;
}

/** Whether it is a WRITE tool that is judged by its class, which only an overlay enforces. */
function isHeldToWriting({ spec, subject }: Call): boolean {
  return spec.grants.isOffline === true && subject.unenforced === undefined;
}

/** Whether the policy lets the command run before it is judged. A rule that names the tool or the command comes first. */
function mayPreview(call: Call): boolean {
  const isOn = call.spec.grants.isOffline ? isHeldToWriting(call) : call.context.policy.sandbox.shell.preview;
  return isOn && !hasOutsideEffects(call) && verdictOn(judgedAs(call, "READ")).permission === "APPROVE";
}

function judgedAs(call: Call, classification: Classification): Call {
  return { ...call, subject: { ...call.subject, judgedAs: classification } };
}

function keyOf({ subject, context, given }: Call): string {
  return idOf(canonicalJson([subject.name, context.workspace.path, { ...given, timeoutMs: null }]));
}

function noteRecorded({ recorder }: RecordedAsking, { recorded }: CommandRun): void {
  if (recorded) recorder.note({ changed: recorded.paths, changeId: String(recorded.id) });
}
