// What is done with tokens at the authorization server: they are renewed and revoked.
import {
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import { withoutSecrets } from "../../../audit/secrets.ts";
import { isStringList, type JsonObject } from "../../../core/json.ts";
import { printableLine } from "../../../core/printable.ts";
import { messageOf, ToolError } from "../../../core/result.ts";
import { checkedFetch } from "./endpoints.ts";
import type { Login, Tokens } from "./store.ts";

const LONGEST_HEAD_START_MS = 60_000;
const LONGEST_MESSAGE = 500;

/** The tokens of a reply to a request that was sent at `askedAt`. */
export function tokensOf(reply: OAuthTokens, askedAt: number, knownScope: string | undefined): Tokens {
  // The error for a bad header value would quote the token.
  if (!/^[!-~]+$/.test(reply.access_token)) throw new ToolError("The access token does not fit in an HTTP header.");
  if (/^dpop$/i.test(reply.token_type)) throw new ToolError("The access token needs DPoP, which toolcrib lacks.");
  const tokens = { access: reply.access_token, refresh: reply.refresh_token, scope: reply.scope ?? knownScope };
  const lifetime = (reply.expires_in ?? 0) * 1000;
  // Some servers give 0 for a token that never expires.
  if (lifetime <= 0 || !Number.isFinite(lifetime)) return tokens;
  const expiresAt = askedAt + lifetime;
  return { ...tokens, expiresAt, refreshAt: expiresAt - Math.min(lifetime / 4, LONGEST_HEAD_START_MS) };
}

/** Gives nothing if the refresh token is no longer good. Throws for any fault that may pass. */
export async function refreshed(login: Login, clientSecret: string | undefined): Promise<Tokens | undefined> {
  const { metadata, resource, namedHosts, tokens } = login;
  const askedAt = Date.now();
  try {
    const reply = await refreshAuthorization(metadata.issuer, {
      metadata,
      resource,
      clientInformation: withSecret(login.client, clientSecret),
      refreshToken: tokens.refresh!,
      fetchFn: checkedFetch(namedHosts),
    });
    return tokensOf(reply, askedAt, tokens.scope);
  } catch (error) {
    const code = error instanceof OAuthError ? String(error.code) : "";
    if (/^(invalid_(grant|scope|target)|unauthorized_client|access_denied|bad_refresh_token)$/.test(code)) return;
    // A wrong secret can be put right. A client that toolcrib registered, and the server has dropped, cannot.
    if (code === "invalid_client" && clientSecret === undefined) return;
    const reason = explained(error, [...secretsIn(login), clientSecret]);
    throw new ToolError(`The login to the server ${login.server} could not be renewed for now. ${reason}`);
  }
}

/** Revokes as RFC 7009 says, which the SDK lacks. Gives false if the authorization server does not offer that. */
export async function revoke(login: Login, clientSecret: string | undefined): Promise<boolean> {
  const metadata: JsonObject = login.metadata;
  const endpoint = metadata.revocation_endpoint;
  if (typeof endpoint !== "string") return false;
  const methods = metadata.revocation_endpoint_auth_methods_supported ?? metadata.token_endpoint_auth_methods_supported;
  const client = withSecret(login.client, clientSecret);
  const method = selectClientAuthMethod(client, isStringList(methods) ? methods : []);
  const { client_id, client_secret = "" } = client;
  for (const [hint, token] of [["refresh_token", login.tokens.refresh], ["access_token", login.tokens.access]]) {
    if (!token) continue;
    const headers = new Headers();
    const body = new URLSearchParams({ token, token_type_hint: hint! });
    if (method === "client_secret_basic") {
      headers.set("Authorization", `Basic ${btoa(`${client_id}:${client_secret}`)}`);
    } else body.set("client_id", client_id);
    if (method === "client_secret_post") body.set("client_secret", client_secret);
    const { ok, status } = await checkedFetch(login.namedHosts)(endpoint, { method: "POST", headers, body });
    // Many servers cannot revoke an access token, and let it run out.
    const mayFail = hint === "access_token" && login.tokens.refresh;
    if (!ok && !mayFail) throw new ToolError(`The authorization server answered with HTTP ${status}.`);
  }
  return true;
}

export function withSecret(client: OAuthClientInformationMixed, secret?: string): OAuthClientInformationMixed {
  return secret === undefined ? client : { ...client, client_secret: secret };
}

export function secretsIn({ tokens, client }: Login): string[] {
  return [tokens.access, tokens.refresh, client.client_secret].filter((secret) => secret !== undefined);
}

/** An error that may quote a server, as one short line without the `secrets`. */
export function explained(error: unknown, secrets: (string | undefined)[]): string {
  let message = messageOf(error);
  // A parser's error quotes pieces of the reply, which may hold tokens that are not known yet.
  if (error instanceof SyntaxError) message = "A reply is not JSON.";
  if (error instanceof Error && error.name === "ZodError") message = "A reply lacks a field, or has one that is wrong.";
  if (error instanceof OAuthError) {
    const said = message.replace(/:? ?Invalid OAuth error response:.*/s, "");
    message = `The authorization server said ${error.code}${said && said !== error.code ? `: ${said}` : "."}`;
  }
  const known = secrets.filter((secret) => secret !== undefined);
  return printableLine(withoutSecrets(message, known).slice(0, LONGEST_MESSAGE));
}
