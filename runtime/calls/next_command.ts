// Most of a short command's time is the start of its sandbox. A caller who has run one command is likely to run another,
// so a server starts that one's process ahead, on an overlay of its own. The files under a mounted overlay must not
// change, so the process is used only if the kernel has reported no change in the workspace since.
import { Layer } from "../changes/overlay/layer.ts";
import { LIMITS } from "../core/limits.ts";
import { groupEnded } from "../sandbox/process/process_group.ts";
import { isOwnCode } from "../sandbox/process/process_spec.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { HomeFolders } from "../state/home.ts";
import { protectedPathsOf } from "../workspace/protected_paths.ts";
import type { Call } from "./call.ts";
import { rootsOf } from "./commands.ts";
import { runOf } from "./executor.ts";
import { type Setup, setUpOverlay } from "./overlay_run.ts";

interface Waiting {
  /** The call that it was modelled on. */
  model: Call;
  layer: Layer;
  setup: Required<Setup>;
  isQuiet(): boolean;
  /** A call has it now, and so removes its layer. */
  isTaken?: boolean;
}

export class NextCommand {
  #latest?: { call: Call; at: number };
  #waiting?: Waiting;

  constructor(private readonly sandbox: Sandbox, private readonly home: HomeFolders) {}

  /** Notes a call that has run on an overlay. Another tool's code could act before its call, so it never waits. */
  expectAnother(call: Call): void {
    // Only the workspace is watched, and not a git folder outside it.
    if (isOwnCode(call.spec) && rootsOf(call).length === 1) this.#latest = { call, at: Date.now() };
  }

  /** Starts a process for a call like the latest, unless one is waiting that is still of use. */
  async renew(): Promise<void> {
    const model = this.#model();
    if (!model || (this.#waiting && isOfUse(this.#waiting, model))) return;
    this.#waiting?.setup.ahead.process.end();
    // The watch begins first, so that it sees whatever the scan for protected paths misses.
    const isQuiet = await (await model.context.changeFeed()).watchForQuiet();
    if (!isQuiet) return;
    model.context.expireScans();
    using stack = new DisposableStack();
    const layer = stack.use(Layer.create(this.home));
    const setup = await setUpOverlay(model, layer);
    const run = runOf({ ...model, given: {} }, { ...setup, warm: false, isReviewed: true });
    const ahead = await this.sandbox.startAhead(model.spec, run);
    if (!ahead) return;
    stack.move();
    const waiting: Waiting = this.#waiting = { model, layer, setup: { ...setup, ahead }, isQuiet };
    const removeUnused = () => groupEnded(ahead.process.pid).then(() => layer[Symbol.dispose]());
    this.sandbox.awaitAtClose(ahead.process.gone.then(() => waiting.isTaken ? undefined : removeUnused()));
  }

  /** The waiting process and its layer, if they suit this call. The caller disposes of the layer, after the process. */
  async take(call: Call): Promise<Pick<Waiting, "layer" | "setup"> | undefined> {
    if (!this.#waiting) return undefined;
    const { version } = await protectedPathsOf(call, { isOverlaid: true });
    const waiting = this.#waiting;
    if (!waiting || !isOfUse(waiting, call) || waiting.setup.protectedPaths.version !== version) return undefined;
    this.#waiting = undefined;
    waiting.isTaken = true;
    return waiting;
  }

  /** The latest call, unless it was long ago or under another policy. */
  #model(): Call | undefined {
    const latest = this.#latest;
    if (latest && (latest.call.context.isClosed || Date.now() - latest.at > LIMITS.idleMs)) this.#latest = undefined;
    return this.#latest?.call;
  }
}

/** The sandbox makes the exact comparison. This spares it the processes that cannot pass. */
function isOfUse({ model, setup, isQuiet }: Waiting, call: Call): boolean {
  const isAlike = model.context === call.context && model.spec.fingerprint === call.spec.fingerprint;
  return isAlike && rootsOf(call).length === 1 && setup.ahead.process.usable && isQuiet();
}
