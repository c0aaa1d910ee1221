import { IS_LINUX, IS_WINDOWS } from "../../core/platform.ts";
import { residentBytesOfJob, statusField } from "./process_group.ts";

/** How often busy and idle processes are measured. */
const BUSY_MS = IS_LINUX || IS_WINDOWS ? 50 : 250;
const IDLE_MS = 1_000;

interface Watched {
  readonly pid: number;
  readonly busy: boolean;
  checkMemory(residentBytes: number): void;
}

/** V8's own limit does not count typed arrays or child processes, so memory is measured from outside. */
export class MemoryWatch implements Disposable {
  readonly #watched = new Set<Watched>();
  readonly #parents = new Map<number, number>();
  #timer?: ReturnType<typeof setInterval>;
  #idleMeasuredAt = 0;

  add(process: Watched): void {
    this.#watched.add(process);
    if (this.#timer !== undefined) return;
    this.#timer = setInterval(() => this.#measure(), BUSY_MS);
    Deno.unrefTimer(this.#timer);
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

  #measure(): void {
    const includesIdle = Date.now() - this.#idleMeasuredAt >= IDLE_MS;
    const due = [...this.#watched].filter(({ busy }) => busy || includesIdle);
    if (includesIdle) this.#idleMeasuredAt = Date.now();
    if (due.length === 0) return;
    if (IS_WINDOWS) return due.forEach((process) => process.checkMemory(residentBytesOfJob(process.pid)));
    const residentOf = IS_LINUX ? this.#readProc() : this.#readPs();
    const children = Map.groupBy(this.#parents.keys(), (pid) => this.#parents.get(pid));
    for (const process of due) {
      const tree = new Set([process.pid]);
      for (const pid of tree) for (const child of children.get(pid) ?? []) tree.add(child);
      process.checkMemory([...tree].reduce((sum, pid) => sum + residentOf(pid), 0));
    }
  }

  /** Updates `#parents`. A process keeps the parent that it was first seen with, so that an orphan still counts. */
  #readProc(): (pid: number) => number {
    const live = new Set(Array.from(Deno.readDirSync("/proc"), ({ name }) => Number(name)).filter(Number.isInteger));
    for (const pid of this.#parents.keys()) if (!live.has(pid)) this.#parents.delete(pid);
    for (const pid of live) if (!this.#parents.has(pid)) this.#parents.set(pid, statusField(pid, /^PPid:\s+(\d+)/m));
    return (pid) => statusField(pid, /^VmRSS:\s+(\d+)/m) * 1024;
  }

  #readPs(): (pid: number) => number {
    const { stdout } = new Deno.Command("/bin/ps", { args: ["-A", "-o", "pid=,ppid=,rss="] }).outputSync();
    const rows = new TextDecoder().decode(stdout).trim().split("\n").map((row) => row.trim().split(/\s+/).map(Number));
    this.#parents.clear();
    for (const [pid, parent] of rows) this.#parents.set(pid, parent);
    const resident = new Map(rows.map(([pid, , kilobytes]) => [pid, kilobytes * 1024]));
    return (pid) => resident.get(pid) ?? 0;
  }
}
