// A running guest as the host sees it: its frames, its memory and its end.
import { keepAliveFor } from "../../core/async.ts";
import type { GuestFrame, HostFrame } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import { IS_WINDOWS } from "../../core/platform.ts";
import type { Failure } from "../../core/result.ts";
import { FrameReader } from "../frame_reader.ts";
import { endJob, killGroup, residentBytesOfJob } from "./process_group.ts";
import { readFrame } from "./read_frame.ts";
import type { Reaper } from "./reaper.ts";

/** The call that is waiting on the process at the moment. */
interface Listener {
  frame(frame: GuestFrame): void;
  printed(text: string): void;
  /** The process and all its children have ended. */
  ended(why: Failure): void;
}

/** What the guest is told to load. */
type Load = Omit<Extract<HostFrame, { type: "load" }>, "type" | "mark">;

const encoder = new TextEncoder();
/** How much of a process's last output is quoted if it dies. */
const LAST_OUTPUT_LENGTH = 1_000;
const DRAIN_MS = 200;
const GROUP_END_MS = 5_000;

/** It serves one call at a time, so that no call can interfere with another. */
export class ToolProcess {
  listener?: Listener;
  /** Resolves once the process has gone. */
  readonly gone: Promise<void>;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  #loading: Promise<void> | undefined;
  #endReason?: Failure;
  #exited = false;
  #lastOutput = "";

  constructor(
    private readonly child: Deno.ChildProcess,
    load: Load,
    private readonly options: { memoryMb: number; reaper: Reaper; memory: MemoryWatch },
  ) {
    const mark = crypto.randomUUID();
    this.#input = child.stdin.getWriter();
    options.memory.add(this);
    // No tool code is loaded until the process is sure to end with the host.
    this.#loading = options.reaper.watch(child.pid).then(
      () => this.#write({ type: "load", mark, ...load }),
      (error) => void this.end(failure(`The tool's process could not be supervised: ${error}`, "FAILED")),
    ).finally(() => this.#loading = undefined);
    this.gone = this.#supervise(mark);
  }

  get pid(): number {
    return this.child.pid;
  }

  get busy(): boolean {
    return this.listener !== undefined;
  }

  get usable(): boolean {
    return !this.#exited && !this.#endReason;
  }

  send(frame: HostFrame): void {
    if (this.#loading) this.#loading.then(() => this.#write(frame));
    else this.#write(frame);
  }

  /** An idle process must not keep the host from exiting, in case the host never disposes of its runtime. */
  keepHostAlive(keep: boolean): void {
    keepAliveFor(this.child, keep);
  }

  /** `bytes` is the resident memory of the process and all its children. */
  checkMemory(bytes: number): void {
    const { memoryMb } = this.options;
    if (bytes <= memoryMb * 2 ** 20) return;
    this.end(failure(`The tool used more than its ${memoryMb} MB of memory (limits.memoryMb).`, "LIMIT"));
  }

  /** Kills the process and all that it started. The listener is given `why`. */
  end(why: Failure = failure("The tool's process was ended.", "CANCELLED")): Promise<void> {
    this.#endReason ??= why;
    if (!this.#exited) {
      this.keepHostAlive(true);
      killGroup(this.pid);
    }
    return this.gone;
  }

  #write(frame: HostFrame): void {
    // A write fails only when the process has gone, which `#supervise` reports.
    if (this.usable) this.#input.write(encoder.encode(`${JSON.stringify(frame)}\n`)).catch(() => {});
  }

