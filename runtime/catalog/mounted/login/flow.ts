// Logging in and out, as MCP's authorization specification describes it. The SDK makes each request, and this file
// adds the checks that the SDK leaves to its user.
import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  computeScopeUnion,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthProtectedResourceMetadata,
  registerClient,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { LIMITS } from "../../../core/limits.ts";
import { ToolError } from "../../../core/result.ts";
import type { WebServer } from "../../../policy/policy.ts";
import { secretNamesOf, withVariables } from "../variables.ts";
import { checkedFetch, checkEndpoint, reasonOf } from "./endpoints.ts";
import type { Challenge, Login, LoginStore } from "./store.ts";
import { explained, revoke, tokensOf, withSecret } from "./tokens.ts";

/** A login that waits for the user. */
export interface PendingLogin {
  /** For the user's browser. */
  url: URL;
  issuer: string;
  scope?: string;
  /** Whether a redirect's query answers this very login. */
  isAnswer(query: URLSearchParams): boolean;
  /** Trades the answer for tokens, and stores them. */
  finish(query: URLSearchParams): Promise<void>;
}

interface Discovery extends Pick<Login, "resource" | "metadata" | "namedHosts"> {
  /** What the server asks of a first login. */
  scope?: string;
}

export async function beginLogin(entry: WebServer, store: LoginStore, redirectUri: string): Promise<PendingLogin> {
  const server = withVariables(entry);
  const secrets = secretNamesOf(entry).map((name) => Deno.env.get(name));
  const fail = (error: unknown): never => {
    throw new ToolError(`Could not log in to ${entry.name}. ${explained(error, secrets)}`);
  };
  try {
    const discovery = await discover(server, store.challenge);
    const { metadata, resource, namedHosts } = discovery;
    checkIssuer(server, metadata.issuer, store.login);
    const scope = scopeFor(server, discovery, store);
    const client = await clientFor(server, discovery, redirectUri, scope);
    const common = { metadata, resource, clientInformation: withSecret(client, server.oauth?.clientSecret) };
    const state = crypto.getRandomValues(new Uint8Array(16)).toHex();
    const request = { ...common, scope, state, redirectUrl: redirectUri };
    const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, request);
    const isAnswer = (query: URLSearchParams) => query.get("state") === state;

    const finish = async (query: URLSearchParams) => {
      if (!isAnswer(query)) throw new ToolError("The answer belongs to another login.");
      const answer = answerIn(query, metadata);
      secrets.push(answer.authorizationCode, codeVerifier, client.client_secret);
      const askedAt = Date.now();
      const exchange = { ...common, ...answer, codeVerifier, redirectUri, fetchFn: checkedFetch(namedHosts) };
      const tokens = tokensOf(await exchangeAuthorization(metadata.issuer, exchange), askedAt, scope);
      const names = { session: crypto.randomUUID(), server: entry.name, url: entry.url };
      await replace(store, { ...names, resource, metadata, namedHosts, client, scope, tokens });
    };
    const shown = { url: authorizationUrl, issuer: metadata.issuer, scope };
    return { ...shown, isAnswer, finish: (query) => finish(query).catch(fail) };
  } catch (error) {
    return fail(error);
  }
}

/** Forgets a login whether or not it can be revoked, and says which it was. Gives nothing if there is none. */
export async function endLogin(store: LoginStore, clientSecret?: string): Promise<string | undefined> {
  const login = await takeOut(store);
  if (!login) return undefined;
  const done = `Logged out of ${login.server} (${login.url}).`;
  try {
    if (await revoke(login, clientSecret)) return `${done} Its tokens are revoked.`;
    return `${done} Its authorization server offers no way to revoke the tokens.`;
  } catch (error) {
    return `${done} Its tokens are deleted here, but could not be revoked. ${explained(error, [clientSecret])}`;
  }
}

async function takeOut(store: LoginStore): Promise<Login | undefined> {
  using _lock = await store.lock();
  const { login } = store;
  store.saveLogin(undefined);
  // An empty challenge records that the server needs a login, and drops the scopes that it has asked for.
  if (login || store.challenge) store.saveChallenge({});
  return login;
}

async function replace(store: LoginStore, login: Login): Promise<void> {
  using _lock = await store.lock();
  const earlier = store.login;
  store.saveLogin(login);
  store.saveChallenge(undefined);
  // One client's logins may share a grant, and then revoking the earlier would end the new one too.
  if (earlier && earlier.client.client_id !== login.client.client_id) await revoke(earlier, undefined).catch(() => {});
}

