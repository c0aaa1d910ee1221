import { untilAborted } from "../../core/async.ts";
import { LIMITS } from "../../core/limits.ts";
import { LineSplitter } from "../../core/lines.ts";
import { printableLine } from "../../core/printable.ts";
import { ConfigError } from "../../core/result.ts";
import { printStderr, writeStderr } from "./output.ts";

export interface ReadOptions {
  /** Cancels the read. A line that arrives later is kept for the next read. */
  signal?: AbortSignal;
  /** A question to show before the prompt. Anything typed at a terminal before it appears is discarded. */
  question?: string;
  /** Earlier lines, newest first. */
  history?: readonly string[];
  /** Takes the text before the cursor. Returns its completions, and the part of the text that they replace. */
  complete?: (line: string) => [string[], string];
}

/** Lines from stdin, one read at a time. */
export interface LineSource extends Disposable {
  /** Whether a person types them. */
  readonly interactive: boolean;
  /** The next line, or nothing at the end of input or once `signal` has aborted. */
  read(prompt: string, options?: ReadOptions): Promise<string | undefined>;
  /** Writes a line to stderr without garbling what is being typed. */
  interject(text: string): void;
}

/** Lines from a pipe or a file. Nothing is read until a line is wanted. */
export class PipedLines implements LineSource {
  readonly interactive = false;
  readonly #splitter = new LineSplitter();
  #lines: string[] = [];
  #ended = false;
  #filling?: Promise<void>;

  constructor(private readonly stream: { read(into: Uint8Array): Promise<number | null> } = Deno.stdin) {}

  async read(prompt: string, { signal, question }: ReadOptions = {}): Promise<string | undefined> {
    if (question !== undefined) writeStderr(`${question}\n${prompt}`);
    while (this.#lines.length === 0 && !this.#ended && !signal?.aborted) {
      // A read of stdin cannot be cancelled, so one that was abandoned is reused.
      this.#filling ??= this.#fill().finally(() => this.#filling = undefined);
      await untilAborted(this.#filling, signal);
    }
    const line = signal?.aborted ? undefined : this.#lines.shift()?.replace(/\r$/, "");
    if (question !== undefined) printStderr(signal?.aborted ? "" : echo(line));
    return line;
  }

  interject(text: string): void {
    printStderr(text);
  }

  [Symbol.dispose](): void {}

  async #fill(): Promise<void> {
    const buffer = new Uint8Array(64 * 1024);
    const size = await this.stream.read(buffer);
    if (size === null) {
      this.#ended = true;
      const last = this.#splitter.end();
      if (last !== "") this.#lines.push(last);
      return;
    }
    this.#lines = this.#splitter.push(buffer.subarray(0, size));
    if (this.#splitter.partial.length > LIMITS.argumentBytes) {
      throw new ConfigError(`A line of input is longer than ${LIMITS.argumentBytes} characters.`);
    }
  }
}

/**
 * How a piped answer is echoed. Only a short word is shown, since a longer line may be a secret or the next command.
 */
function echo(line: string | undefined): string {
  if (line === undefined) return "(end of input)";
  return /^\s*\p{L}{0,8}\s*$/u.test(line) ? printableLine(line) : "(a piped line)";
}
