// V8's own limit does not count typed arrays or child processes, so memory is measured from outside.

const BUSY_MS = Deno.build.os === "linux" ? 50 : 250;
const IDLE_MS = 1_000;

export interface Watched {
  readonly pid: number;
  readonly busy: boolean;
  /** Told the resident bytes of the process and all that it has started. */
  measured(bytes: number): void;
}

export class MemoryWatch implements Disposable {
  readonly #watched = new Set<Watched>();
  readonly #parents = new Map<number, number>();
  #timer?: ReturnType<typeof setInterval>;
  #lastRound = 0;

  add(process: Watched): void {
    this.#watched.add(process);
    if (this.#timer === undefined) Deno.unrefTimer(this.#timer = setInterval(() => this.#round(), BUSY_MS));
  }

  delete(process: Watched): void {
    this.#watched.delete(process);
    if (this.#watched.size === 0) this[Symbol.dispose]();
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#parents.clear();
  }

  #round(): void {
    const isFull = Date.now() - this.#lastRound >= IDLE_MS;
    const due = [...this.#watched].filter(({ busy }) => busy || isFull);
    if (isFull) this.#lastRound = Date.now();
    if (due.length === 0 || Deno.build.os === "windows") return;
    const residentOf = Deno.build.os === "linux" ? this.#readProc() : this.#askPs();
    const children = Map.groupBy(this.#parents.keys(), (pid) => this.#parents.get(pid));
    for (const process of due) {
      const tree = new Set([process.pid]);
      for (const pid of tree) for (const child of children.get(pid) ?? []) tree.add(child);
      process.measured([...tree].reduce((sum, pid) => sum + residentOf(pid), 0));
    }
  }

  /** A process keeps the parent that it was first seen with, so one that is orphaned still counts. */
  #readProc(): (pid: number) => number {
    const live = new Set(Array.from(Deno.readDirSync("/proc"), ({ name }) => Number(name)).filter(Number.isInteger));
    for (const pid of this.#parents.keys()) if (!live.has(pid)) this.#parents.delete(pid);
    for (const pid of live) if (!this.#parents.has(pid)) this.#parents.set(pid, statusField(pid, /^PPid:\s+(\d+)/m));
    return (pid) => statusField(pid, /^VmRSS:\s+(\d+)/m) * 1024;
  }

  #askPs(): (pid: number) => number {
    const { stdout } = new Deno.Command("/bin/ps", { args: ["-A", "-o", "pid=,ppid=,rss="] }).outputSync();
    const rows = new TextDecoder().decode(stdout).trim().split("\n").map((row) => row.trim().split(/\s+/).map(Number));
    this.#parents.clear();
    for (const [pid, parent] of rows) this.#parents.set(pid, parent);
    const resident = new Map(rows.map(([pid, , kilobytes]) => [pid, kilobytes * 1024]));
    return (pid) => resident.get(pid) ?? 0;
  }
}

function statusField(pid: number, field: RegExp): number {
  try {
    return Number(field.exec(Deno.readTextFileSync(`/proc/${pid}/status`))?.[1] ?? 0);
  } catch {
    return 0;
  }
}
