import { INTERNAL_ERROR } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../../core/json.ts";
import type { Limits } from "../../../core/limits.ts";
import { messageOf } from "../../../core/result.ts";
import type { Host } from "../../../host/host.ts";
import { asId } from "../json_rpc.ts";
import { Session, type SessionOptions } from "../session.ts";
import { type Address, checkSite } from "./address.ts";
import type { Exchange } from "./exchange.ts";
import { Refusal } from "./refusal.ts";
import { isRequest, Tenant } from "./tenant.ts";
import type { Identity, TokenAuthenticator } from "./token_authenticator.ts";

const SWEEP_MS = 60_000;

export interface EndpointOptions {
  address: Address;
  hostNames: string[];
  authenticator: TokenAuthenticator;
  limits: Limits;
  sessionOptions(identity: Identity): SessionOptions;
  report(line: string): void;
}

/** Takes each request through the checks, in order, to the tenant of its token. */
export class Endpoint {
  readonly #tenants = new Map<string, Tenant>();
  readonly #unwatch: () => void;
  readonly #sweep = setInterval(() => this.#tenants.forEach((tenant) => tenant.expireSessions()), SWEEP_MS);
  #draining = false;

  constructor(private readonly host: Host, private readonly options: EndpointOptions) {
    // While the policy is invalid nobody is let in, and nobody loses a session over it.
    this.#unwatch = host.onChange(() => this.#dismissRevoked().catch(() => {}));
  }

  async handle(exchange: Exchange): Promise<Response> {
    const { path, request: { method, headers } } = exchange;
    const { address, hostNames, authenticator, report } = this.options;
    let message: JsonObject | undefined;
    try {
      checkSite(headers, address, hostNames);
      if (path === "/healthz") return await this.#health();
      if (path !== "/mcp") throw new Refusal(404, "There is nothing here. MCP is at /mcp.");
      const identity = await authenticator.identify(
        headers.get("authorization"),
        exchange.incoming.socket.remoteAddress,
      );
      if (method === "POST") message = await this.#tenantOf(identity).bodies.read(exchange);
      // The calls that are being finished may still need their answers and cancellations.
      if (this.#draining && (!message || isRequest(message))) throw new Refusal(503, "The server is shutting down.");
      return await this.#tenantOf(identity).handle(exchange, message);
    } catch (error) {
      if (error instanceof Refusal) return error.response(asId(message?.id));
      report(`A request failed: ${messageOf(error)}`);
      return new Refusal(500, "The server failed. Its log says why.", INTERNAL_ERROR).response(asId(message?.id));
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
    const { sessionOptions, limits } = this.options;
    const tenant = this.#tenants.get(keyOf(identity)) ??
      new Tenant(() => new Session(this.host, sessionOptions(identity)), limits);
    this.#tenants.set(keyOf(identity), tenant);
    return tenant;
  }

  async #dismissRevoked(): Promise<void> {
    const welcome = (await this.options.authenticator.welcome()).map(keyOf);
    for (const [key, tenant] of this.#tenants) {
      if (welcome.includes(key)) continue;
      this.#tenants.delete(key);
      await tenant.close();
    }
  }
}

/** A token that is given another feature starts afresh. */
function keyOf({ principal, feature, featureName }: Identity): string {
  return JSON.stringify([principal, feature, featureName]);
}
