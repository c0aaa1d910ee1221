import { canonicalJson, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";

/** Notices a model that is stuck on one call. */
export class Repeats {
  #recent: { key: string; at: number }[] = [];

  /** Counts the call if it may run. A refused one is not counted, so that the refusal ends. */
  admits(name: string, args: JsonObject, now = performance.now()): boolean {
    const key = canonicalJson([name, args]);
    this.#recent = this.#recent.filter(({ at }) => now - at < LIMITS.chatRepeatMs);
    if (this.#recent.filter((one) => one.key === key).length >= LIMITS.chatRepeats) return false;
    this.#recent.push({ key, at: now });
    return true;
  }
}
