// What a running call writes to `ctx.output`: it loses its secrets, is kept for paging, and is passed on as progress.
import { StreamRedactor } from "../audit/secrets.ts";
import type { OutputStream } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import type { Progress } from "./caller.ts";

/** Output is kept in blocks of about this many characters, so that the oldest can be dropped cheaply. */
const BLOCK_CHARS = 16_384;
const PROGRESS_MS = 500;
const PROGRESS_CHARS = 8_000;

/** The latest `jobOutputChars` of a call's output. An offset counts characters from the very start. */
export class OutputLog {
  /** The offset of the first character that is still kept, and the offset after the last. */
  start = 0;
  end = 0;
  readonly #blocks: string[] = [];

  append(text: string): void {
    const last = this.#blocks.at(-1);
    if (last !== undefined && last.length < BLOCK_CHARS) this.#blocks[this.#blocks.length - 1] += text;
    else this.#blocks.push(text);
    this.end += text.length;
    while (this.end - this.start - this.#blocks[0].length >= LIMITS.jobOutputChars) {
      this.start += this.#blocks.shift()!.length;
    }
  }

  /** What is kept between two offsets. */
  slice(from: number, to: number): string {
    let text = "";
    let at = this.start;
    for (const block of this.#blocks) {
      if (at >= to) break;
      text += block.slice(Math.max(0, from - at), to - at);
      at += block.length;
    }
    return text;
  }
}

/** Takes one call's output. Disposal says that there is no more. */
export class OutputWriter implements Disposable {
  /** Each stream has its own, since the other's text may arrive in the middle of a secret. */
  readonly #redactors: Record<OutputStream, StreamRedactor>;
  readonly #reporter: Disposable;

  constructor(readonly log: OutputLog, secrets: string[], onProgress: (progress: Progress) => void) {
    this.#redactors = { stdout: new StreamRedactor(secrets), stderr: new StreamRedactor(secrets) };
    this.#reporter = reportOutput(log, onProgress);
  }

  write(text: string, stream: OutputStream): void {
    this.log.append(this.#redactors[stream].push(text));
  }

  [Symbol.dispose](): void {
    for (const redactor of Object.values(this.#redactors)) this.log.append(redactor.end());
    this.#reporter[Symbol.dispose]();
  }
}

/** Reports what is added to `log` from now until disposal. A call that ends before the first report gets none. */
export function reportOutput(log: OutputLog, onProgress: (progress: Progress) => void): Disposable {
  const first = log.end;
  let reported = first;
  const report = () => {
    if (log.end <= reported) return;
    const skipped = Math.max(0, log.end - reported - PROGRESS_CHARS);
    const text = log.slice(reported + skipped, log.end).toWellFormed();
    const message = skipped > 0 ? `[cut: ${skipped} characters left out]\n${text}` : text;
    reported = log.end;
    onProgress({ progress: reported, message, isOutput: true });
  };
  const timer = setInterval(report, PROGRESS_MS);
  return {
    [Symbol.dispose]() {
      clearInterval(timer);
      if (reported > first) report();
    },
  };
}
