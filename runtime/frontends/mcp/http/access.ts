import { ConfigError } from "../../../core/result.ts";
import { isLoopback } from "../../../core/url.ts";
import type { Auth } from "../../../policy/auth.ts";
import type { Address } from "./address.ts";
import type { AccessPolicy, Admission, Authenticator } from "./authenticator.ts";
import { Refusal } from "./refusal.ts";
import { challenge } from "./resource_metadata.ts";
import { TokenAuthenticator, tokenProblems } from "./token_authenticator.ts";

export interface AccessOptions {
  /** The policy as it is now. It rejects while that is invalid. */
  policy(): Promise<AccessPolicy>;
  address: Address;
  /** The `--feature` option. */
  feature?: string;
  report(line: string): void;
}

/** Decides who may use `/mcp`: by the policy's tokens, and then by its provider. It looks the policy up each time. */
export class Access {
  /** The host name in the public URL of the policy that was read last. */
  publicHost?: string;
  /** Called for each request that is rejected for a missing or wrong token. */
  onRefusal: (address: string, reason: string) => void = () => {};
  /** Once true this stays true, so that removing the last token from the policy does not open the server to all. */
  #needsToken = false;
  readonly #tokens: Authenticator = new TokenAuthenticator();
  #people?: Promise<Authenticator>;

  private constructor(private readonly options: AccessOptions) {}

  /** Throws a `ConfigError` if a token is invalid, or if the address needs tokens and there are none. */
  static async open(options: AccessOptions): Promise<Access> {
    const { address: { hostname }, feature } = options;
    const access = new Access(options);
    const problems = tokenProblems((await access.#read()).tokens);
    if (problems.length > 0) throw new ConfigError(problems.join("\n"));
    if (!access.#needsToken && !isLoopback(hostname)) {
      throw new ConfigError(
        `${hostname} is not a loopback address, so the policy needs tokens: ` +
          "{ NAME: { env: VARIABLE, feature: FEATURE } }, or auth for single sign-on.",
      );
    }
    if (access.#needsToken && feature !== undefined) {
      throw new ConfigError("The policy's tokens and auth name each caller's feature. Leave out --feature.");
    }
    return access;
  }

  /** Says who sent the `Authorization` header. Throws a `Refusal` if it holds no valid token. */
  async admit(authorization: string | null, address = "unknown"): Promise<Admission> {
    const policy = await this.policy();
    if (!this.#needsToken) return { identity: {}, holdsUnder: () => !this.#needsToken };
    try {
      return await this.#byToken(/^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1], policy);
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) this.onRefusal(address, error.message);
      throw error;
    }
  }

  /** Throws a `Refusal` while the policy is invalid. */
  policy(): Promise<AccessPolicy> {
    return this.#read().catch(() => {
      throw new Refusal(503, "The server's policy is not valid at the moment. The server's log says why.");
    });
  }

  async #byToken(token: string | undefined, policy: AccessPolicy): Promise<Admission> {
    const { auth } = policy;
    if (token === undefined) {
      throw unauthorized(auth, 'No bearer token was sent. This server needs the header "Authorization: Bearer TOKEN".');
    }
    const admission = await this.#tokens.admit(token, policy) ??
      (auth && await (await this.#peopleAuthenticator()).admit(token, policy));
    if (admission) return admission;
    const orPerson = auth ? ", and is not a JWT. The provider must issue access tokens as JWTs" : "";
    throw unauthorized(auth, `The bearer token is not one of this server's${orPerson}.`, "invalid_token");
  }

  #peopleAuthenticator(): Promise<Authenticator> {
    return this.#people ??= import("./oidc_authenticator.ts")
      .then(({ OidcAuthenticator }) => new OidcAuthenticator(this.options.report));
  }

  async #read(): Promise<AccessPolicy> {
    const policy = await this.options.policy();
    this.#needsToken ||= policy.tokens.length > 0 || policy.auth !== undefined;
    this.publicHost = policy.auth && new URL(policy.auth.url).hostname;
    return policy;
  }
}

function unauthorized(auth: Auth | undefined, message: string, error?: "invalid_token"): Refusal {
  const refusal = new Refusal(401, message);
  return auth ? refusal.withHeaders(challenge(auth, error)) : refusal;
}
