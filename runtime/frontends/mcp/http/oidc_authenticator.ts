import type { JsonObject } from "../../../core/json.ts";
import { type Auth, featureFor, isScopeClaim } from "../../../policy/auth.ts";
import { personOf } from "../../oidc/person.ts";
import { InvalidToken, Provider, ProviderDown } from "../../oidc/provider.ts";
import type { AccessPolicy, Admission, Authenticator } from "./authenticator.ts";
import { Refusal } from "./refusal.ts";
import { challenge } from "./resource_metadata.ts";

const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;

/** Admits the people whose access token is from the policy's provider, and was made for this server. */
export class OidcAuthenticator implements Authenticator {
  #provider?: Provider;

  constructor(private readonly report: (line: string) => void) {}

  async admit(token: string, { auth }: AccessPolicy): Promise<Admission | undefined> {
    if (!auth || !JWT.test(token)) return undefined;
    if (this.#provider?.issuer !== auth.issuer) this.#provider = new Provider(auth.issuer, this.report);
    const provider = this.#provider;
    try {
      const claims = await provider.verify(token, auth.audience);
      if (claims.cnf !== undefined) throw new InvalidToken("The token is bound to a key, so it is no bearer token.");
      return admissionOf(claims, auth, await provider.isPairwise());
    } catch (error) {
      // A 401 would make the client throw away a token that may be good.
      if (error instanceof ProviderDown) throw new Refusal(503, error.message);
      if (!(error instanceof InvalidToken)) throw error;
      throw new Refusal(401, error.message).withHeaders(challenge(auth, "invalid_token"));
    }
  }
}

function admissionOf(claims: JsonObject, auth: Auth, isPairwise: boolean): Admission {
  const who = personOf(claims, auth, { isPairwise });
  const entry = featureFor(auth, claims);
  if (!entry) throw noFeature(auth);
  const { feature, featureName } = entry;
  const basis = basisOf(auth);
  return {
    identity: { ...who, feature, featureName },
    expires: Number(claims.exp) * 1000,
    holdsUnder: ({ auth: edited }) =>
      edited !== undefined && basisOf(edited) === basis && featureFor(edited, claims)?.featureName === featureName,
  };
}

/** The settings under which a token was found valid, and its person named. */
function basisOf({ issuer, audience, subjectClaims }: Auth): string {
  return JSON.stringify([issuer, audience, subjectClaims]);
}

/** If a scope would give a feature, the client is told to ask for the one that is listed last, as the weakest. */
function noFeature(auth: Auth): Refusal {
  const names = [...new Set(auth.features.map(({ claim }) => claim))].join(", ");
  const refusal = new Refusal(
    403,
    `You are signed in, but no entry of the policy's auth.features matches your token's claims (${names}). ` +
      "Ask the server's operator for access.",
  );
  const scope = auth.features.findLast(({ claim, value }) => isScopeClaim(claim) && /^[!#-[\]-~]+$/.test(value))?.value;
  if (scope === undefined) return refusal;
  return refusal.withHeaders(challenge(auth, "insufficient_scope", [...new Set([...auth.scopes, scope])]));
}
