// When one client's calls follow each other closely, the host and the tool's process wait for each other on their pipes,
// and not in their event loops.
import { pipesOf, readSoon, writeAtOnce } from "../../core/polled_io.ts";

/** This many requests within this time are a burst. It is over after such a time with fewer. */
const BURST_REQUESTS = 5;
const BURST_MS = 20;
/** How long the host does nothing else than wait for an answer. */
const BLOCKING_MS = 2;

let buffer: Uint8Array<ArrayBuffer> | undefined;

export class Burst implements Disposable {
  isOn = false;
  #requests = 0;
  #timer?: ReturnType<typeof setInterval>;
  readonly #pipes: ReturnType<typeof pipesOf>;

  /** Make it before any tool's code runs in the process, which could put other files in place of its pipes. */
  constructor(pid: number, private readonly onChange: () => void) {
    this.#pipes = pipesOf(pid);
  }

  noteRequest(): void {
    if (++this.#requests === BURST_REQUESTS) this.#set(true);
    if (this.#timer === undefined) Deno.unrefTimer(this.#timer = setInterval(() => this.#review(), BURST_MS));
  }

  /** Gives how many of the bytes it has written. */
  write(bytes: Uint8Array<ArrayBuffer>): number {
    return this.isOn && this.#pipes ? writeAtOnce(this.#pipes.input, bytes) : 0;
  }

  /** Passes on what the process prints in the next moments, for as long as `isWanted`. */
  read(take: (bytes: Uint8Array) => void, isWanted: () => boolean): void {
    if (!this.isOn || !this.#pipes) return;
    buffer ??= new Uint8Array(64 * 1024);
    const endsAt = performance.now() + BLOCKING_MS;
    do {
      const count = readSoon(this.#pipes.output, buffer, BLOCKING_MS);
      if (count === 0) return;
      take(buffer.subarray(0, count));
    } while (isWanted() && performance.now() < endsAt);
  }

  [Symbol.dispose](): void {
    this.isOn = false;
    clearInterval(this.#timer);
    this.#pipes?.[Symbol.dispose]();
  }

  #review(): void {
    const isOver = this.#requests < BURST_REQUESTS;
    this.#requests = 0;
    if (!isOver) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#set(false);
  }

  #set(isOn: boolean): void {
    if (isOn === this.isOn) return;
    this.isOn = isOn;
    this.onChange();
  }
}
