import {
  createMcpHandler,
  INVALID_REQUEST,
  isLegacyRequest,
  type McpHttpHandler,
  McpServer,
  type Server,
} from "@modelcontextprotocol/server";
import type { JsonObject, JsonSchema } from "../../../core/json.ts";
import type { Limits } from "../../../core/limits.ts";
import { issueId } from "../issued_ids.ts";
import { batchProblem } from "../json_rpc.ts";
import { Subscriber } from "../mounted.ts";
import { createServer } from "../server.ts";
import type { ServerNews, Session, SessionOptions } from "../session.ts";
import { SERVER_INFO } from "../tool_methods.ts";
import { type Body, BodyReader, type Exchange, requestsIn } from "./exchange.ts";
import { LegacySession } from "./legacy_session.ts";
import { Refusal } from "./refusal.ts";
import type { Replica } from "./replicas/replica.ts";

const SESSION_NOT_FOUND = -32001;

/** The server's state for one token or person. One tenant cannot reach the sessions or request states of another. */
export class Tenant {
  readonly bodies: BodyReader;
  readonly #sessions = new Map<string, LegacySession>();
  /** All of the token's 2026 requests share this session, since they carry no session id. */
  readonly #shared: Session;
  readonly #stateless: McpHttpHandler;
  readonly #subscriber: Subscriber;
  readonly #unwatch: (() => void)[];
  /** How many of each an exchange holds. A batch has several requests. */
  readonly #open = { requests: new Map<Exchange, number>(), streams: new Map<Exchange, number>() };

  /** `key` names the caller, in the same way on every replica. */
  constructor(
    private readonly newSession: (more?: Partial<SessionOptions>) => Session,
    private readonly limits: Limits,
    private readonly replica: Replica,
    key: string,
  ) {
    this.bodies = new BodyReader(limits);
    this.#shared = newSession(replica.sharedSession(key));
    this.#stateless = createMcpHandler(() => new StatelessServer(this.#shared), { legacy: "reject" });
    this.#subscriber = new Subscriber(this.#shared);
    this.#unwatch = [
      this.#shared.onChange(() => this.#stateless.notify.toolsChanged()),
      this.#shared.onServerNews((news) => this.#publish(news)),
    ];
  }

  /** The response of another replica, if the request is for one. Throws a `Refusal`. */
  relay(exchange: Exchange, body: Body | undefined): Promise<Response> | undefined {
    const peer = this.replica.peerFor(exchange, body);
    if (!peer) return void (exchange.sent = undefined);
    this.#admit(exchange, body);
    return this.replica.relay(peer, exchange, body, { isStream: isStream(exchange, body) });
  }

  /** `body` is there for a POST. Throws a `Refusal`. */
  async handle(exchange: Exchange, body: Body | undefined): Promise<Response> {
    const { request } = exchange;
    const message = Array.isArray(body) ? undefined : body;
    this.#admit(exchange, body);
    if (message && !await isLegacyRequest(request, message)) {
      const parsedBody = message.method === "subscriptions/listen" ? await this.#listen(exchange, message) : message;
      return this.#stateless.fetch(request, { parsedBody });
    }

    const id = request.headers.get("mcp-session-id");
    if (message?.method === "initialize") return this.#initialize(exchange, message);
    if (id === null && Array.isArray(body)) throw new Refusal(400, batchProblem(body, undefined)!, INVALID_REQUEST);
    if (id === null && !body) return new Response(null, { status: 405, headers: { allow: "POST" } });
    if (id === null) {
      throw new Refusal(
        400,
        "The Mcp-Session-Id header is missing. Send initialize first, and repeat the header of its response.",
      );
    }
    this.expireSessions();
    const session = this.#sessions.get(id);
    if (!session) {
      throw new Refusal(404, "The session is unknown or has expired. Send initialize again.", SESSION_NOT_FOUND);
    }
    return session.handle(exchange, body);
  }

  expireSessions(): void {
    for (const session of this.#sessions.values()) {
      if (session.idleMs > this.limits.httpIdleMinutes * 60_000) session.close();
    }
  }

  has(kind: "requests" | "streams"): boolean {
    return this.#open[kind].size > 0;
  }

  /** Resolves when the requests now in progress have their replies. */
  async answered(): Promise<void> {
    await Promise.all(Array.from(this.#open.requests.keys(), ({ ended }) => ended));
  }

  async close(): Promise<void> {
    for (const stop of this.#unwatch) stop();
    this.#subscriber[Symbol.dispose]();
    await Promise.all([this.#stateless.close(), ...[...this.#sessions.values()].map((session) => session.close())]);
    this.#shared[Symbol.dispose]();
  }

  #listen(exchange: Exchange, message: JsonObject): Promise<JsonObject> {
    exchange.ended.then(() => this.#subscriber.end(exchange));
    return this.#subscriber.listen(exchange, message);
  }

  #publish(news: ServerNews): void {
    const { notify } = this.#stateless;
    if ("params" in news) notify.resourceUpdated(news.params.uri);
    else if (news.method === "notifications/prompts/list_changed") notify.promptsChanged();
    else notify.resourcesChanged();
  }

  /** Counts the exchange as open until it ends. Throws a `Refusal` if that is one too many. */
  #admit(exchange: Exchange, body: Body | undefined): void {
    const kind = isStream(exchange, body) ? "streams" : "requests";
    const added = kind === "streams" ? 1 : requestsIn(body).length;
    if (added === 0) return;
    const open = this.#open[kind];
    const count = open.values().reduce((sum, one) => sum + one, 0);
    const limit = kind === "requests" ? this.limits.httpRequests : this.limits.httpStreams;
    if (count + added > limit) {
      throw new Refusal(
        429,
        `This caller has ${count} ${kind} open, and ${limit} is the most. Try again when one has ended.`,
      );
    }
    open.set(exchange, added);
    exchange.ended.then(() => open.delete(exchange));
  }

  async #initialize(exchange: Exchange, message: JsonObject): Promise<Response> {
    if (this.#sessions.size >= this.limits.httpSessions) this.#evictIdlest();
    const id = issueId(this.replica.id);
    const session = new LegacySession(id, this.newSession(), () => this.#sessions.delete(id));
    this.#sessions.set(id, session);
    const response = await session.handle(exchange, message);
    if (!response.ok) await session.close();
    return response;
  }

  #evictIdlest(): void {
    const idlest = [...this.#sessions.values()].reduce((a, b) => b.idleMs > a.idleMs ? b : a);
    if (idlest.idleMs > this.limits.httpYieldMs) return void idlest.close();
    throw new Refusal(
      429,
      `This caller has ${this.#sessions.size} sessions in use, which is the most. End one with DELETE.`,
    );
  }
}

function isStream({ request }: Exchange, body: Body | undefined): boolean {
  return request.method === "GET" || (!Array.isArray(body) && body?.method === "subscriptions/listen");
}

/**
 * The server for one 2026 request. A proxy may route or authorize by the headers that mirror `x-mcp-header` arguments,
 * so they must match the body. The SDK checks that only for an `McpServer` that can give it the tool's schema.
 */
class StatelessServer extends McpServer {
  override readonly server: Server;

  constructor(private readonly session: Session) {
    super(SERVER_INFO);
    this.server = createServer(session, "modern");
  }

  override toolInputSchemaJson(name: string): JsonSchema | undefined {
    return this.session.compact ? undefined : this.session.tool(name)?.inputSchema;
  }
}
