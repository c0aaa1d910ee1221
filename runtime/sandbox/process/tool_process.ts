import { pathToFileURL } from "node:url";
import { keepAliveFor } from "../../core/async.ts";
import type { FilledFrom, GuestConfig, GuestFrame, HostFrame } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Failure } from "../../core/result.ts";
import { FrameReader } from "../frame_reader.ts";
import { readFrame } from "./read_frame.ts";
import type { Reaper } from "./reaper.ts";

/** Whoever is waiting on the process at the moment. */
export interface Listener {
  frame(frame: GuestFrame): void;
  printed(text: string): void;
  /** The process has gone, and all that it started. */
  ended(why: Failure): void;
}

const encoder = new TextEncoder();
const LAST_WORDS = 1_000;
const DRAIN_MS = 200;

/** One running sandbox, as the host holds it. It serves one call at a time, so that no call can spoil another. */
export class ToolProcess implements Watched {
  listener?: Listener;
  /** Resolves once the process has gone. */
  readonly gone: Promise<void>;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  #loaded: Promise<void> | undefined;
  #verdict?: Failure;
  #exited = false;
  #lastWords = "";

  constructor(
    private readonly child: Deno.ChildProcess,
    private readonly options: {
      file: string;
      guestConfig?: GuestConfig;
      fixed: string[];
      template?: FilledFrom;
      isModule?: boolean;
      guardsDescriptors: boolean;
      memoryMb: number;
      reaper: Reaper;
      memory: MemoryWatch;
    },
  ) {
    const mark = crypto.randomUUID();
    this.#input = child.stdin.getWriter();
    options.memory.add(this);
    // No tool code is loaded until the process is sure to end with the host.
    this.#loaded = options.reaper.watch(child.pid).then(
      () =>
        this.#write({
          type: "load",
          mark,
          url: pathToFileURL(options.file).href,
          guestConfig: options.guestConfig,
          fixed: options.fixed,
          template: options.template,
          isModule: options.isModule,
          guardsDescriptors: options.guardsDescriptors,
        }),
      (error) => void this.end(failure(`The tool's process could not be supervised: ${error}`, "FAILED")),
    ).finally(() => this.#loaded = undefined);
    this.gone = this.#follow(mark);
  }

  get pid(): number {
    return this.child.pid;
  }

  get busy(): boolean {
    return this.listener !== undefined;
  }

  get usable(): boolean {
    return !this.#exited && !this.#verdict;
  }

  send(frame: HostFrame): void {
    if (this.#loaded) this.#loaded.then(() => this.#write(frame));
    else this.#write(frame);
  }

  /** An idle process must not keep a program alive that has forgotten to dispose of its runtime. */
  keepHostAlive(keep: boolean): void {
    keepAliveFor(this.child, keep);
  }

  measured(bytes: number): void {
    const { memoryMb } = this.options;
    if (bytes > memoryMb * 2 ** 20) this.end(failure(`The tool used more than its ${memoryMb} MB of memory.`, "LIMIT"));
  }

  /** Kills the process and all that it started. A listener hears `why`. */
  end(why: Failure = failure("The tool's process was ended.", "CANCELLED")): Promise<void> {
    this.#verdict ??= why;
    if (!this.#exited) {
      this.keepHostAlive(true);
      this.#killGroup();
    }
    return this.gone;
  }

  #write(frame: HostFrame): void {
    // A write fails only when the process has gone, which `#follow` reports.
    if (this.usable) this.#input.write(encoder.encode(`${JSON.stringify(frame)}\n`)).catch(() => {});
  }

  #killGroup(): void {
    try {
      if (Deno.build.os === "windows") this.child.kill("SIGKILL");
      else Deno.kill(-this.pid, "SIGKILL");
    } catch {
      // Nothing of it is left.
    }
  }

  async #follow(mark: string): Promise<void> {
    const printed = (text: string) => {
      this.#lastWords = (this.#lastWords + text.slice(-LAST_WORDS)).slice(-LAST_WORDS);
      this.listener?.printed(text);
    };
    const frames = new FrameReader(mark, LIMITS.frameBytes, {
      noise: printed,
      overflow: () => this.end(failure(`The tool's result and changes exceed ${LIMITS.frameBytes} bytes.`, "LIMIT")),
      frame: (json) => {
        const frame = readFrame(json);
        if (!frame) this.end(failure("The tool's process sent something that is not a reply.", "FAILED"));
        else if (!this.#verdict) this.listener?.frame(frame);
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
    this.#killGroup();
    this.options.reaper.forget(this.pid);
    this.options.memory.delete(this);
    // A program that has left the group may hold the pipes open for ever.
    const timer = setTimeout(() => readers.forEach((reader) => reader.cancel().catch(() => {})), DRAIN_MS);
    await Promise.all([drained, this.#input.abort().catch(() => {})]);
    clearTimeout(timer);
    const how = signal ? `was killed by ${signal}` : `exited with status ${code}`;
    const said = this.#lastWords.trim() && ` It last printed: ${this.#lastWords.trim()}`;
    const isOutOfMemory = /out of memory/i.test(said) && code !== 0;
    this.listener?.ended(
      this.#verdict ??
        failure(`The tool's process ${how} before it answered.${said}`, isOutOfMemory ? "LIMIT" : "FAILED"),
    );
  }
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
