import type { JSONRPCMessage, RequestId, Transport } from "@modelcontextprotocol/server";
import { Buffer } from "node:buffer";
import { LIMITS } from "../../core/limits.ts";
import { LineSplitter, type OversizedLine } from "./line_splitter.ts";
import { Pacer } from "./pacer.ts";
import { readMessage, type Unreadable } from "./read_message.ts";
import { INTERNAL_ERROR } from "./rpc_codes.ts";
import { StdioPipes } from "./stdio_pipes.ts";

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
    const lines = new LineSplitter(LIMITS.messageBytes);
    const end = async () => {
      await this.#receiveAll([lines.take()]);
      this.#inputEnded = true;
      for (const id of this.#awaited) this.#fail(id, NO_MORE_INPUT);
      this.#finishIfDone();
      // Only a write tells a client that waits for its replies from one that has gone. JSON may start with spaces.
      const probe = setInterval(() => this.#pipes.writeOnce(" "), PROBE_MS);
      this.finished.then(() => clearInterval(probe));
    };
    // The requests that were held back must not start once nobody can have their replies.
    this.#pipes.onBroken = () => this.close();
    this.#pipes.read((chunk) => this.#receiveAll(lines.push(Buffer.from(chunk.buffer)))).then(end);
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
