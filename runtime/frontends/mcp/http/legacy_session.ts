import {
  INTERNAL_ERROR,
  INVALID_REQUEST,
  type RequestId,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { asId } from "../json_rpc.ts";
import { Subscriber } from "../mounted.ts";
import { createNotifyingServer, serveSubscriptions } from "../server.ts";
import type { Session } from "../session.ts";
import type { Exchange } from "./exchange.ts";
import { Refusal } from "./refusal.ts";

/** One 2025 client, from its `initialize` until it leaves or has been idle too long. */
export class LegacySession {
  readonly id = crypto.randomUUID();
  readonly #transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => this.id });
  readonly #server: Server;
  readonly #connected: Promise<void>;
  /** The requests that have no reply yet. */
  readonly #pending = new Map<RequestId, Exchange>();
  #exchanges = 0;
  #lastUsed = performance.now();

  constructor(session: Session, onClose: () => void) {
    this.#server = createNotifyingServer(session, "legacy");
    const subscriber = new Subscriber(session);
    serveSubscriptions(this.#server, subscriber);
    this.#transport.onclose = () => {
      subscriber[Symbol.dispose]();
      session[Symbol.dispose]();
      onClose();
    };
    this.#connected = this.#server.connect(this.#transport);
  }

  /** Zero while it has a request or a stream open. */
  get idleMs(): number {
    return this.#exchanges > 0 ? 0 : performance.now() - this.#lastUsed;
  }

  async handle(exchange: Exchange, message: JsonObject | undefined): Promise<Response> {
    const id = message?.method === undefined ? null : asId(message.id);
    if (id !== null) {
      // The transport routes replies by id, and would give one request the other's.
      if (this.#pending.has(id)) {
        throw new Refusal(400, `The id ${JSON.stringify(id)} is in use. Give each request its own.`, INVALID_REQUEST);
      }
      this.#pending.set(id, exchange);
    }
    this.#exchanges++;
    const responding = this.#connected.then(() =>
      this.#transport.handleRequest(exchange.request, { parsedBody: message })
    );
    Promise.allSettled([responding, exchange.ended]).then(() => this.#finish(exchange, id));
    const response = await responding;
    if (response.ok && message?.method === "notifications/cancelled" && isObject(message.params)) {
      this.#forget(asId(message.params.requestId));
    }
    return response;
  }

  close(): Promise<void> {
    return this.#server.close();
  }

  /**
   * Cancels the request if its client has disconnected: streams are not resumable, so the reply could never be read.
   */
  #finish(exchange: Exchange, id: RequestId | null): void {
    this.#exchanges--;
    this.#lastUsed = performance.now();
    if (id === null || this.#pending.get(id) !== exchange) return;
    if (exchange.request.signal.aborted) {
      this.#transport.onmessage?.({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
      this.#forget(id);
    }
    this.#pending.delete(id);
  }

  /**
   * Makes the transport release a cancelled request. It does that only on a reply, so one is sent to the closed stream.
   */
  #forget(id: RequestId | null): void {
    if (id === null || !this.#pending.delete(id)) return;
    this.#transport.closeSSEStream(id);
    const error = { code: INTERNAL_ERROR, message: "Cancelled." };
    this.#transport.send({ jsonrpc: "2.0", id, error }).catch(() => {});
  }
}
