import { Buffer } from "node:buffer";

const LINE_FEED = 0x0a;
const EDGE_BYTES = 512;

/** What is left of a line that was too long to keep. */
export interface OversizedLine {
  bytes: number;
  head: string;
  tail: string;
}

/** Cuts a byte stream into lines, and never holds much more than `mostBytes` of one. */
export class LineSplitter {
  readonly #mostBytes: number;
  #pieces: Buffer[] = [];
  #bytes = 0;
  /** Set while the rest of an oversized line is being skipped. */
  #head: string | undefined;

  constructor(mostBytes: number) {
    this.#mostBytes = mostBytes;
  }

  /** The lines that `chunk` completes. */
  push(chunk: Buffer): (string | OversizedLine)[] {
    const lines = [];
    let start = 0;
    for (let end; (end = chunk.indexOf(LINE_FEED, start)) >= 0; start = end + 1) {
      this.#add(chunk.subarray(start, end));
      lines.push(this.take());
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
    return lines;
  }

  /** The line so far, as if it ended here. */
  take(): string | OversizedLine {
    const text = (this.#pieces.length === 1 ? this.#pieces[0] : Buffer.concat(this.#pieces)).toString();
    const line = this.#head === undefined ? text : { bytes: this.#bytes, head: this.#head, tail: text };
    this.#pieces = [];
    this.#bytes = 0;
    this.#head = undefined;
    return line;
  }

  #add(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#bytes += piece.length;
    if (this.#bytes <= this.#mostBytes) return;
    const kept = Buffer.concat(this.#pieces);
    this.#head ??= kept.subarray(0, EDGE_BYTES).toString();
    this.#pieces = [Buffer.from(kept.subarray(-EDGE_BYTES))];
  }
}