  async #supervise(mark: string): Promise<void> {
    const printed = (text: string) => {
      this.#lastOutput = (this.#lastOutput + text.slice(-LAST_OUTPUT_LENGTH)).slice(-LAST_OUTPUT_LENGTH);
      this.listener?.printed(text);
    };
    const frames = new FrameReader(mark, LIMITS.frameBytes, {
      noise: printed,
      overflow: () => this.end(failure(`The tool's result and changes exceed ${LIMITS.frameBytes} bytes.`, "LIMIT")),
      frame: (json) => {
        const frame = readFrame(json);
        if (!frame) this.end(failure("The tool's process sent something that is not a reply.", "FAILED"));
        else if (!this.#endReason) this.listener?.frame(frame);
      },
    });
    const decoder = new TextDecoder();
    const readers = [this.child.stdout, this.child.stderr].map((pipe) => pipe.getReader({ mode: "byob" }));
    const drained = Promise.allSettled([
      drain(readers[0], (bytes) => frames.push(bytes)),
      drain(readers[1], (bytes) => printed(decoder.decode(bytes, { stream: true }))),
    ]);
    const { code, signal } = await this.child.status;
    this.#exited = true;
    killGroup(this.pid);
    this.options.reaper.forget(this.pid);
    this.options.memory.delete(this);
    // A program that has left the group may hold the pipes open for ever.
    const timer = setTimeout(() => readers.forEach((reader) => reader.cancel().catch(() => {})), DRAIN_MS);
    await Promise.all([drained, this.#input.abort().catch(() => {})]);
    clearTimeout(timer);
    const how = signal ? `was killed by ${signal}` : `exited with status ${code}`;
    const quote = this.#lastOutput.trim() && ` It last printed: ${this.#lastOutput.trim()}`;
    const isOutOfMemory = /out of memory/i.test(quote) && code !== 0;
    this.listener?.ended(
      this.#endReason ??
        failure(`The tool's process ${how} before it answered.${quote}`, isOutOfMemory ? "LIMIT" : "FAILED"),
    );
  }
}

/**
 * Waits until the processes of a group that has been killed can write no more. The first process of a bubblewrap
 * sandbox is in the group, and outlives all the others.
 */
export async function groupEnded(group: number): Promise<void> {
  if (IS_WINDOWS) return await endJob(group);
  const deadline = performance.now() + GROUP_END_MS;
  while (hasLiveMember(group) && performance.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 2));
}

function hasLiveMember(group: number): boolean {
  try {
    Deno.kill(-group, "SIGKILL");
  } catch {
    return false;
  }
  if (Deno.build.os !== "linux") return true;
  // In a container, a process that has ended may never be reaped. Ids are given out in a circle, and only those since the
  // group's own can belong to it.
  const latest = Number(Deno.readTextFileSync("/proc/loadavg").split(" ").at(-1));
  const isNewer = (pid: number) => latest >= group ? pid >= group : pid >= group || pid <= latest;
  const isLive = (pid: number) => statusField(pid, /^State:\t[^Z].*?^NSpgid:\s+(\d+)/ms) === group;
  return Array.from(Deno.readDirSync("/proc"), ({ name }) => Number(name)).filter(isNewer).some(isLive);
}

/** One buffer serves every read, so `take` must not keep its bytes. */
async function drain(reader: ReadableStreamBYOBReader, take: (bytes: Uint8Array) => void): Promise<void> {
  let buffer = new ArrayBuffer(64 * 1024);
  for (let chunk; !(chunk = await reader.read(new Uint8Array(buffer))).done; buffer = chunk.value.buffer) {
    take(chunk.value);
  }
}

function failure(error: string, code: Failure["code"]): Failure {
  return { success: false, error, code };
}

/** How often busy and idle processes are measured. */
const BUSY_MS = Deno.build.os === "linux" || IS_WINDOWS ? 50 : 250;
const IDLE_MS = 1_000;

type Watched = Pick<ToolProcess, "pid" | "busy" | "checkMemory">;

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
    const residentOf = Deno.build.os === "linux" ? this.#readProc() : this.#readPs();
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

function statusField(pid: number, field: RegExp): number {
  try {
    return Number(field.exec(Deno.readTextFileSync(`/proc/${pid}/status`))?.[1] ?? 0);
  } catch {
    return 0;
  }
}
