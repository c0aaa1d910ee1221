import { INTERNAL_ERROR } from "@modelcontextprotocol/server";
import type { Limits } from "../../../core/limits.ts";
import { messageOf } from "../../../core/result.ts";
import type { Host } from "../../../host/host.ts";
import { asId } from "../json_rpc.ts";
import { Session, type SessionOptions } from "../session.ts";
import type { Access } from "./access.ts";
import { type Address, checkHostAndOrigin } from "./address.ts";
import type { Identity } from "./authenticator.ts";
import type { ConsoleRoute } from "./console_route.ts";
import { type Body, type Exchange, requestsIn } from "./exchange.ts";
import { Refusal } from "./refusal.ts";
import type { Replica } from "./replicas/replica.ts";
import { METADATA_PATH, metadataAt } from "./resource_metadata.ts";
import { Tenant } from "./tenant.ts";
import { Tenants } from "./tenants.ts";

const NOTHING_HERE = "There is nothing here. MCP is at /mcp.";

export interface EndpointOptions {
  address: Address;
  hostNames: string[];
  access: Access;
  console: ConsoleRoute;
  limits: Limits;
  replica: Replica;
  sessionOptions(identity: Identity): SessionOptions;
  report(line: string): void;
}

/** Checks each request's Host, Origin, path and token, then passes it to its caller's tenant. */
export class Endpoint {
  readonly #tenants: Tenants;
  readonly #unwatch: () => void;
  #draining = false;

  constructor(private readonly host: Host, private readonly options: EndpointOptions) {
    const { sessionOptions, limits, replica } = options;
    this.#tenants = new Tenants({
      limits,
      create: (identity, key) =>
        new Tenant((more = {}) => new Session(host, { ...sessionOptions(identity), ...more }), limits, replica, key),
      onLeft: (principal) => host.release(principal),
    });
    // While the policy is invalid this rejects. New requests are then refused, but existing sessions are kept.
    this.#unwatch = host.onChange(() => this.#closeRevoked().catch(() => {}));
  }

  async handle(exchange: Exchange): Promise<Response> {
    const { path, request: { method, headers } } = exchange;
    const { address, hostNames, access, console, report } = this.options;
    let body: Body | undefined;
    const id = () => Array.isArray(body) ? null : asId(body?.id);
    try {
      // The console compares the Origin with the policy's own address.
      if (console.takes(exchange.incoming)) return await console.respond(exchange);
      checkHostAndOrigin(headers, address, hostNames.concat(access.publicHost ?? []));
      if (path === "/healthz") return statusReply(await this.#health());
      if (path === "/readyz") return statusReply(await this.#readiness());
      if (path.startsWith(METADATA_PATH)) return await this.#metadata(path);
      if (path !== "/mcp") throw new Refusal(404, NOTHING_HERE);
      const admission = await access.admit(headers.get("authorization"), exchange.incoming.socket.remoteAddress);
      if (method === "POST") body = await this.#tenants.of(admission).bodies.read(exchange);
      const relayed = this.#tenants.of(admission).relay(exchange, body);
      if (relayed) return await relayed;
      // While draining, only answers and cancellations are accepted, since running calls may need them.
      if (this.#draining && (!body || requestsIn(body).length > 0)) {
        throw new Refusal(503, "The server is shutting down.");
      }
      return await this.#tenants.of(admission).handle(exchange, body);
    } catch (error) {
      if (error instanceof Refusal) return error.response(id());
      report(`A request failed: ${messageOf(error)}`);
      return new Refusal(500, "The server failed. Its log says why.", INTERNAL_ERROR).response(id());
    }
  }

  /** Lets go of what the host keeps for a person, unless they have a tenant. */
  release(principal: string): void {
    this.#tenants.releaseIfGone(principal).catch(() => {});
  }

  /** Takes no more requests. Resolves when those in progress have their replies. */
  async drain(): Promise<void> {
    this.#draining = true;
    await Promise.all(this.#tenants.all.map((tenant) => tenant.answered()));
  }

  async close(): Promise<void> {
    this.#unwatch();
    await this.#tenants.close();
  }

  async #health(): Promise<string> {
    return this.#draining ? "draining" : await this.host.policy().then(() => "ok", () => "invalid policy");
  }

  /** Anyone may ask, so the reply does not say where the store is or why it failed. */
  async #readiness(): Promise<string> {
    const health = await this.#health();
    return health === "ok" ? await this.host.store.check().then(() => "ok", () => "store unavailable") : health;
  }

  async #metadata(path: string): Promise<Response> {
    const { auth } = await this.options.access.policy();
    const response = auth && metadataAt(path, auth);
    if (!response) throw new Refusal(404, NOTHING_HERE);
    return response;
  }

  async #closeRevoked(): Promise<void> {
    await this.#tenants.closeRevoked(await this.options.access.policy());
  }
}

function statusReply(status: string): Response {
  return Response.json({ status }, { status: status === "ok" ? 200 : 503 });
}
