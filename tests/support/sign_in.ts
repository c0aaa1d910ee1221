// A team's OpenID provider, which is the real oidc-provider on loopback, and people who sign in with it.
import { Buffer } from "node:buffer";
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { SignJWT } from "jose";
import Provider from "oidc-provider";
import { send, tabWith } from "./console_api.ts";
import { connectMcp } from "./mcp_client.ts";
import { browse, HOUR } from "./oauth.ts";

export const CONSOLE_CLIENT = "toolcrib-console";

/** The claims of each account. Any other account exists too, and is in the group `staff`. */
export const PEOPLE = {
  ann: { email: "ann@example.com", groups: ["staff"] },
  bob: { email: "bob@example.com", groups: ["staff"] },
  lea: { email: "lea@example.com", groups: ["staff", "leads"] },
  max: { email: "max@example.com", groups: ["leads", "readers"] },
  rae: { email: "rae@example.com", groups: ["readers"] },
  out: { email: "out@example.com", groups: ["visitors"] },
};

export function signingKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { privateKey, kid: crypto.randomUUID() };
}

/**
 * Its access tokens are JWTs for whatever resource a client names. A test may edit `people`, set `isDown`, and count
 * `requests`. `more` goes into the library's configuration.
 */
export async function teamProvider(more = {}) {
  const listener = createServer();
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));
  const issuer = `http://127.0.0.1:${listener.address().port}`;
  const claimsOf = (account) => self.people[account] ?? { email: `${account}@example.com`, groups: ["staff"] };
  const clients = [];
  let keys = [signingKey()];
  let handle;
  const restart = () => {
    const provider = new Provider(issuer, {
      jwks: { keys: keys.map(({ privateKey, kid }) => ({ ...privateKey.export({ format: "jwk" }), kid })) },
      cookies: { keys: ["for-a-test"] },
      clients,
      scopes: ["openid", "offline_access", "tools"],
      claims: { email: ["email"], profile: ["name", "groups", "oid"] },
      ttl: { AccessToken: HOUR, IdToken: HOUR, RefreshToken: HOUR, Grant: HOUR, Session: HOUR, Interaction: HOUR },
      findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...claimsOf(accountId) }) }),
      extraTokenClaims: (_context, { accountId }) => claimsOf(accountId),
      features: {
        registration: { enabled: true },
        resourceIndicators: {
          getResourceServerInfo: (_context, audience) => ({ audience, scope: "tools", accessTokenFormat: "jwt" }),
        },
      },
      ...more,
    });
    // The library's forms would have a browser fetch a font from the internet.
    provider.use(async (context, next) => {
      await next();
      if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
    });
    handle = provider.callback();
  };
  const self = {
    issuer,
    people: structuredClone(PEOPLE),
    isDown: false,
    requests: 0,
    /** The policy's `auth` for a server at `url`. The group `staff` gets the feature `edit`, and `readers` `research`. */
    auth: (url, others = {}) => ({
      issuer,
      audience: url,
      scopes: ["tools"],
      features: [
        { claim: "groups", value: "staff", feature: "edit" },
        { claim: "groups", value: "readers", feature: "research" },
      ],
      ...others,
    }),
    /** An access token with the provider's signature, without the forms. `claims` go over the usual ones. */
    token(account, audience, claims = {}, { privateKey, kid } = keys[0]) {
      const exp = Math.floor(Date.now() / 1000) + HOUR;
      return new SignJWT({ iss: issuer, aud: audience, sub: account, exp, ...claimsOf(account), ...claims })
        .setProtectedHeader({ alg: "RS256", typ: "at+jwt", kid }).sign(privateKey);
    },
    get key() {
      return keys[0];
    },
    /** Signs with a new key from now on. */
    rotate({ keepOld = true } = {}) {
      keys = [signingKey(), ...keepOld ? keys : []];
      restart();
    },
    /** Registers the console of the server whose `/mcp` is at `url`. With a `secret` it is a confidential client. */
    addConsole(url, { secret = undefined, ...metadata } = {}) {
      clients.push({
        client_id: CONSOLE_CLIENT,
        redirect_uris: [new URL("console/", url).href],
        ...secret ? { client_secret: secret } : { token_endpoint_auth_method: "none" },
        ...metadata,
      });
      restart();
    },
    [Symbol.asyncDispose]: () => new Promise((resolve) => listener.close(resolve).closeAllConnections()),
  };
  restart();
  listener.on("request", (request, reply) => {
    self.requests++;
    if (self.isDown) reply.writeHead(503).end();
    else handle(request, reply);
  });
  return self;
}

/** What the console's page does to sign in, up to the server's reply: a `token`, or an `error`. */
export async function consoleToken(url, account) {
  const base = new URL("console", url).href;
  const { url: address, verifier, error } = await send(base, "POST /api/session/start");
  if (error) return { error };
  const code = (await browse(address, account)).searchParams.get("code");
  return await send(base, "POST /api/session", { code, verifier });
}

/** A tab of the console beside the `/mcp` at `url`, as in console_api.ts. The provider needs `addConsole` first. */
export async function signInConsole(url, account) {
  const { token, error } = await consoleToken(url, account);
  if (!token) throw new Error(error);
  return await tabWith(new URL("console", url).href, token);
}

/** The same claims with no signature. */
export function unsigned(token) {
  return `${Buffer.from('{"alg":"none"}').toString("base64url")}.${token.split(".")[1]}.`;
}

/**
 * The official client of a generation, which knows only `url`. It follows the challenge, registers itself, and has
 * `account` fill in the provider's forms. `token` is what it got.
 */
export async function signInMcp(scratch, url, account, { generation = "2025", ...options } = {}) {
  const kept = {};
  const redirectUrl = "http://127.0.0.1:9/never-requested";
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: async (address) => void (kept.back = await browse(address, account)),
  };
  const connect = () => connectMcp(scratch, { ...options, generation, url, authProvider });
  const refusal = await connect().then(() => new Error("The server asked for no sign-in."), (error) => error);
  if (!kept.back) throw refusal;
  const { auth } = generation === "2025"
    ? await import("@modelcontextprotocol/sdk/client/auth.js")
    : await import("@modelcontextprotocol/client");
  const { code: authorizationCode, iss } = Object.fromEntries(kept.back.searchParams);
  await auth(authProvider, { serverUrl: url, authorizationCode, iss });
  return { ...await connect(), token: kept.tokens.access_token };
}
