import { join } from "node:path";
import type { HomeFolders } from "../../shared/home.ts";
import { LIMITS } from "../../shared/limits.ts";
import { RecordFolder } from "../../shared/record_folder.ts";
import type { Choice } from "../caller.ts";
import type { Approval } from "./remembered.ts";

/** A call from a client that cannot ask, kept for `toolcrib approve`. */
export interface ParkedCall {
  /** A digest of all that the person is shown. Only a call with the same one can use the answer. */
  key: string;
  text: string;
  choices: Choice[];
  /** What "always" would store; with the scope, what the narrower choice would. */
  approval: Approval;
  expires: number;
}

export type Waiting = ParkedCall & { id: string };

export class Parked {
  readonly #waiting: RecordFolder<ParkedCall>;
  readonly #passes: RecordFolder<{ expires: number }>;

  constructor(home: HomeFolders, private readonly now: () => number = Date.now) {
    this.#waiting = new RecordFolder(join(home.state, "parked"), 1);
    this.#passes = new RecordFolder(join(home.state, "parked", "approved"), 1);
  }

  /** Gives the call's id. Repeating a call does not park it twice. */
  park(call: Omit<ParkedCall, "expires">): string {
    const id = call.key.slice(0, 8);
    for (const old of this.list().slice(0, 1 - LIMITS.parkedCalls)) this.dismiss(old);
    this.#waiting.put(id, { ...call, expires: this.now() + LIMITS.parkedMs });
    return id;
  }

  /** Oldest first. */
  list(): Waiting[] {
    for (const { id, expires } of this.#passes.list()) if (expires <= this.now()) this.#passes.remove(id);
    return this.#waiting.list().filter((call) => call.expires > this.now() || !this.dismiss(call))
      .sort((a, b) => a.expires - b.expires);
  }

  dismiss({ id }: Waiting): boolean {
    return this.#waiting.remove(id);
  }

  /** Lets the call that the person was shown pass once. */
  approve(call: Waiting): void {
    this.#passes.put(call.key, { expires: this.now() + LIMITS.parkedMs });
    this.dismiss(call);
  }

  /** Spends the call's pass, if it has one. */
  take(key: string): boolean {
    const pass = this.#passes.get(key);
    return pass !== undefined && this.#passes.remove(key) && pass.expires > this.now();
  }
}
