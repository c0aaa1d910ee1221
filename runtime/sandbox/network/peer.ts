// One end of a connection that the proxy carries. Nothing is read before it can be written, so memory stays flat.
import { ToolError } from "../../core/result.ts";

/** What Deno's connections and `LinuxSocket` have in common. */
export interface Connection {
  read(buffer: Uint8Array): Promise<number | null>;
  write(bytes: Uint8Array): Promise<number>;
  spliceTo?(target: Connection, limit: number): Promise<number>;
  closeWrite(): Promise<void>;
  close(): void;
}

const BUFFER_BYTES = 64 * 1024;
/** A stream that has carried this much is worth the two descriptors that splicing takes. */
const SPLICE_AFTER_BYTES = 256 * 1024;
const NEWLINE = 10;

export class Peer implements Disposable {
  #buffer?: Uint8Array;
  /** The part of the buffer that has been read, and not used yet. */
  #unread: Uint8Array = new Uint8Array();
  #closed = false;

  /** It is closed when `signal` aborts. */
  constructor(private readonly connection: Connection, private readonly signal: AbortSignal) {
    if (signal.aborted) this.close();
    else signal.addEventListener("abort", this.close);
  }

  /** Up to `limit` bytes, which stay valid until the next read. None at the end. */
  async read(limit = Infinity): Promise<Uint8Array> {
    await this.#fill();
    return this.#take(limit);
  }

  /** One character for each byte, with the line break. It lacks that only at the end of the stream. */
  async readLine(limit: number): Promise<string> {
    let line = "";
    while (!line.endsWith("\n") && await this.#fill()) {
      const bytes = this.#take(this.#unread.indexOf(NEWLINE) + 1 || Infinity);
      if (line.length + bytes.length > limit) throw new ToolError("The headers are too long.", "LIMIT");
      for (const byte of bytes) line += String.fromCharCode(byte);
    }
    return line;
  }

  /** A string has one character for each byte. */
  async write(data: Uint8Array | string): Promise<void> {
    let bytes = typeof data === "string" ? bytesOf(data) : data;
    while (bytes.length > 0) bytes = bytes.subarray(await this.connection.write(bytes));
  }

  /** Copies `limit` bytes, or else all up to the end, and returns how many there were. */
  async copyTo(target: Peer, limit = Infinity): Promise<number> {
    let copied = 0;
    while (copied < limit) {
      if (copied >= SPLICE_AFTER_BYTES && this.#unread.length === 0) {
        copied += await this.connection.spliceTo?.(target.connection, limit - copied) ?? 0;
        if (copied === limit) break;
      }
      const bytes = await this.read(limit - copied);
      if (bytes.length === 0) break;
      await target.write(bytes);
      copied += bytes.length;
    }
    return copied;
  }

  /** Copies all, and then passes the end on. */
  async pipeTo(target: Peer): Promise<void> {
    await this.copyTo(target);
    await target.closeWrite();
  }

  /** Reads to the end. Closing with bytes unread would reset the connection, and could lose the last that were sent. */
  async drain(): Promise<void> {
    while ((await this.read()).length > 0);
  }

  closeWrite(): Promise<void> {
    return this.connection.closeWrite();
  }

  readonly close = (): void => {
    if (this.#closed) return;
    this.#closed = true;
    this.signal.removeEventListener("abort", this.close);
    this.connection.close();
  };

  [Symbol.dispose](): void {
    this.close();
  }

  async #fill(): Promise<boolean> {
    if (this.#unread.length > 0) return true;
    const buffer = this.#buffer ??= new Uint8Array(BUFFER_BYTES);
    this.#unread = buffer.subarray(0, await this.connection.read(buffer) ?? 0);
    return this.#unread.length > 0;
  }

  #take(limit: number): Uint8Array {
    const bytes = this.#unread.subarray(0, limit);
    this.#unread = this.#unread.subarray(bytes.length);
    return bytes;
  }
}

/** Carries bytes both ways, until both have ended or one fails. */
export async function join(one: Peer, other: Peer): Promise<void> {
  await Promise.all([one.pipeTo(other), other.pipeTo(one)]);
}

export function bytesOf(text: string): Uint8Array {
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}
