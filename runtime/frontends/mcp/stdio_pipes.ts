/** Stdin and stdout, for a server. Node's streams would add 20 ms to its start, and a blocking write could stall its timers. */
export class StdioPipes {
  /** Hears that nobody reads the output any more. */
  onBroken: () => void = () => {};
  /** The bytes that have not been written yet. */
  backlog = 0;
  readonly #encoder = new TextEncoder();
  #queue: Uint8Array[] = [];
  #writing?: Promise<void>;

  /** Resolves at the end of input. Each chunk is the receiver's to keep. */
  async read(receive: (chunk: Uint8Array) => void): Promise<void> {
    const buffer = new Uint8Array(256 * 1024);
    for (let count; (count = await Deno.stdin.read(buffer).catch(() => null)) !== null;) {
      receive(buffer.slice(0, count));
    }
  }

  write(text: string): void {
    const bytes = this.#encoder.encode(text);
    this.backlog += bytes.length;
    this.#queue.push(bytes);
    this.#writing ??= this.#drain();
  }

  /** Resolves when all that was written has left this process, or never can. */
  flushed(): Promise<void> {
    return this.#writing ?? Promise.resolve();
  }

  async #drain(): Promise<void> {
    try {
      while (this.#queue.length > 0) {
        for (const bytes of this.#queue.splice(0)) {
          for (let at = 0; at < bytes.length;) at += await writeSome(bytes.subarray(at));
          this.backlog -= bytes.length;
        }
      }
    } catch {
      this.#queue = [];
      this.onBroken();
    }
    this.#writing = undefined;
  }
}

/** A client may have left the pipe non-blocking, and then a full one is an error. */
function writeSome(bytes: Uint8Array): Promise<number> {
  return Deno.stdout.write(bytes).catch((error) =>
    error.code === "EAGAIN" ? new Promise((resolve) => setTimeout(resolve, 5, 0)) : Promise.reject(error)
  );
}
