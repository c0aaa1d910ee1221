const LINE_FEED = 10;

/**
 * Splits a stream of bytes into lines of text, wherever its chunks end. It sets no limit itself: a reader checks
 * `partial` after each `push`, and decides what to do with a line that is too long.
 */
export class LineSplitter {
  #partial = "";

  constructor(private readonly decoder = new TextDecoder()) {}

  /** The text after the last line feed. */
  get partial(): string {
    return this.#partial;
  }

  /** Returns the lines that `chunk` completes, without their line feeds. Carriage returns are kept. */
  push(chunk: Uint8Array): string[] {
    // Decoding is several times quicker when it need not carry on with the next chunk.
    const text = chunk.at(-1) === LINE_FEED ? this.decoder.decode(chunk) : this.decoder.decode(chunk, { stream: true });
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop()!;
    return lines;
  }

  /** Returns `partial` and forgets it. The next line that `push` returns is then the rest of that line. */
  takePartial(): string {
    const text = this.#partial;
    this.#partial = "";
    return text;
  }

  /** Returns the last line of a stream that has ended. It is empty if the stream ended with a line feed. */
  end(): string {
    return this.takePartial() + this.decoder.decode();
  }
}
