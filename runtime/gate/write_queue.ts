import { join } from "node:path";
import { type Call, isPreviewed } from "../calls/call.ts";
import { Journal } from "../changes/journal.ts";
import { Semaphore } from "../core/async.ts";
import { LIMITS } from "../core/limits.ts";
import { idOf } from "../core/sha256.ts";
import type { Verdict } from "../policy/decide.ts";
import { lockFile } from "../state/file_lock.ts";
import type { HomeFolders } from "../state/home.ts";

const NO_TURN: Disposable = { [Symbol.dispose]() {} };
/** While turns end at least this often, a long wait is due to many quick calls, and goes on. */
const MOVING_MS = 1_000;
/** Paths share 4,096 lock files, so that their number is bounded. */
const LOCK_NAME_LENGTH = 3;

/**
 * Lets calls that change one workspace go one after another, so that each builds on the last. This only
 * spares them a `CONFLICT`; the commit's own check is what keeps files safe. So every turn and every wait is bounded.
 */
export class WriteQueue {
  readonly #queues = new Map<string, Semaphore>();
  /** By workspace, when a call last gave up its turn before the time ran out. */
  readonly #lastHandOver = new Map<string, number>();

  constructor(private readonly home: HomeFolders) {}

  /** The turn lasts from staging to commit. It may be disposed of early, and twice. */
  async waitToWrite(call: Call): Promise<Disposable> {
    const { spec: { grants }, context: { workspace }, caller, paths } = call;
    const isBriefRawWrite = grants.rawWrite && paths.size > 0 && !grants.net &&
      grants.run.length + grants.call.length === 0;
    if (caller.dryRun || !(isPreviewed(call) || isBriefRawWrite)) return NO_TURN;
    using _stage = caller.span?.stage("queue");
    const { folder } = new Journal(this.home, workspace.path);
    const held = new DisposableStack();
    const waitLimit = this.#waitLimit(workspace.path);
    const signal = AbortSignal.any([waitLimit.signal, ...caller.signal ? [caller.signal] : []]);
    const hasTurn = await this.#take(join(folder, "turn.lock"), signal, held);
    waitLimit[Symbol.dispose]();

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

  /** Aborts after `turnMs`, however many slow calls are ahead, unless the queue is moving. */
  #waitLimit(workspace: string): Disposable & { signal: AbortSignal } {
    const controller = new AbortController();
    const check = () => {
      const idleMs = performance.now() - (this.#lastHandOver.get(workspace) ?? -Infinity);
      if (idleMs < MOVING_MS) timer = setTimeout(check, MOVING_MS - idleMs);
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

  /** Queues the prompts about one file, so that each diff is made after the answer to the one before. */
  waitToAsk(call: Call, { permission }: Verdict): Promise<Disposable> | Disposable {
    const { caller, context, paths } = call;
    const mayWait = caller.confirm ?? caller.patience;
    if (permission !== "ASK_USER" || !mayWait || caller.dryRun || !isPreviewed(call)) return NO_TURN;
    const signal = AbortSignal.any([AbortSignal.timeout(LIMITS.commitWaitMs), ...caller.signal ? [caller.signal] : []]);
    return this.#queue([caller.session, context.workspace.path, [...paths.values()][0]].join("\n"), signal);
  }

  async #queue(key: string, signal?: AbortSignal): Promise<Disposable> {
    const queue = this.#queues.get(key) ?? new Semaphore(1);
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
