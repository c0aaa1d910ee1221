// A running guest as the host sees it: its frames, its memory and its end.
import { keepAliveFor } from "../../core/async.ts";
import type { GuestFrame, HostFrame, Request } from "../../core/frames.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Failure } from "../../core/result.ts";
import { FrameReader } from "../frame_reader.ts";
import { Burst } from "./burst.ts";
import type { MemoryWatch } from "./memory_watch.ts";
import { type Child, killGroup } from "./process_group.ts";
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
export type Load = Omit<Extract<HostFrame, { type: "load" }>, "type" | "mark">;

const encoder = new TextEncoder();
/** How much of a process's last output is quoted if it dies. */
const LAST_OUTPUT_LENGTH = 1_000;
const DRAIN_MS = 200;

/** It serves one call at a time, so that no call can interfere with another. */
export class ToolProcess {
  listener?: Listener;
  /** Resolves once the process has gone. */
  readonly gone: Promise<void>;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #mark = crypto.randomUUID();
  #loading: Promise<void> | undefined;
  #memoryMb: number = LIMITS.memoryMb;
  #endReason?: Failure;
  #exited = false;
  readonly #burst?: Burst;
  /** How many writes are queued. */
  #unwritten = 0;
  /** Set while no read of its output is under way, as between the calls of a burst. */
  #resumeReading?: () => void;
  readonly #frames = new FrameReader(this.#mark, LIMITS.frameBytes, {
    noise: (text) => this.#printed(text),
    overflow: () => this.end(failure(`The tool's result and changes exceed ${LIMITS.frameBytes} bytes.`, "LIMIT")),
    frame: (json) => {
      const frame = readFrame(json);
      if (!frame) this.end(failure("The tool's process sent something that is not a reply.", "FAILED"));
      else if (!this.#endReason) this.listener?.frame(frame);
    },
  });
  #lastOutput = "";

  constructor(
    private readonly child: Child,
    private readonly options: { reaper: Reaper; memory: MemoryWatch; mayBurst: boolean },
  ) {
    this.#input = child.stdin.getWriter();
    if (options.mayBurst) {
      this.#burst = new Burst(child.pid, () => {
        this.send({ type: "burst", isOn: this.#burst!.isOn });
        this.#readAgain();
      });
    }
    options.memory.add(this);
    // No tool code is loaded until the process is sure to end with the host.
    this.#loading = options.reaper.watch(child.pid).catch(
      (error) => void this.end(failure(`The tool's process could not be supervised: ${error}`, "FAILED")),
    ).finally(() => this.#loading = undefined);
    this.gone = this.#supervise();
  }

  /** Gives the process its tool, for good. */
  load(load: Load, memoryMb: number): void {
    this.#memoryMb = memoryMb;
    this.send({ type: "load", mark: this.#mark, ...load });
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

  /**
   * Sends a call's request. With `whileWaiting` the host has nobody else to serve, so it may do that work and then
   * block for a moment until the answer is there.
   */
  request(request: Request, whileWaiting?: () => void): void {
    if (whileWaiting && !this.#exited) this.#burst?.noteRequest();
    this.send(request);
    whileWaiting?.();
    if (whileWaiting && this.#resumeReading && this.#unwritten === 0) {
      this.#burst?.read((bytes) => this.#frames.push(bytes), () => this.busy);
    }
    if (this.busy) this.#readAgain();
  }

  /** An idle process must not keep the host from exiting, in case the host never disposes of its runtime. */
  keepHostAlive(keep: boolean): void {
    keepAliveFor(this.child, keep);
  }

  /** `bytes` is the resident memory of the process and all its children. */
  checkMemory(bytes: number): void {
    const memoryMb = this.#memoryMb;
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
    if (!this.usable) return;
    const bytes = encoder.encode(`${JSON.stringify(frame)}\n`);
    const written = this.#unwritten === 0 && this.#burst?.write(bytes) || 0;
    if (written === bytes.length) return;
    this.#unwritten++;
    // A write fails only when the process has gone, which `#supervise` reports.
    this.#input.write(bytes.subarray(written)).then(() => this.#unwritten--, () => {});
  }

  #printed(text: string): void {
    this.#lastOutput = (this.#lastOutput + text.slice(-LAST_OUTPUT_LENGTH)).slice(-LAST_OUTPUT_LENGTH);
    this.listener?.printed(text);
  }

  /** Between the calls of a burst the output is left unread, so that the next call can read it directly. */
  #received(bytes: Uint8Array): Promise<void> | void {
    this.#frames.push(bytes);
    if (this.#burst?.isOn && !this.busy) return new Promise((resolve) => this.#resumeReading = resolve);
  }

  #readAgain(): void {
    this.#resumeReading?.();
    this.#resumeReading = undefined;
  }

  async #supervise(): Promise<void> {
    const decoder = new TextDecoder();
    const readers = [this.child.stdout, this.child.stderr].map((pipe) => pipe.getReader({ mode: "byob" }));
    const drained = Promise.allSettled([
      drain(readers[0], (bytes) => this.#received(bytes)),
      drain(readers[1], (bytes) => this.#printed(decoder.decode(bytes, { stream: true }))),
    ]);
    const { code, signal } = await this.child.status;
    this.#exited = true;
    this.#burst?.[Symbol.dispose]();
    this.#readAgain();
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

/** One buffer serves every read, so `take` must not keep its bytes. */
async function drain(reader: ReadableStreamBYOBReader, take: (bytes: Uint8Array) => unknown): Promise<void> {
  let buffer = new ArrayBuffer(64 * 1024);
  for (let chunk; !(chunk = await reader.read(new Uint8Array(buffer))).done; buffer = chunk.value.buffer) {
    await take(chunk.value);
  }
}

function failure(error: string, code: Failure["code"]): Failure {
  return { success: false, error, code };
}
