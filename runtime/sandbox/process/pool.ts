import { LIMITS } from "../../core/limits.ts";
import type { ToolProcess } from "./tool_process.ts";

interface Idle {
  owner: string;
  confinement: string;
  since: number;
}

/** Processes that wait for their tool's next call. The longest idle retire first. */
export class Pool implements Disposable {
  readonly #idle = new Map<ToolProcess, Idle>();
  readonly #timer = setInterval(
    () => this.#retire(({ since }) => Date.now() - since > LIMITS.idleMs),
    LIMITS.idleMs / 4,
  );

  constructor() {
    Deno.unrefTimer(this.#timer);
  }

  /** A process of this owner, confined in just this way. Those of its processes that are confined otherwise are ended. */
  take(owner: string, confinement: string): ToolProcess | undefined {
    this.#retire((idle) => idle.owner === owner && idle.confinement !== confinement);
    const [process] = [...this.#idle].findLast(([, idle]) => idle.owner === owner) ?? [];
    if (process) this.#idle.delete(process);
    process?.keepHostAlive(true);
    return process;
  }

  put(process: ToolProcess, owner: string, confinement: string): void {
    process.keepHostAlive(false);
    this.#idle.set(process, { owner, confinement, since: Date.now() });
    if (this.#idle.size <= LIMITS.idleProcesses) return;
    // An owner starts with its caller's session.
    const caller = owner.slice(0, owner.indexOf("\n") + 1);
    const all = [...this.#idle.values()];
    const own = all.filter((idle) => idle.owner.startsWith(caller));
    const oldest = own.length > LIMITS.idleProcesses ? own[0] : all.length > LIMITS.allIdleProcesses && all[0];
    this.#retire((idle) => idle === oldest);
  }

  clear(ownerPrefix = ""): void {
    this.#retire(({ owner }) => owner.startsWith(ownerPrefix));
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.clear();
  }

  #retire(isDue: (idle: Idle) => boolean): void {
    for (const [process, idle] of this.#idle) {
      if (process.usable && !isDue(idle)) continue;
      this.#idle.delete(process);
      process.end();
    }
  }
}
