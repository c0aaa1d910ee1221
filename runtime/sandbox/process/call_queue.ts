import { Semaphore } from "../../core/async.ts";
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import type { ProcessSpec, Run } from "./process_spec.ts";

/** Limits how many calls run at once, for each owner and in all. The others wait in order. */
export class CallQueue {
  readonly #slots = new Semaphore(LIMITS.processes);
  readonly #ownerSlots = new Map<string, Semaphore>();
  #queued = 0;

  /** Waits until both this owner and the whole runtime have room for one more running call. */
  async enter({ stateful }: ProcessSpec, { owner, nested }: Run, signal?: AbortSignal): Promise<Disposable> {
    const ownerSlots = this.#ownerSlots.get(owner) ?? new Semaphore(stateful ? 1 : LIMITS.processesPerTool);
    if (this.#queued >= LIMITS.queuedCalls && (ownerSlots.isFull || this.#slots.isFull)) {
      throw new ToolError(`${LIMITS.queuedCalls} calls are already waiting. Try again when some have ended.`, "LIMIT");
    }
    this.#ownerSlots.set(owner, ownerSlots);
    this.#queued++;
    const own = await ownerSlots.take(signal);
    const shared = own && !nested ? await this.#slots.take(signal) : undefined;
    this.#queued--;
    const release = () => {
      shared?.[Symbol.dispose]();
      own?.[Symbol.dispose]();
      if (ownerSlots.unused) this.#ownerSlots.delete(owner);
    };
    if (shared || (own && nested)) return { [Symbol.dispose]: release };
    release();
    throw new ToolError("The call was cancelled.", "CANCELLED");
  }
}
