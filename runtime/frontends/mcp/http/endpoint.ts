import { INTERNAL_ERROR } from "@modelcontextprotocol/server";
import type { Limits } from "../../../core/limits.ts";
import { messageOf } from "../../../core/result.ts";
import type { Host } from "../../../host/host.ts";
import { asId } from "../json_rpc.ts";
import { Session, type SessionOptions } from "../session.ts";
import { type Address, checkHostAndOrigin } from "./address.ts";
import { type Body, type Exchange, requestsIn } from "./exchange.ts";
import { Refusal } from "./refusal.ts";
import type { Replica } from "./replicas/replica.ts";
import { Tenant } from "./tenant.ts";
import type { Identity, TokenAuthenticator } from "./token_authenticator.ts";

const SWEEP_MS = 60_000;

export interface EndpointOptions {
  address: Address;
  hostNames: string[];
  authenticator: TokenAuthenticator;
  limits: Limits;
  replica: Replica;
  sessionOptions(identity: Identity): SessionOptions;
  report(line: string): void;
}

/** Checks each request's Host, Origin, path and token, then passes it to that token's tenant. */
export class Endpoint {
  readonly #tenants = new Map<string, Tenant>();
  readonly #unwatch: () => void;
  readonly #sweep = setInterval(() => this.#tenants.forEach((tenant) => tenant.expireSessions()), SWEEP_MS);
  #draining = false;

  constructor(private readonly host: Host, private readonly options: EndpointOptions) {
    // While the policy is invalid this rejects. New requests are then refused, but existing sessions are kept.
    this.#unwatch = host.onChange(() => this.#closeRevoked().catch(() => {}));
  }

  async handle(exchange: Exchange): Promise<Response> {
    const { path, request: { method, headers } } = exchange;
    const { address, hostNames, authenticator, report } = this.options;
    let body: Body | undefined;
    const id = () => Array.isArray(body) ? null : asId(body?.id);
    try {
      checkHostAndOrigin(headers, address, hostNames);
      if (path === "/healthz") return await this.#health();
      if (path !== "/mcp") throw new Refusal(404, "There is nothing here. MCP is at /mcp.");
      const identity = await authenticator.identify(
        headers.get("authorization"),
        exchange.incoming.socket.remoteAddress,
      );
      if (method === "POST") body = await this.#tenantOf(identity).bodies.read(exchange);
      const relayed = this.#tenantOf(identity).relay(exchange, body);
      if (relayed) return await relayed;
      // While draining, only answers and cancellations are accepted, since running calls may need them.
      if (this.#draining && (!body || requestsIn(body).length > 0)) {
        throw new Refusal(503, "The server is shutting down.");
      }
      return await this.#tenantOf(identity).handle(exchange, body);
    } catch (error) {
      if (error instanceof Refusal) return error.response(id());
      report(`A request failed: ${messageOf(error)}`);
      return new Refusal(500, "The server failed. Its log says why.", INTERNAL_ERROR).response(id());
    }
  }

  /** Takes no more requests. Resolves when those in progress have their replies. */
  async drain(): Promise<void> {
    this.#draining = true;
    await Promise.all(Array.from(this.#tenants.values(), (tenant) => tenant.answered()));
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    this.#unwatch();
    await Promise.all(Array.from(this.#tenants.values(), (tenant) => tenant.close()));
  }

  async #health(): Promise<Response> {
    const status = this.#draining ? "draining" : await this.host.tokens().then(() => "ok", () => "invalid policy");
    return Response.json({ status }, { status: status === "ok" ? 200 : 503 });
  }

  #tenantOf(identity: Identity): Tenant {
    const { sessionOptions, limits, replica } = this.options;
    const newSession = (more = {}) => new Session(this.host, { ...sessionOptions(identity), ...more });
    const tenant = this.#tenants.get(keyOf(identity)) ?? new Tenant(newSession, limits, replica, keyOf(identity));
    this.#tenants.set(keyOf(identity), tenant);
    return tenant;
  }

  async #closeRevoked(): Promise<void> {
    const validIdentities = (await this.options.authenticator.validIdentities()).map(keyOf);
    for (const [key, tenant] of this.#tenants) {
      if (validIdentities.includes(key)) continue;
      this.#tenants.delete(key);
      await tenant.close();
    }
  }
}

/** The key includes the feature, so a token that is moved to another feature gets a new tenant. */
function keyOf({ principal, feature, featureName }: Identity): string {
  return JSON.stringify([principal, feature, featureName]);
}
