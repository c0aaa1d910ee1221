import {
  INTERNAL_ERROR,
  INVALID_REQUEST,
  type RequestId,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { isObject } from "../../../core/json.ts";
import { asId, batchProblem } from "../json_rpc.ts";
import { Subscriber } from "../mounted.ts";
import { createNotifyingServer, serveSubscriptions } from "../server.ts";
import type { Session } from "../session.ts";
import { type Body, type Exchange, requestsIn } from "./exchange.ts";
import { Refusal } from "./refusal.ts";

/** One 2025 client, from its `initialize` until it leaves or has been idle too long. */
export class LegacySession {
  readonly #transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => this.id });
  readonly #server: Server;
  readonly #connected: Promise<void>;
  /** The requests that have no reply yet. */
  readonly #pending = new Map<RequestId, Exchange>();
  #exchanges = 0;
  #lastUsed = performance.now();

  constructor(readonly id: string, session: Session, onClose: () => void) {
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

  async handle(exchange: Exchange, body: Body | undefined): Promise<Response> {
    const problem = Array.isArray(body) && batchProblem(body, this.#server.getNegotiatedProtocolVersion());
    if (problem) throw new Refusal(400, problem, INVALID_REQUEST);
    const ids = requestsIn(body).flatMap(({ id }) => asId(id) ?? []);
    // The transport routes replies by id, and would give one request the other's.
    const used = ids.find((id, at) => this.#pending.has(id) || ids.indexOf(id) < at);
    if (used !== undefined) {
      throw new Refusal(400, `The id ${JSON.stringify(used)} is in use. Give each request its own.`, INVALID_REQUEST);
    }
    for (const id of ids) this.#pending.set(id, exchange);
    this.#exchanges++;
    const responding = this.#connected.then(() =>
      this.#transport.handleRequest(exchange.request, { parsedBody: body })
    );
    Promise.allSettled([responding, exchange.ended]).then(() => this.#finish(exchange, ids));
    const response = await responding;
    for (const { method, params } of response.ok ? [body ?? []].flat() : []) {
      if (method === "notifications/cancelled" && isObject(params)) this.#forget(asId(params.requestId));
    }
    return response;
  }

  close(): Promise<void> {
    return this.#server.close();
  }

  /**
   * Cancels the requests if their client has disconnected: streams are not resumable, so a reply could never be read.
   */
  #finish(exchange: Exchange, ids: RequestId[]): void {
    this.#exchanges--;
    this.#lastUsed = performance.now();
    for (const id of ids.filter((id) => this.#pending.get(id) === exchange)) {
      if (exchange.request.signal.aborted) {
        this.#transport.onmessage?.({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
        this.#forget(id);
      }
      this.#pending.delete(id);
    }
  }

  /**
   * Makes the transport release a cancelled request. It does that only on a reply, so one is sent to the closed stream.
   * The stream of a batch stays open for the other replies, and its client ignores this one.
   */
  #forget(id: RequestId | null): void {
    const exchange = id === null ? undefined : this.#pending.get(id);
    if (id === null || !exchange) return;
    this.#pending.delete(id);
    if (!this.#pending.values().some((other) => other === exchange)) this.#transport.closeSSEStream(id);
    const error = { code: INTERNAL_ERROR, message: "Cancelled." };
    this.#transport.send({ jsonrpc: "2.0", id, error }).catch(() => {});
  }
}
