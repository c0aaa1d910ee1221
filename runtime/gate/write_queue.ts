import { join } from "node:path";
import { type Call, isPreviewed } from "../calls/call.ts";
import { Journal } from "../changes/journal.ts";
import { Slots } from "../core/async.ts";
import { LIMITS } from "../core/limits.ts";
import { idOf } from "../core/sha256.ts";
import { lockFile } from "../state/file_lock.ts";
import type { HomeFolders } from "../state/home.ts";

const NO_TURN: Disposable = { [Symbol.dispose]() {} };
/** While turns end at least this often, a long wait is due to many quick calls, and goes on. */
const BRISK_MS = 1_000;
/** Paths share 4,096 lock files, so that their number is bounded. */
const LOCK_NAME_LENGTH = 3;

/**
 * Lets calls that change one workspace go one after another, so that each builds on the last. It is a courtesy that
 * spares them a `CONFLICT`: safety lies in the commit's own check. So a turn is short, and no wait is for ever.
 */
export class WriteQueue {
  readonly #queues = new Map<string, Slots>();
  /** By workspace, when a call last gave up its turn before the time ran out. */
  readonly #lastHandOver = new Map<string, number>();

  constructor(private readonly home: HomeFolders) {}

  /** For the time from staging to commit. It may be disposed of early, and twice. */
  async toWrite(call: Call): Promise<Disposable> {
    const { spec: { grants }, context: { workspace }, caller, paths } = call;
    const isBrief = grants.rawWrite && paths.size > 0 && !grants.net && grants.run.length + grants.call.length === 0;
    if (caller.dryRun || !(isPreviewed(call) || isBrief)) return NO_TURN;
    const { folder } = new Journal(this.home, workspace.path);
    const held = new DisposableStack();
    const patience = this.#patience(workspace.path);
    const signal = AbortSignal.any([patience.signal, ...caller.signal ? [caller.signal] : []]);
    const hasTurn = await this.#take(join(folder, "turn.lock"), signal, held);
    patience[Symbol.dispose]();

    // Calls that have stopped waiting for a slow one still take turns with those about the same file.
    const [path] = paths.values();
    if (path !== undefined) {
      await this.#take(join(folder, "turns", idOf(path).slice(0, LOCK_NAME_LENGTH)), caller.signal, held);
    }
    held.adopt(setTimeout(() => held.dispose(), LIMITS.turnMs), clearTimeout);
    return {
      [Symbol.dispose]: () => {
        if (hasTurn && !held.disposed) this.#lastHandOver.set(workspace.path, performance.now());
        held.dispose();
      },
    };
  }

  /** Aborts after `turnMs`, however many slow calls are ahead. */
  #patience(workspace: string): Disposable & { signal: AbortSignal } {
    const controller = new AbortController();
    const check = () => {
      const idleMs = performance.now() - (this.#lastHandOver.get(workspace) ?? -Infinity);
      if (idleMs < BRISK_MS) timer = setTimeout(check, BRISK_MS - idleMs);
      else controller.abort();
    };
    let timer = setTimeout(check, LIMITS.turnMs);
    return { signal: controller.signal, [Symbol.dispose]: () => clearTimeout(timer) };
  }

  /** Waits behind this process's calls, in order, and then for other processes. Says whether it got the turn. */
  async #take(lock: string, signal: AbortSignal | undefined, held: DisposableStack): Promise<boolean> {
    held.use(await this.#queue(lock, signal));
    if (signal?.aborted) return false;
    return held.use(await lockFile(lock, LIMITS.commitWaitMs, signal).catch(() => undefined)) !== undefined;
  }

  /** For calls about one file that a person will be shown: each diff is then made after the last answer. */
  toAsk(call: Call): Promise<Disposable> | Disposable {
    const { caller, context, paths } = call;
    if (!caller.confirm || caller.dryRun || !isPreviewed(call)) return NO_TURN;
    const signal = AbortSignal.any([AbortSignal.timeout(LIMITS.commitWaitMs), ...caller.signal ? [caller.signal] : []]);
    return this.#queue([caller.session, context.workspace.path, [...paths.values()][0]].join("\n"), signal);
  }

  async #queue(key: string, signal?: AbortSignal): Promise<Disposable> {
    const queue = this.#queues.get(key) ?? new Slots(1);
    this.#queues.set(key, queue);
    const slot = await queue.take(signal);
    return {
      [Symbol.dispose]: () => {
        slot?.[Symbol.dispose]();
        if (queue.unused && this.#queues.get(key) === queue) this.#queues.delete(key);
      },
    };
  }
}
