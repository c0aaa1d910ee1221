import { LIMITS } from "../../core/limits.ts";
import type { ToolProcess } from "./tool_process.ts";

interface Idle {
  owner: string;
  /** Identifies how the process is confined. */
  fingerprint: string;
  since: number;
}

/** Processes that wait for their tool's next call. When there are too many, those idle longest are ended. */
export class Pool implements Disposable {
  readonly #idle = new Map<ToolProcess, Idle>();
  readonly #timer = setInterval(
    () => this.#retire(({ since }) => Date.now() - since > LIMITS.idleMs),
    LIMITS.idleMs / 4,
  );

  constructor() {
    Deno.unrefTimer(this.#timer);
  }

  has(process: ToolProcess): boolean {
    return this.#idle.has(process);
  }

  /** Takes a process with this owner and fingerprint. The owner's processes with another fingerprint are ended. */
  take(owner: string, fingerprint: string): ToolProcess | undefined {
    this.#retire((idle) => idle.owner === owner && idle.fingerprint !== fingerprint);
    const [process] = [...this.#idle].findLast(([, idle]) => idle.owner === owner) ?? [];
    if (process) this.#idle.delete(process);
    process?.keepHostAlive(true);
    return process;
  }

  remove(process: ToolProcess): void {
    if (this.#idle.delete(process)) process.keepHostAlive(true);
  }

  put(process: ToolProcess, owner: string, fingerprint: string): void {
    process.keepHostAlive(false);
    this.#idle.set(process, { owner, fingerprint, since: Date.now() });
    if (this.#idle.size <= LIMITS.idleProcesses) return;
    // The first line of an owner is the caller's session.
    const caller = owner.slice(0, owner.indexOf("\n") + 1);
    const all = [...this.#idle.values()];
    const own = all.filter((idle) => idle.owner.startsWith(caller));
    if (own.length > LIMITS.idleProcesses) this.#retire((idle) => idle === own[0]);
    else this.#retire((idle) => all.length > LIMITS.allIdleProcesses && idle === all[0]);
  }

  clear(ownerPrefix = ""): void {
    this.#retire(({ owner }) => owner.startsWith(ownerPrefix));
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.clear();
  }

  /** Ends the processes that are due, and drops those that have died. */
  #retire(isDue: (idle: Idle) => boolean): void {
    for (const [process, idle] of this.#idle) {
      if (process.usable && !isDue(idle)) continue;
      this.#idle.delete(process);
      process.end();
    }
  }
}
