import { join } from "node:path";
import { Journal } from "../changes/journal.ts";
import { lockFile } from "../shared/file_lock.ts";
import type { HomeFolders } from "../shared/home.ts";
import { LIMITS } from "../shared/limits.ts";
import { Slots } from "../shared/slots.ts";
import { type Call, isPreviewed } from "./call.ts";

const NO_TURN: Disposable = { [Symbol.dispose]() {} };

/**
 * Lets calls that change one workspace go one after another, so that each builds on the last. It is a courtesy that
 * spares them a `CONFLICT`: safety lies in the commit's own check. So a turn is short, and no wait is for ever.
 */
export class Turns {
  readonly #queues = new Map<string, Slots>();

  constructor(private readonly home: HomeFolders) {}

  /** For the time from staging to commit. It may be disposed of early, and twice. */
  async toWrite(call: Call): Promise<Disposable> {
    const { job: { grants }, site: { workspace }, caller, paths } = call;
    const isBrief = grants.rawWrite && paths.size > 0 && !grants.net && grants.run.length + grants.call.length === 0;
    if (caller.dryRun || !(isPreviewed(call) || isBrief)) return NO_TURN;
    const held = new DisposableStack();
    held.use(await this.#queue(workspace.path, caller.signal));
    const lock = join(new Journal(this.home, workspace.path).folder, "turn.lock");
    held.use(await lockFile(lock, LIMITS.commitWaitMs, caller.signal).catch(() => undefined));
    held.adopt(setTimeout(() => held.dispose(), LIMITS.turnMs), clearTimeout);
    return held;
  }

  /** For calls about one file that a person will be shown: each diff is then made after the last answer. */
  toAsk(call: Call): Promise<Disposable> | Disposable {
    const { caller, site, paths } = call;
    if (!caller.confirm || caller.dryRun || !isPreviewed(call)) return NO_TURN;
    const signal = AbortSignal.any([AbortSignal.timeout(LIMITS.commitWaitMs), ...caller.signal ? [caller.signal] : []]);
    return this.#queue([caller.session, site.workspace.path, [...paths.values()][0]].join("\n"), signal);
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
