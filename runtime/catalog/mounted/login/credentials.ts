import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type Transport,
} from "@modelcontextprotocol/client";
import { withoutSecrets } from "../../../audit/secrets.ts";
import { ToolError } from "../../../core/result.ts";
import type { WebServer } from "../../../policy/policy.ts";
import { hasExpired, type Login, loginAdvice, type LoginStore } from "./store.ts";
import { refreshed, secretsIn } from "./tokens.ts";

const MOST_SECRETS = 16;
const MOST_SCOPES = 100;

/**
 * A connection's use of a stored login. The SDK's own provider is not used here, since that one would refresh without
 * a lock, and would start a new login when a refresh fails.
 */
export class Credentials {
  /** The latest last. */
  readonly #secrets = new Set<string>();
  #renewing?: Promise<Login | undefined>;

  /** `server` has its variables filled in. */
  constructor(private readonly server: WebServer, private readonly store: LoginStore) {}

  /** Adds the access token to a request, and throws a `ToolError` if only a new login would help. */
  readonly fetch: FetchLike = async (url, init) => {
    if (new URL(url).origin !== new URL(this.server.url).origin) return await fetch(url, init);
    const sent = await this.#current(init?.signal);
    let response = await this.#send(url, init, sent);
    if (response.status === 401 && sent) {
      await response.body?.cancel();
      const renewed = await this.#renew(sent, init?.signal);
      // One refusal alone does not end a login that never had a refresh token, since the server may be at fault.
      if (sent.tokens.refresh && renewed && !renewed.tokens.refresh) throw await this.#expire(renewed);
      response = await this.#send(url, init, renewed);
    }
    const refusal = this.#refusalIn(response, init?.method === "POST");
    if (!refusal) return response;
    await response.body?.cancel();
    throw refusal;
  };

  /** A copy of what the server said, without the tokens. */
  redact<T>(said: T): T {
    return withoutSecrets(said, [...this.#secrets]);
  }

  /** Call it once the transport is connected. Results, listings and notifications all pass here. */
  redactMessagesOf(transport: Transport): void {
    const deliver = transport.onmessage;
    transport.onmessage = (message, extra) => deliver?.(this.redact(message), extra);
  }

  /** Wait for this before exiting: a refresh that is cut short loses the only refresh token that still works. */
  async settled(): Promise<void> {
    await this.#renewing?.catch(() => {});
  }

  async #current(signal?: AbortSignal | null): Promise<Login | undefined> {
    let login = this.store.login;
    if (login?.tokens.refresh && Date.now() >= (login.tokens.refreshAt ?? Infinity)) {
      const due = login;
      login = await this.#renew(due, signal).catch((error) => hasExpired(due.tokens) ? Promise.reject(error) : due);
    }
    if (login && hasExpired(login.tokens) && !login.tokens.refresh) throw this.#expired();
    return login;
  }

  #send(url: string | URL, init: RequestInit | undefined, login: Login | undefined): Promise<Response> {
    if (!login) return fetch(url, init);
    for (const secret of secretsIn(login)) {
      this.#secrets.delete(secret);
      this.#secrets.add(secret);
    }
    for (const oldest of this.#secrets) if (this.#secrets.size > MOST_SECRETS) this.#secrets.delete(oldest);
    const headers = new Headers(init?.headers);
    headers.set("Authorization", `Bearer ${login.tokens.access}`);
    return fetch(url, { ...init, headers });
  }

  /** Gives the login as it is afterwards. It still has the token of `stale` if it cannot be renewed any more. */
  async #renew(stale: Login, signal?: AbortSignal | null): Promise<Login | undefined> {
    while (this.#renewing) await this.#renewing;
    signal?.throwIfAborted();
    return await (this.#renewing = this.#renewUnderLock(stale).finally(() => this.#renewing = undefined));
  }

  async #renewUnderLock(stale: Login): Promise<Login | undefined> {
    using _lock = await this.store.lock();
    const login = this.store.login;
    const isRenewed = login?.tokens.access !== stale.tokens.access || login.tokens.refreshAt !== stale.tokens.refreshAt;
    if (isRenewed || !login.tokens.refresh) return login;
    const tokens = await refreshed(login, this.server.oauth?.clientSecret) ?? { ...login.tokens, refresh: undefined };
    this.store.saveLogin({ ...login, tokens });
    return { ...login, tokens };
  }

  /** Notes that the server refuses a token that cannot be replaced. */
  async #expire(refused: Login): Promise<ToolError> {
    using _lock = await this.store.lock();
    const login = this.store.login;
    if (login?.tokens.access === refused.tokens.access && !login.tokens.refresh) {
      this.store.saveLogin({ ...login, tokens: { ...login.tokens, expiresAt: Date.now() } });
    }
    return this.#expired();
  }

  #expired(): ToolError {
    return new ToolError(`The login to the server ${this.server.name} has expired. ${loginAdvice(this.server)}`);
  }

  /** The error for a reply that asks for a login or for more scopes. What it asks for is kept for that login. */
  #refusalIn(response: Response, isMessage: boolean): ToolError | undefined {
    const { name, headers, oauth, transport } = this.server;
    const { scope, error, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    const lacksScope = response.status === 403 && error === "insufficient_scope";
    if (response.status !== 401 && !lacksScope) return undefined;
    // The stream of notifications is optional, so its refusal is no reason to ask for more.
    if (!isMessage && transport === "http") return undefined;
    const advice = loginAdvice(this.server);
    const hasLogin = this.store.login !== undefined;
    if (hasLogin && !lacksScope) return new ToolError(`The server ${name} refuses its login (HTTP 401). ${advice}`);
    const mayWantOtherKey = !oauth && !resourceMetadataUrl && Object.keys(headers).length > 0;
    if (!hasLogin && mayWantOtherKey) return undefined;

    const asked = scopesIn(this.redact(scope));
    const wanted = scopesIn(computeScopeUnion(asked.join(" "), this.store.challenge?.scope));
    this.store.saveChallenge({ scope: wanted.join(" ") || undefined, resourceMetadataUrl: resourceMetadataUrl?.href });
    if (!hasLogin) return new ToolError(`The server ${name} needs a login. ${advice}`);
    const problem = `The server ${name} needs a login with more scopes${
      asked.length > 0 ? `: ${asked.join(" ")}` : ""
    }.`;
    const isUnlisted = oauth?.scopes && asked.some((one) => !oauth.scopes!.includes(one));
    return new ToolError(`${problem}${isUnlisted ? " Add them to the entry's oauth.scopes first." : ""} ${advice}`);
  }
}

/** The words that can be scopes, as RFC 6749 defines them. */
function scopesIn(text = ""): string[] {
  return text.split(" ").filter((word) => /^[!#-[\]-~]{1,200}$/.test(word)).slice(0, MOST_SCOPES);
}