async function discover(server: WebServer, earlier: Challenge | undefined): Promise<Discovery> {
  const url = new URL(server.url);
  const pinned = server.oauth?.issuer;
  const namedHosts = [url, ...pinned ? [new URL(pinned)] : []].map(({ hostname }) => hostname);
  await checkEndpoint(url, namedHosts);
  const challenge = await challengeOf(server) ?? earlier;
  const described = await resourceMetadataOf(url, challenge?.resourceMetadataUrl, namedHosts);
  if (described && !checkResourceAllowed({ requestedResource: url, configuredResource: described.resource })) {
    throw new ToolError(`The server asks for a token for ${described.resource}, which is not its own URL.`);
  }
  const offered = described?.authorization_servers ?? [];
  if (pinned && offered.length > 0 && !offered.some((one) => isSameIssuer(one, pinned))) {
    throw new ToolError(`The entry's oauth.issuer is ${pinned}, but the server names ${offered.join(", ")}.`);
  }
  // A server of revision 2025-03-26 has no resource metadata, and is its own authorization server.
  const issuer = offered.find((one) => !pinned || isSameIssuer(one, pinned)) ?? pinned ?? `${url.origin}/`;
  const metadata = await discoverAuthorizationServerMetadata(issuer, { fetchFn: checkedFetch(namedHosts) });
  if (!metadata) {
    const cause = challenge || described ? "it may need a key in the entry's headers" : "it does not ask for a login";
    throw new ToolError(`No authorization server describes itself at ${issuer}. The server offers no OAuth: ${cause}.`);
  }
  if (!metadata.code_challenge_methods_supported?.includes("S256")) {
    throw new ToolError(`${metadata.issuer} does not offer PKCE with S256, which MCP requires.`);
  }
  await checkEndpoint(new URL(metadata.authorization_endpoint), namedHosts);
  await checkEndpoint(new URL(metadata.token_endpoint), namedHosts);
  const resource = described?.resource ?? url.origin + url.pathname.replace(/^\/$/, "");
  return { resource, metadata, namedHosts, scope: challenge?.scope ?? described?.scopes_supported?.join(" ") };
}

/** What the server says to a request without a token. Gives nothing if it does not refuse that. */
async function challengeOf({ url, headers, transport }: WebServer): Promise<Challenge | undefined> {
  const ping = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }) };
  const response = await fetch(url, {
    ...transport === "http" && ping,
    headers: { ...headers, "Content-Type": "application/json", Accept: "application/json, text/event-stream" },
    redirect: "manual",
    signal: AbortSignal.timeout(LIMITS.loginRequestMs),
  }).catch((error) => Promise.reject(new ToolError(`The server is not available: ${reasonOf(error)}.`)));
  await response.body?.cancel();
  if (response.status !== 401) return undefined;
  const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  return { scope, resourceMetadataUrl: resourceMetadataUrl?.href };
}

/** Only a server that names no place for this metadata may lack it. */
async function resourceMetadataOf(
  url: URL,
  resourceMetadataUrl: string | undefined,
  namedHosts: string[],
): Promise<OAuthProtectedResourceMetadata | undefined> {
  try {
    return await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, checkedFetch(namedHosts));
  } catch (error) {
    if (resourceMetadataUrl || error instanceof ToolError) throw error;
    return undefined;
  }
}

function isSameIssuer(a: string, b: string): boolean {
  return a.replace(/\/$/, "") === b.replace(/\/$/, "");
}

/** The entry's client belongs to one authorization server, and no other may be sent its secret. */
function checkIssuer({ name, oauth }: WebServer, issuer: string, earlier: Login | undefined): void {
  if (!oauth?.clientId || !earlier || isSameIssuer(earlier.metadata.issuer, issuer)) return;
  throw new ToolError(
    `The entry's client was used with ${earlier.metadata.issuer}, but the server now names ${issuer}. ` +
      `If that is right, run "toolcrib logout ${name}" first.`,
  );
}

/** The entry's scopes, or else all that the server has asked for so far. */
function scopeFor({ oauth }: WebServer, { scope, metadata }: Discovery, store: LoginStore): string | undefined {
  const wanted = oauth?.scopes?.join(" ") ?? computeScopeUnion(scope, store.login?.scope, store.challenge?.scope);
  // An OpenID provider gives no refresh token without this scope. Asked for alone, it would displace the default ones.
  const isOffered = wanted && metadata.scopes_supported?.includes("offline_access");
  return computeScopeUnion(wanted, isOffered ? "offline_access" : undefined);
}

/** Each login registers anew. A registration that the server has dropped would fail in the browser, unseen from here. */
async function clientFor(
  { oauth }: WebServer,
  { metadata, namedHosts }: Discovery,
  redirectUri: string,
  scope: string | undefined,
): Promise<OAuthClientInformationMixed> {
  if (oauth?.clientId) return { client_id: oauth.clientId };
  const advice = "Register a client there, and give the entry its oauth.clientId and oauth.redirectUri.";
  if (!metadata.registration_endpoint) {
    throw new ToolError(`${metadata.issuer} lets no client register itself. ${advice}`);
  }
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["none"];
  const canRefresh = metadata.grant_types_supported?.includes("refresh_token") ?? true;
  const clientMetadata = {
    client_name: "toolcrib",
    application_type: "native",
    redirect_uris: [redirectUri],
    response_types: ["code"],
    grant_types: ["authorization_code", ...canRefresh ? ["refresh_token"] : []],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((m) => methods.includes(m)),
  };
  return await registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn: checkedFetch(namedHosts) })
    .catch((error) => Promise.reject(new ToolError(`${explained(error, []).slice(0, 300)} ${advice}`)));
}

/** The issuer is checked first, since even an error from another one must not be shown. */
function answerIn(query: URLSearchParams, metadata: AuthorizationServerMetadata) {
  const iss = query.get("iss") ?? undefined;
  const issParameterSupported = metadata.authorization_response_iss_parameter_supported === true;
  validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata.issuer, issParameterSupported });
  const error = query.get("error");
  if (error) throw new OAuthError(error, query.get("error_description") ?? error);
  const authorizationCode = query.get("code");
  if (!authorizationCode) throw new ToolError("The answer holds no code.");
  return { authorizationCode, iss };
}
