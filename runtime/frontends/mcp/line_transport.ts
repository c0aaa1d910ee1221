import type { JSONRPCMessage, RequestId, Transport } from "@modelcontextprotocol/server";
import { QUICK_CALL_TURNS } from "../../core/async.ts";
import type { JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { readSoon, writeAtOnce } from "../../core/polled_io.ts";
import { Batches } from "./batches.ts";
import {
  INTERNAL_ERROR,
  MessageLines,
  type OversizedLine,
  readLine,
  type Received,
  type Unreadable,
} from "./json_rpc.ts";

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
  /** How many replies are outstanding for each id. It is a count, because scripts do reuse an id. */
  readonly #pendingReplies = new Map<unknown, number>();
  /** The server's own requests that the client has not answered yet. */
  readonly #ownRequests = new Set<RequestId>();
  readonly #batches = new Batches((replies) => this.#write(replies));
  /** The revision that the client asked for. */
  #revision: unknown;
  #inputEnded = false;
  #closed = false;

  /** Resolves when input has ended and every request has its reply, or when nobody reads the output any more. */
  get finished(): Promise<void> {
    return this.#finished.promise;
  }

  /** Resolves when everything sent has been written, or the pipe has broken. */
  flushed(): Promise<void> {
    return this.#pipes.flushed();
  }

  start(): Promise<void> {
    const lines = new MessageLines();
    const end = async () => {
      await this.#receiveAll([lines.end()]);
      this.#inputEnded = true;
      for (const id of this.#ownRequests) this.#fail(id, NO_MORE_INPUT);
      this.#finishIfDone();
      // Only a failed write shows that the client has gone, so keep writing a space, which JSON parsers skip.
      const probe = setInterval(() => this.#pipes.writeOnce(" "), PROBE_MS);
      this.finished.then(() => clearInterval(probe));
    };
    // Closing keeps the queued requests from starting, since nobody could read their replies.
    this.#pipes.onBroken = () => this.close();
    this.#pipes.read((chunk) => this.#receiveAll(lines.push(chunk)), () => this.#pendingReplies.size > 0).then(end);
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (!("method" in message)) {
      this.#reply(message);
      this.#countPending(message.id, -1);
      this.#pacer.replied();
      this.#finishIfDone();
    } else if ("id" in message) {
      this.#ownRequests.add(message.id);
      if (this.#inputEnded) this.#fail(message.id, NO_MORE_INPUT);
      else this.#write(message);
    } else if (/\/(list_changed|updated)$/.test(message.method)) {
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
      const read = readLine(line, this.#revision);
      if (Array.isArray(read)) this.#batches.expect(read);
      for (const message of Array.isArray(read) ? read : [read]) {
        const getsReply = "unreadable" in message || ("method" in message && "id" in message);
        if (getsReply && !this.#pacer.isReady) await this.#pacer.ready();
        if (this.#closed) return;
        this.#receive(message);
      }
    }
  }

  #receive(message: Received): void {
    if ("unreadable" in message) return this.#refuse(message);
    if (!("method" in message)) {
      if (message.id !== undefined) this.#ownRequests.delete(message.id);
    } else if ("id" in message) {
      this.#pacer.started();
      if (message.method === "initialize") this.#revision ??= message.params?.protocolVersion;
      // A subscription gets its reply only when the connection closes, so closing cannot wait for it.
      if (message.method !== "subscriptions/listen") this.#countPending(message.id, 1);
    } else if (message.method === "notifications/cancelled") {
      this.#batches.settle(message.params?.requestId);
      this.#countPending(message.params?.requestId, -1);
    }
    this.onmessage?.(message);
  }

  #refuse({ unreadable: error, id, isReply }: Unreadable): void {
    if (isReply && id !== null) this.#fail(id, error);
    this.#reply({ jsonrpc: "2.0", id: isReply ? null : id, error });
  }

  #reply(reply: JsonObject): void {
    if (!this.#batches.settle(reply.id, reply)) this.#write(reply);
  }

  /** Fails one of the server's own requests, whose reply will never come. */
  #fail(id: RequestId, error: { code: number; message: string }): void {
    if (this.#ownRequests.delete(id)) this.onmessage?.({ jsonrpc: "2.0", id, error });
  }

  #write(message: object): void {
    if (!this.#closed) this.#pipes.write(JSON.stringify(message) + "\n");
  }

  #countPending(id: unknown, change: 1 | -1): void {
    const count = (this.#pendingReplies.get(id) ?? 0) + change;
    if (count > 0) this.#pendingReplies.set(id, count);
    else this.#pendingReplies.delete(id);
  }

  #finishIfDone(): void {
    if (this.#inputEnded && this.#pendingReplies.size === 0) this.#finished.resolve();
  }
}

/** The most requests that may be running without a reply. */
const MAX_RUNNING = 32;
/** After this long without a reply the running requests count as slow, and no longer hold up the next ones. */
const SLOW_REQUEST_MS = 250;

/**
 * Applies backpressure. A reply cannot be held back once its call runs, so requests start only as fast as the client
 * reads replies.
 */
class Pacer {
  #running = 0;
  #onReply?: () => void;

  constructor(private readonly pipes: StdioPipes) {}

  get isReady(): boolean {
    return this.pipes.backlog < LIMITS.unreadBytes && this.#running < MAX_RUNNING;
  }

  /** Only one caller may wait at a time. */
  async ready(): Promise<void> {
    while (!this.isReady) {
      if (this.pipes.backlog >= LIMITS.unreadBytes) await this.pipes.flushed();
      else if (!await this.#waitForReply()) this.#running = 0;
    }
  }

  started(): void {
    this.#running++;
  }

  replied(): void {
    this.#running = Math.max(0, this.#running - 1);
    this.#onReply?.();
  }

  async #waitForReply(): Promise<boolean> {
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
const [STDIN, STDOUT] = [0, 1];
/** How long the host waits for a request without its event loop, and how long it may do without that in all. */
const LINGER_MS = 1;
const BLOCKING_MS = 10;

/**
 * Asynchronous stdin and stdout. Node's streams would add 20 ms to start-up, and a blocking write would stall timers.
 */
class StdioPipes {
  /** Called when a write fails, which means that nobody reads the output any more. */
  onBroken: () => void = () => {};
  /** The bytes that have not been written yet. */
  backlog = 0;
  readonly #encoder = new TextEncoder();
  #queue: Uint8Array[] = [];
  #writing?: Promise<void>;
  /** The texts that `writeOnce` has put in the queue. */
  readonly #queuedOnce = new Set<string>();

  /** Passes each chunk of stdin to `receive`, one at a time. Resolves when the last has been handled. */
  async read(receive: (chunk: Uint8Array) => Promise<void>, owesReply: () => boolean): Promise<void> {
    const buffer = new Uint8Array(256 * 1024);
    let received = Promise.resolve();
    let held = 0;
    let yieldAt = 0;
    while (true) {
      // A client that has just got a quick reply is likely to send its next request at once.
      const isBusy = () => held > 0 || owesReply() || this.backlog > 0;
      for (let turns = 0; isBusy() && turns < QUICK_CALL_TURNS; turns++) await undefined;
      let count: number | null = !isBusy() && performance.now() < yieldAt ? readSoon(STDIN, buffer, LINGER_MS) : 0;
      if (count === 0) {
        count = await Deno.stdin.read(buffer).catch(() => null);
        yieldAt = performance.now() + BLOCKING_MS;
      }
      if (count === null) return received;
      const chunk = buffer.slice(0, count);
      const cost = count + CHUNK_OVERHEAD_BYTES;
      held += cost;
      received = received.then(() => receive(chunk)).then(() => void (held -= cost));
      if (held > READ_AHEAD_BYTES) await received;
    }
  }

  write(text: string): void {
    let bytes = this.#encoder.encode(text);
    if (!this.#writing) bytes = bytes.subarray(writeAtOnce(STDOUT, bytes));
    if (bytes.length === 0) return this.#queuedOnce.clear();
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

  /** Resolves when the queue has been written, or the pipe has broken. */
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

/** Returns how many bytes were written. If the client made the pipe non-blocking, a full pipe gives EAGAIN. */
async function writeSome(bytes: Uint8Array): Promise<number> {
  try {
    return await Deno.stdout.write(bytes);
  } catch (error) {
    if ((error as { code?: string }).code !== "EAGAIN") throw error;
    await new Promise((resolve) => setTimeout(resolve, 5));
    return 0;
  }
}
