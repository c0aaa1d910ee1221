// The authorization code flow with PKCE, as a client. The server keeps nothing between its two halves: the browser
// holds the verifier, so the half that ends a sign-in may run on another replica than the half that began it.
import { createHash } from "node:crypto";
import { reasonOf } from "../../catalog/mounted/login/endpoints.ts";
import type { JsonObject } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import { ConfigError } from "../../core/result.ts";
import type { ConsoleClient } from "../../policy/auth.ts";
import { ask, endpointOf, InvalidToken, type Provider } from "./provider.ts";

export interface Client extends ConsoleClient {
  redirectUri: string;
}

/** The address to send the browser to. It must come back with `state`, and then hand in `verifier` with its code. */
export async function beginSignIn(
  provider: Provider,
  { clientId, redirectUri, scopes }: Client,
): Promise<{ url: string; state: string; verifier: string }> {
  const [state, verifier] = [randomText(), randomText()];
  const url = new URL(endpointOf(await provider.metadata(), "authorization_endpoint"));
  const parameters = {
    response_type: "code",
    client_id: clientId,
    redirect_uri: redirectUri,
    scope: scopes.join(" "),
    state,
    nonce: nonceOf(verifier),
    code_challenge: digestOf(verifier),
    code_challenge_method: "S256",
  };
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return { url: url.href, state, verifier };
}

/** Gives the person's claims, and keeps none of the provider's tokens. Throws `InvalidToken` if the code is no good. */
export async function finishSignIn(
  provider: Provider,
  client: Client,
  { code, verifier }: { code: string; verifier: string },
): Promise<JsonObject> {
  const metadata = await provider.metadata();
  const tokens = await redeem(metadata, client, { code, code_verifier: verifier });
  const claims = await provider.verify(String(tokens.id_token), client.clientId);
  const isOwn = claims.nonce === nonceOf(verifier) && (claims.azp ?? client.clientId) === client.clientId;
  if (!isOwn) throw new InvalidToken("The provider's ID token belongs to another sign-in.");
  // Many providers leave groups out of an ID token that comes with an access token.
  const more = await userInfo(metadata, String(tokens.access_token));
  return more?.sub === claims.sub ? { ...more, ...claims } : claims;
}

/** Throws a `ConfigError` if a confidential client's secret is not set. */
export function secretOf({ secretVariable }: ConsoleClient): string | undefined {
  const secret = secretVariable && Deno.env.get(secretVariable)?.trim();
  if (secretVariable === undefined || secret) return secret;
  throw new ConfigError(`auth.console.clientSecret is read from ${secretVariable}, which is not set.`);
}

async function redeem(metadata: JsonObject, client: Client, grant: Record<string, string>): Promise<JsonObject> {
  const body = new URLSearchParams({ grant_type: "authorization_code", redirect_uri: client.redirectUri, ...grant });
  const headers = new Headers();
  const secret = secretOf(client);
  const methods = metadata.token_endpoint_auth_methods_supported;
  if (secret && (!Array.isArray(methods) || methods.includes("client_secret_basic"))) {
    headers.set("authorization", `Basic ${btoa([client.clientId, secret].map(encodeURIComponent).join(":"))}`);
  } else {
    body.set("client_id", client.clientId);
    if (secret) body.set("client_secret", secret);
  }
  const reply = await ask(endpointOf(metadata, "token_endpoint"), { method: "POST", headers, body }).catch((error) => {
    throw new ConfigError(`The sign-in provider cannot be reached: ${reasonOf(error)}.`);
  });
  if (reply.status === 200 && reply.body) return reply.body;
  const { error = `the status ${reply.status}` } = reply.body ?? {};
  if (error === "invalid_grant") throw new InvalidToken("The provider's code has been used, or has expired.");
  throw new ConfigError(
    `The sign-in provider refused the console with ${printableLine(String(error).slice(0, 100))}. ` +
      "The server's operator should check auth.console in the policy.",
  );
}

/** Without it a person has fewer claims, and so no more rights. */
async function userInfo(metadata: JsonObject, accessToken: string): Promise<JsonObject | undefined> {
  try {
    const headers = { authorization: `Bearer ${accessToken}` };
    const { status, body } = await ask(endpointOf(metadata, "userinfo_endpoint"), { headers });
    return status === 200 ? body : undefined;
  } catch {
    return undefined;
  }
}

function nonceOf(verifier: string): string {
  return digestOf(`nonce ${verifier}`);
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("base64url");
}

export function randomText(): string {
  return crypto.getRandomValues(new Uint8Array(32)).toBase64({ alphabet: "base64url", omitPadding: true });
}
