import type { Call } from "../calls/call.ts";
import { failureOf, ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import { forTool } from "../policy/policy.ts";
import type { RatePlace, Store } from "../state/store.ts";

/**
 * Reserves a call's place under the policy's `callsPerMinute`, or throws `LIMIT`. That comes before anyone is asked, so
 * that nobody approves a call for which there is no room. Each token has its own count, which all processes share.
 */
export async function reserveSlot({ context, subject: { name }, caller }: Call, store: Store): Promise<RateSlot> {
  const most = forTool(context.policy.limits.callsPerMinute, name);
  if (most === undefined || caller.dryRun) return new RateSlot();
  using _stage = caller.span?.stage("rate_limit");
  const owner = caller.principal === undefined ? "" : `${idOf(caller.principal)}/`;
  const slot = new RateSlot({ tool: name, most, place: store.ratePlace(owner + name.toLowerCase()) });
  await slot.reserve();
  return slot;
}

interface Limit {
  tool: string;
  most: number;
  place: RatePlace;
}

/** One call's place in the count. Disposal gives it back, unless it was spent. Without a limit it does nothing. */
export class RateSlot implements AsyncDisposable {
  #isReserved = false;

  constructor(private readonly limit?: Limit) {}

  /** Takes a place, or renews the one that it has. Throws `LIMIT` if there is none. */
  async reserve(): Promise<void> {
    if (!this.limit) return;
    const { tool, most, place } = this.limit;
    const waitMs = await place.reserve(most);
    if (waitMs !== undefined) {
      const seconds = Math.ceil(waitMs / 1000);
      throw new ToolError(`The policy's callsPerMinute for ${tool} is ${most}. Try again in ${seconds} s.`, "LIMIT");
    }
    this.#isReserved = true;
  }

  /** The call runs. Its minute starts now, however long a person took to answer. */
  async spend(): Promise<void> {
    await this.reserve();
    this.#isReserved = false;
  }

  /** A preview that fails has run as far as it ever will, and so counts, unless its arguments were invalid. */
  async spendIfFails<T>(preview: Promise<T>): Promise<T> {
    try {
      return await preview;
    } catch (error) {
      if (failureOf(error).code !== "INVALID_INPUT") this.#isReserved = false;
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // A failure here must not replace the call's own. The reservation then lapses within a minute.
    if (this.#isReserved) await this.limit?.place.release().catch(() => {});
  }
}
