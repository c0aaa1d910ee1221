// Signing in to a team's console, with the policy's provider.
import type { JsonObject } from "../../../core/json.ts";
import { LIMITS } from "../../../core/limits.ts";
import { sha256 } from "../../../core/sha256.ts";
import type { Host } from "../../../host/host.ts";
import { type Auth, consoleUrlOf, featureFor, isApprover } from "../../../policy/auth.ts";
import { type Records, StoreUnavailable } from "../../../state/store.ts";
import { beginSignIn, type Client, finishSignIn, randomText } from "../../oidc/code_flow.ts";
import { personOf } from "../../oidc/person.ts";
import { InvalidToken, Provider, ProviderDown } from "../../oidc/provider.ts";
import { RouteError } from "../route.ts";
import type { Member } from "../viewer.ts";

interface SignedIn {
  /** The provider, the client and the console that it was made with. It is good for no other. */
  basis: string;
  claims: JsonObject;
  expires: number;
}

/**
 * A page's token is a random text that means nothing elsewhere, and no token of the provider's is ever accepted in its
 * place. The store has only its hash, with the person's claims, which each request judges by the policy of that moment.
 */
export class Members {
  readonly #signedIn: Records<SignedIn>;
  #provider?: Provider;

  constructor(private readonly host: Host, private readonly report: (line: string) => void) {
    this.#signedIn = host.store.records("console-sign-ins", 1);
  }

  async begin(): Promise<{ url: string; state: string; verifier: string }> {
    const { auth, client } = await this.#settings();
    return await beginSignIn(this.#providerOf(auth), client).catch(asRouteError);
  }

  /** Gives the page's token. */
  async finish(grant: { code: string; verifier: string }): Promise<string> {
    const { auth, client, basis } = await this.#settings();
    const claims = await finishSignIn(this.#providerOf(auth), client, grant).catch(asRouteError);
    const signedIn = { basis, claims, expires: Date.now() + LIMITS.teamSignInMs };
    this.#memberOf(signedIn, auth);
    const token = randomText();
    await this.#signedIn.put(sha256(token), signedIn, { ttlMs: LIMITS.teamSignInMs });
    return token;
  }

  async admit(token: string): Promise<Member> {
    const { auth, basis } = await this.#settings();
    const signedIn = await this.#signedIn.get(sha256(token)).catch(asRouteError);
    if (signedIn?.basis === basis && signedIn.expires > Date.now()) return this.#memberOf(signedIn, auth);
    throw new RouteError("UNAUTHORIZED", "Sign in on the console's page. A token for /mcp does not work here.");
  }

  async end(token: string): Promise<void> {
    await this.#signedIn.take(sha256(token));
  }

  #memberOf({ claims, expires }: SignedIn, auth: Auth): Member {
    const { host } = this;
    const who = identify(claims, auth);
    const entry = featureFor(auth, claims);
    if (!entry) {
      const why = `${who.person.name} has no access here: no entry of the policy's auth.features matches their claims.`;
      throw new RouteError("UNAUTHORIZED", why);
    }
    const { feature, featureName } = entry;
    return {
      ...who,
      feature,
      featureName,
      expires,
      console: consoleUrlOf(auth),
      isApprover: isApprover(auth, claims),
      needsApprover: auth.approvers !== undefined,
      workspaces: host.workspaces.map(({ path }) => path),
      permissionToRead: (workspace, path) => host.permissionToRead(workspace, path, feature),
      hasTool: (name) => host.list(feature).some((tool) => tool.name === name),
    };
  }

  async #settings(): Promise<{ auth: Auth; client: Client; basis: string }> {
    const auth = await consoleAuthOf(this.host);
    const client = { ...auth.console, redirectUri: consoleUrlOf(auth) };
    return { auth, client, basis: JSON.stringify([auth.issuer, client.clientId, client.redirectUri]) };
  }

  #providerOf({ issuer }: Auth): Provider {
    if (this.#provider?.issuer !== issuer) this.#provider = new Provider(issuer, this.report);
    return this.#provider;
  }
}

/** The policy's `auth` as it is now. Its errors are for anybody to read, so they do not quote the policy. */
export async function consoleAuthOf(host: Host): Promise<Auth & Required<Pick<Auth, "console">>> {
  const { auth } = await host.policy().catch(() => {
    throw new RouteError("UNAVAILABLE", "The server's policy is not valid at the moment. The server's log says why.");
  });
  if (!auth?.console) throw new RouteError("NOT_FOUND", "This server's policy no longer has a console.");
  return { ...auth, console: auth.console };
}

function identify(claims: JsonObject, auth: Auth): ReturnType<typeof personOf> {
  try {
    return personOf(claims, auth);
  } catch (error) {
    asRouteError(error);
  }
}

function asRouteError(error: unknown): never {
  if (error instanceof InvalidToken) throw new RouteError("UNAUTHORIZED", error.message);
  // Anybody may ask, so the reply does not say where the store is.
  if (error instanceof StoreUnavailable) {
    throw new RouteError("UNAVAILABLE", "The server's store is not available. The server's log says why.");
  }
  throw error instanceof ProviderDown ? new RouteError("UNAVAILABLE", error.message) : error;
}
