// An OpenID provider as this server sees it: its endpoints, its signing keys, and the tokens that those verify.
import { createLocalJWKSet, errors, type JSONWebKeySet, jwtVerify, type JWTVerifyGetKey } from "npm:jose@6.3.1";
import { reasonOf } from "../../catalog/mounted/login/endpoints.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { printableLine } from "../../core/printable.ts";
import { addressProblem } from "../../policy/auth.ts";

/** Anybody can send a token with an unknown key, so the provider is asked at most this often. */
const FETCH_PAUSE_MS = 1_000;

/** Its message is in the server's own words, and holds nothing of the token. */
export class InvalidToken extends Error {}

export class ProviderDown extends Error {
  constructor() {
    super("The sign-in provider cannot be reached, so the sign-in cannot be checked. The server's log says why.");
  }
}

interface Published {
  /** The provider's discovery document. */
  metadata: JsonObject;
  keys: JWTVerifyGetKey;
  fetched: number;
}

/** Nothing is fetched before it is needed, so a server starts while its provider is down. */
export class Provider {
  #published?: Published;
  #fetching?: Promise<Published>;
  #lastFetch = -Infinity;
  #fault?: string;

  constructor(
    readonly issuer: string,
    private readonly report: (line: string) => void,
    private readonly now: () => number = Date.now,
  ) {}

  /** Gives the claims. Throws `InvalidToken` or `ProviderDown`. */
  async verify(token: string, audience: string): Promise<JsonObject> {
    const options = {
      issuer: this.issuer,
      audience,
      requiredClaims: ["exp"],
      clockTolerance: LIMITS.clockSkewMs / 1000,
      currentDate: new Date(this.now()),
    };
    try {
      return (await jwtVerify(token, this.#keyFor, options)).payload;
    } catch (error) {
      throw error instanceof ProviderDown ? error : new InvalidToken(whyInvalid(error));
    }
  }

  /** Throws `ProviderDown`. */
  async metadata(): Promise<JsonObject> {
    return (await this.#current()).metadata;
  }

  /** Whether it can give one person a different `sub` for each client. Throws `ProviderDown`. */
  async isPairwise(): Promise<boolean> {
    const { subject_types_supported: types } = await this.metadata();
    return Array.isArray(types) && types.includes("pairwise");
  }

  /** The library refuses an unsigned token, and one that is signed with a shared secret. */
  readonly #keyFor: JWTVerifyGetKey = async (header, token) => {
    const { keys } = await this.#current();
    try {
      return await keys(header, token);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      return await (await this.#refresh()).keys(header, token);
    }
  };

  /** Old keys are renewed first, so that a withdrawn one stops working. While the provider is down, they still serve. */
  async #current(): Promise<Published> {
    const known = this.#published;
    const age = this.now() - (known?.fetched ?? -Infinity);
    if (!known || age > LIMITS.providerOutageMs) return await this.#refresh();
    if (age <= LIMITS.providerKeysMs) return known;
    const renewed = this.#refresh().catch(() => known);
    return this.#fault === undefined ? await renewed : known;
  }

  #refresh(): Promise<Published> {
    return this.#fetching ??= this.#fetchAfterPause().finally(() => this.#fetching = undefined);
  }

  async #fetchAfterPause(): Promise<Published> {
    const pause = Math.min(this.#lastFetch + FETCH_PAUSE_MS - this.now(), FETCH_PAUSE_MS);
    if (pause > 0) await new Promise((resolve) => setTimeout(resolve, pause));
    try {
      const metadata = await discover(this.issuer);
      const keys = createLocalJWKSet(await getJson(endpointOf(metadata, "jwks_uri")) as unknown as JSONWebKeySet);
      if (this.#fault !== undefined) this.report(`The sign-in provider ${this.issuer} answers again.`);
      this.#fault = undefined;
      return this.#published = { metadata, keys, fetched: this.now() };
    } catch (error) {
      const fault = printableLine(reasonOf(error));
      if (fault !== this.#fault) this.report(`The sign-in provider ${this.issuer} cannot be used: ${fault}.`);
      this.#fault = fault;
      throw new ProviderDown();
    } finally {
      this.#lastFetch = this.now();
    }
  }
}

/** Throws unless the discovery document has this endpoint, at an address that is safe to use. */
export function endpointOf(metadata: JsonObject, name: string): string {
  const address = metadata[name];
  if (typeof address === "string" && !addressProblem(address)) return address;
  throw new Error(`its discovery document has no https ${name}`);
}

/** A request to the provider. It follows no redirect, since it may carry a secret. */
export async function ask(url: string, init: RequestInit = {}): Promise<{ status: number; body?: JsonObject }> {
  const signal = AbortSignal.timeout(LIMITS.providerRequestMs);
  const response = await fetch(url, { ...init, redirect: "manual", signal });
  const body: unknown = await response.json().catch(() => undefined);
  return { status: response.status, body: isObject(body) ? body : undefined };
}

async function getJson(url: string): Promise<JsonObject> {
  const { status, body } = await ask(url);
  if (status === 200 && body) return body;
  throw new Error(`${url} gave ${status === 200 ? "no JSON" : `the status ${status}`}`);
}

/** A provider publishes its metadata as OpenID Connect says, or else as RFC 8414 does. */
async function discover(issuer: string): Promise<JsonObject> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  const metadata = await getJson(`${origin}${path}/.well-known/openid-configuration`).catch((error) =>
    getJson(`${origin}/.well-known/oauth-authorization-server${path}`).catch(() => Promise.reject(error))
  );
  if (metadata.issuer === issuer) return metadata;
  throw new Error(`it calls itself ${JSON.stringify(metadata.issuer)}, and auth.issuer must be exactly that`);
}

function whyInvalid(error: unknown): string {
  if (error instanceof errors.JWTExpired) return "The token has expired.";
  if (!(error instanceof errors.JWTClaimValidationFailed)) return "The token is not signed by this server's provider.";
  if (error.claim === "aud") return "The token was made for another audience than this server.";
  if (error.claim === "iss") return "The token is from another issuer than this server's provider.";
  if (error.claim === "nbf") return "The token is not valid yet.";
  return `The token's ${error.claim} claim is missing or not valid.`;
}
