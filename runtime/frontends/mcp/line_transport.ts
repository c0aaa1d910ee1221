import type { JSONRPCMessage, RequestId, Transport } from "@modelcontextprotocol/server";
import { LIMITS } from "../../core/limits.ts";
import { INTERNAL_ERROR, MessageLines, type OversizedLine, readMessage, type Unreadable } from "./json_rpc.ts";

const PROBE_MS = 1_000;
const NO_MORE_INPUT = { code: INTERNAL_ERROR, message: "The client closed its input without answering." };

/**
 * JSON-RPC, one message a line. The SDK's stdio transport ignores a malformed line, closes on an oversized one and drops
 * the requests in flight when input ends; this one replies to all three.
 */
export class LineTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  onerror?: Transport["onerror"];

  readonly #pipes = new StdioPipes();
  readonly #pacer = new Pacer(this.#pipes);
  readonly #finished = Promise.withResolvers<void>();
  /** How many replies are owed for each id. Scripts do use one id twice. */
  readonly #owed = new Map<unknown, number>();
  /** Our requests that have no reply yet. */
  readonly #awaited = new Set<RequestId>();
  #inputEnded = false;
  #closed = false;

  /** Resolves when input has ended and no reply is owed, or when nobody reads the output any more. */
  get finished(): Promise<void> {
    return this.#finished.promise;
  }

  /** Resolves when all that was sent has left this process, or never can. */
  flushed(): Promise<void> {
    return this.#pipes.flushed();
  }

  start(): Promise<void> {
    const lines = new MessageLines();
    const end = async () => {
      await this.#receiveAll([lines.end()]);
      this.#inputEnded = true;
      for (const id of this.#awaited) this.#fail(id, NO_MORE_INPUT);
      this.#finishIfDone();
      // Only a write tells a client that waits for its replies from one that has gone. JSON may start with spaces.
      const probe = setInterval(() => this.#pipes.writeOnce(" "), PROBE_MS);
      this.finished.then(() => clearInterval(probe));
    };
    // The requests that were held back must not start once nobody can have their replies.
    this.#pipes.onBroken = () => this.close();
    this.#pipes.read((chunk) => this.#receiveAll(lines.push(chunk))).then(end);
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (!("method" in message)) {
      this.#write(message);
      this.#owe(message.id, -1);
      this.#pacer.replied();
      this.#finishIfDone();
    } else if ("id" in message) {
      this.#awaited.add(message.id);
      if (this.#inputEnded) this.#fail(message.id, NO_MORE_INPUT);
      else this.#write(message);
    } else if (message.method.endsWith("/list_changed")) {
      if (!this.#closed) this.#pipes.writeOnce(JSON.stringify(message) + "\n");
    } else if (message.method !== "notifications/progress" || this.#pipes.backlog < LIMITS.unreadBytes) {
      this.#write(message);
    }
    return Promise.resolve();
  }

  close(): Promise<void> {
    if (!this.#closed) {
      this.#closed = true;
      this.#finished.resolve();
      this.onclose?.();
    }
    return Promise.resolve();
  }

  async #receiveAll(lines: (string | OversizedLine)[]): Promise<void> {
    for (const line of lines) {
      if (typeof line === "string" && !/\S/.test(line)) continue;
      const message = readMessage(line);
      const getsReply = "unreadable" in message || ("method" in message && "id" in message);
      if (getsReply && !this.#pacer.isReady) await this.#pacer.ready();
      if (this.#closed) return;
      this.#receive(message);
    }
  }

  #receive(message: JSONRPCMessage | Unreadable): void {
    if ("unreadable" in message) return this.#refuse(message);
    if (!("method" in message)) {
      if (message.id !== undefined) this.#awaited.delete(message.id);
    } else if ("id" in message) {
      this.#pacer.started();
      // A subscription gets its reply only when the connection closes, so closing cannot wait for it.
      if (message.method !== "subscriptions/listen") this.#owe(message.id, 1);
    } else if (message.method === "notifications/cancelled") this.#owe(message.params?.requestId, -1);
    this.onmessage?.(message);
  }

  #refuse({ unreadable: error, id, isReply }: Unreadable): void {
    if (isReply && id !== null) this.#fail(id, error);
    this.#write({ jsonrpc: "2.0", id: isReply ? null : id, error });
  }

  /** Ends the wait for a reply that will never come. */
  #fail(id: RequestId, error: { code: number; message: string }): void {
    if (this.#awaited.delete(id)) this.onmessage?.({ jsonrpc: "2.0", id, error });
  }

  #write(message: object): void {
    if (!this.#closed) this.#pipes.write(JSON.stringify(message) + "\n");
  }

  #owe(id: unknown, change: 1 | -1): void {
    const count = (this.#owed.get(id) ?? 0) + change;
    if (count > 0) this.#owed.set(id, count);
    else this.#owed.delete(id);
  }

  #finishIfDone(): void {
    if (this.#inputEnded && this.#owed.size === 0) this.#finished.resolve();
  }
}

/** How many requests are started ahead of their replies. */
const REQUESTS_AHEAD = 32;
/** When no reply has come for this long, the requests are slow ones, and must not hold up those behind them. */
const SLOW_REQUEST_MS = 250;

/**
 * Decides when a client's next request may start. A reply cannot be held back once its call runs, so requests start
 * only as fast as the client reads.
 */
export class Pacer {
  #ahead = 0;
  #onReply?: () => void;

  constructor(private readonly pipes: StdioPipes) {}

  get isReady(): boolean {
    return this.pipes.backlog < LIMITS.unreadBytes && this.#ahead < REQUESTS_AHEAD;
  }

  /** Only one caller may wait at a time. */
  async ready(): Promise<void> {
    while (!this.isReady) {
      if (this.pipes.backlog >= LIMITS.unreadBytes) await this.pipes.flushed();
      else if (!await this.#replyComes()) this.#ahead = 0;
    }
  }

  started(): void {
    this.#ahead++;
  }

  replied(): void {
    this.#ahead = Math.max(0, this.#ahead - 1);
    this.#onReply?.();
  }

  async #replyComes(): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, SLOW_REQUEST_MS, false);
    this.#onReply = () => resolve(true);
    const came = await promise;
    clearTimeout(timer);
    return came;
  }
}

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
