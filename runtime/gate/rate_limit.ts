import { join } from "node:path";
import type { Call } from "../calls/call.ts";
import { failureOf, ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import { forTool } from "../policy/policy.ts";
import { lockFile } from "../state/file_lock.ts";
import type { HomeFolders } from "../state/home.ts";
import { readCached, writePrivateFile } from "../state/private_file.ts";

const MINUTE_MS = 60_000;
/** How long a call waits for another process to finish counting. */
const RATE_LOCK_MS = 5_000;

/**
 * Reserves a call's place under the policy's `callsPerMinute`, or throws `LIMIT`. That comes before anyone is asked, so
 * that nobody approves a call for which there is no room. Each token has its own count, which all processes share.
 */
export async function reserveSlot({ context, subject: { name }, caller }: Call, home: HomeFolders): Promise<RateSlot> {
  const most = forTool(context.policy.limits.callsPerMinute, name);
  if (most === undefined || caller.dryRun) return new RateSlot();
  const folder = join(home.state, "rates", caller.principal === undefined ? "" : idOf(caller.principal));
  const slot = new RateSlot({ tool: name, most, file: join(folder, `${name.toLowerCase()}.json`) });
  await slot.reserve();
  return slot;
}

interface Limit {
  tool: string;
  most: number;
  /** Holds the times of the last minute's calls and reservations. */
  file: string;
}

/** One call's place in the count. Disposal gives it back, unless it was spent. Without a limit it does nothing. */
export class RateSlot implements AsyncDisposable {
  #reservedAt?: number;

  constructor(private readonly limit?: Limit) {}

  /** Takes a place, or renews the one that it has. Throws `LIMIT` if there is none. */
  async reserve(): Promise<void> {
    await this.#update((others, now, { tool, most }) => {
      if (others.length >= most) {
        const seconds = Math.ceil((others.at(-most)! + MINUTE_MS - now) / 1000);
        throw new ToolError(`The policy's callsPerMinute for ${tool} is ${most}. Try again in ${seconds} s.`, "LIMIT");
      }
      this.#reservedAt = now;
      return [...others, now];
    });
  }

  /** The call runs. Its minute starts now, however long a person took to answer. */
  async spend(): Promise<void> {
    await this.reserve();
    this.#reservedAt = undefined;
  }

  /** A preview that fails has run as far as it ever will, and so counts, unless its arguments were invalid. */
  async spendIfFails<T>(preview: Promise<T>): Promise<T> {
    try {
      return await preview;
    } catch (error) {
      if (failureOf(error).code !== "INVALID_INPUT") this.#reservedAt = undefined;
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // A failure here must not replace the call's own. The reservation then lapses within a minute.
    if (this.#reservedAt !== undefined) await this.#update((others) => others).catch(() => {});
  }

  /** Rewrites the count under its lock. `change` gets the recent times, without this slot's own. */
  async #update(change: (others: number[], now: number, limit: Limit) => number[]): Promise<void> {
    const { limit } = this;
    if (!limit) return;
    const lock = await lockFile(`${limit.file}.lock`, RATE_LOCK_MS);
    if (!lock) {
      throw new ToolError(
        `Another process holds ${limit.file}.lock, so the call cannot be counted. Try again.`,
        "LIMIT",
      );
    }
    try {
      const now = Date.now();
      const stored = readCached(limit.file);
      const times: number[] = Array.isArray(stored) ? stored : [];
      const own = this.#reservedAt === undefined ? -1 : times.indexOf(this.#reservedAt);
      const others = times.filter((at, i) => i !== own && at > now - MINUTE_MS && at <= now + MINUTE_MS);
      writePrivateFile(limit.file, JSON.stringify(change(others, now, limit)));
    } finally {
      lock[Symbol.dispose]();
    }
  }
}
