import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { messageOf, ToolError } from "../../../core/result.ts";
import { type Handlers, type HostMethods, type NodeMethods, Peer } from "./peer.ts";
import type { RelayData, RelayMessage } from "./relay.ts";

/** A host, as Node's main thread sees it. It keeps the process alive only while something waits for it. */
export class Connection {
  readonly #channel = new MessageChannel();
  readonly #ready = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  readonly #relay: Worker;
  readonly #peer: Peer<NodeMethods, HostMethods>;
  readonly #ended: Promise<unknown>;
  #waiters = 0;
  #isClosed = false;

  constructor(handlers: Handlers<NodeMethods>) {
    const workerData: RelayData = { replies: this.#channel.port2, ready: this.#ready };
    // The program's own flags, such as --input-type or a loader, are not meant for this thread.
    const options = { workerData, transferList: [workerData.replies], execArgv: [] };
    this.#relay = new Worker(new URL("relay.js", import.meta.url), options);
    this.#peer = new Peer((line) => this.#send(line), handlers);
    this.#ended = new Promise((resolve) => this.#relay.once("exit", resolve));
    this.#relay.on("error", (error) => this.#end(messageOf(error)));
    this.#relay.on("message", (message: RelayMessage) => {
      if (typeof message === "string") this.#peer.receive(message);
      else this.#end(message.ended);
    });
  }

  async request<Name extends keyof HostMethods>(method: Name, params: HostMethods[Name], signal?: AbortSignal) {
    if (this.#isClosed) throw closed();
    return await this.#waitFor(this.#peer.request(method, params, signal));
  }

  requestNow<Name extends keyof HostMethods>(method: Name, params: HostMethods[Name]): unknown {
    if (this.#isClosed) throw closed();
    return this.#peer.requestNow(method, params, (line) => {
      Atomics.store(this.#ready, 0, 0);
      this.#send(line);
      Atomics.wait(this.#ready, 0, 0);
      const reply = receiveMessageOnPort(this.#channel.port1);
      if (!reply) throw lost("it gave no answer");
      return reply.message;
    });
  }

  /** Resolves once the host has exited. */
  async close(): Promise<void> {
    this.#send(null);
    this.#isClosed = true;
    await this.#waitFor(this.#ended);
  }

  #send(line: string | null): void {
    if (!this.#isClosed) this.#relay.postMessage(line);
  }

  #end(how: string): void {
    this.#peer.end(this.#isClosed ? closed() : lost(how));
    this.#relay.terminate();
  }

  async #waitFor<T>(work: Promise<T>): Promise<T> {
    if (this.#waiters++ === 0) this.#relay.ref();
    try {
      return await work;
    } finally {
      if (--this.#waiters === 0) this.#relay.unref();
    }
  }
}

function closed(): ToolError {
  return new ToolError("The runtime has been closed.", "CANCELLED");
}

function lost(how: string): ToolError {
  return new ToolError(`toolcrib's host process is not running (${how}). Create a new runtime.`);
}
