/** Input is read this far ahead of its use, for a client that writes all of its requests before it reads a reply. */
const READ_AHEAD_BYTES = 16 * 2 ** 20;
const CHUNK_OVERHEAD_BYTES = 256;

/** Stdin and stdout, for a server. Node's streams would add 20 ms to its start, and a blocking write could stall its timers. */
export class StdioPipes {
  /** Hears that nobody reads the output any more. */
  onBroken: () => void = () => {};
  /** The bytes that have not been written yet. */
  backlog = 0;
  readonly #encoder = new TextEncoder();
  #queue: Uint8Array[] = [];
  #writing?: Promise<void>;
  /** The texts that `writeOnce` has put in the queue. */
  readonly #queuedOnce = new Set<string>();

  /** Resolves when all input has been received. Each chunk is the receiver's to keep, and waits for the one before. */
  async read(receive: (chunk: Uint8Array) => Promise<void>): Promise<void> {
    const buffer = new Uint8Array(256 * 1024);
    let received = Promise.resolve();
    let held = 0;
    while (true) {
      const count = await Deno.stdin.read(buffer).catch(() => null);
      if (count === null) return received;
      const chunk = buffer.slice(0, count);
      const cost = count + CHUNK_OVERHEAD_BYTES;
      held += cost;
      received = received.then(() => receive(chunk)).then(() => void (held -= cost));
      if (held > READ_AHEAD_BYTES) await received;
    }
  }

  write(text: string): void {
    const bytes = this.#encoder.encode(text);
    this.backlog += bytes.length;
    this.#queue.push(bytes);
    this.#writing ??= this.#drain();
  }

  /** Writes `text`, unless the same text is still waiting for its turn. */
  writeOnce(text: string): void {
    if (this.#queuedOnce.has(text)) return;
    this.#queuedOnce.add(text);
    this.write(text);
  }

  /** Resolves when all that was written has left this process, or never can. */
  flushed(): Promise<void> {
    return this.#writing ?? Promise.resolve();
  }

  async #drain(): Promise<void> {
    try {
      while (this.#queue.length > 0) {
        this.#queuedOnce.clear();
        for (const bytes of this.#queue.splice(0)) {
          for (let at = 0; at < bytes.length;) at += await writeSome(bytes.subarray(at));
          this.backlog -= bytes.length;
        }
      }
    } catch {
      this.#queue = [];
      this.backlog = 0;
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
