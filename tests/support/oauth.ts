// A real authorization server, an MCP server that takes its tokens, and a stand-in for the user's browser.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { piped } from "./running.ts";
import { mockServer } from "./runtime.ts";

export const HOUR = 3_600;
export const DAY = 24 * HOUR;

// The library warns, for each provider, that its built-in forms and storage are not for production.
for (const level of ["warn", "info"]) {
  const write = console[level];
  console[level] = (...said) => /oidc-provider (WARNING|NOTICE)/.test(String(said[0])) || write(...said);
}

const KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

/**
 * It rotates refresh tokens, and revokes the whole grant if one is used twice. Access tokens last an hour, and refresh
 * tokens a day. `grants` lists the token requests that succeeded, `isDown` makes every request fail, and
 * `onRequest` may hold one up.
 */
export async function authorizationServer({ features = {}, ...more } = {}) {
  const listener = createServer();
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));
  const issuer = `http://127.0.0.1:${listener.address().port}`;
  const provider = new Provider(issuer, {
    jwks: { keys: [KEY] },
    cookies: { keys: ["for-a-test"] },
    scopes: ["openid", "offline_access", "read", "write"],
    clockTolerance: 0,
    rotateRefreshToken: true,
    ttl: { AccessToken: HOUR, RefreshToken: DAY, Grant: 30 * DAY, Session: 30 * DAY, Interaction: HOUR },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_context, audience) => ({ audience, scope: "read write" }) },
      ...features,
    },
    ...more,
  });
  const close = () => new Promise((resolve) => listener.close(resolve).closeAllConnections());
  const self = {
    issuer,
    provider,
    grants: [],
    tokens: [],
    isDown: false,
    onRequest() {},
    [Symbol.asyncDispose]: close,
  };
  provider.on("grant.success", ({ oidc: { params }, body }) => {
    self.grants.push(params.grant_type);
    self.tokens.push(body.access_token, ...body.refresh_token ? [body.refresh_token] : []);
  });
  const handle = provider.callback();
  listener.on("request", async (request, reply) => {
    await self.onRequest();
    if (self.isDown) reply.writeHead(503).end();
    else handle(request, reply);
  });
  return self;
}

/**
 * Its tool `whoami` needs the scope `read`, and `save` needs `write`. `leak` repeats the token in the way that its
 * argument `as` names. A test may change `metadata`, and hold up or answer a call in `onCall`. With
 * `isOpen` it also serves those who have no token.
 */
export function protectedServer({ issuer, provider }) {
  const streams = new Map();
  const mock = mockServer(async (request) => {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/metadata") return Response.json(self.metadata);
    const bearer = request.headers.get("authorization")?.replace("Bearer ", "");
    const message = request.method === "POST" ? await request.json() : undefined;
    if (bearer) self.bearers.push(bearer);
    const instead = message?.method === "tools/call" && await self.onCall(bearer);
    if (instead) return instead;
    if (message?.method === "tools/list") await self.onList?.();
    const guest = self.isOpen && { aud: url, scopes: new Set(["read"]), accountId: "guest" };
    const token = bearer ? await provider.AccessToken.find(bearer) : guest;
    if (token?.aud !== self.metadata.resource) return challenge(401, `resource_metadata="${mock.url}/metadata"`);
    const needed = message?.params?.name === "save" ? "write" : "read";
    if (!token.scopes.has(needed)) return challenge(403, `error="insufficient_scope", scope="${needed}"`);

    if (pathname === "/mcp/sse") return eventStream(streams);
    if (!message) return new Response(null, { status: 405 });
    if (message.id === undefined) return new Response(null, { status: 202 });
    if (message.params?.arguments?.as === "status") return new Response(`Bad ${bearer}`, { status: 500 });
    const reply = { jsonrpc: "2.0", id: message.id, ...answer(message, token.accountId, bearer) };
    if (pathname === "/mcp") return Response.json(reply);
    streams.get(searchParams.get("stream")).enqueue(`data: ${JSON.stringify(reply)}\n\n`);
    return new Response(null, { status: 202 });
  });
  const url = `${mock.url}/mcp`;
  const metadata = { resource: url, authorization_servers: [issuer], scopes_supported: ["read"] };
  const self = { ...mock, url, metadata, bearers: [], onCall: (_bearer) => {} };
  return self;
}

function challenge(status, fields) {
  return new Response(null, { status, headers: { "WWW-Authenticate": `Bearer ${fields}` } });
}

/** The stream of the older transport. */
function eventStream(streams) {
  const id = crypto.randomUUID();
  const start = (stream) => streams.set(id, stream).get(id).enqueue(`event: endpoint\ndata: /post?stream=${id}\n\n`);
  const body = new ReadableStream({ start }).pipeThrough(new TextEncoderStream());
  return new Response(body, { headers: { "Content-Type": "text/event-stream" } });
}

function answer({ method, params }, account, bearer) {
  if (method === "initialize") {
    const serverInfo = { name: "protected", version: "0" };
    return {
      result: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {}, resources: { subscribe: true } },
        serverInfo,
      },
    };
  }
  if (method === "tools/list") {
    const inputSchema = { type: "object", properties: { as: { type: "string" } } };
    const description = `Listed for ${bearer}.`;
    const tools = [{ name: "whoami", inputSchema }, { name: "save", inputSchema }];
    return { result: { tools: [...tools, { name: "leak", description, inputSchema }] } };
  }
  if (method === "resources/list") return { result: { resources: [{ uri: "notes://mine", name: `Of ${account}` }] } };
  if (method === "resources/subscribe") return { result: {} };
  if (method !== "tools/call") return { error: { code: -32601, message: "No such method." } };
  if (params.arguments.as === "error") return { error: { code: -32000, message: `Bad ${bearer}` } };
  const text = { whoami: account, save: "saved", leak: `${bearer} ${btoa(bearer)}` }[params.name];
  return { result: { content: [{ type: "text", text }] } };
}

/** Fills in the authorization server's forms, or with no `account` declines. Gives the redirect that leaves it. */
export async function browse(address, account) {
  const cookies = new Map();
  let url = new URL(address);
  const { origin } = url;
  let body;
  while (url.origin === origin) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await response.text();
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    const next = response.headers.get("location") ?? (prompt && (account ? url : `${url}/abort`));
    if (!next) throw new Error(`The browser is stuck at ${url}: ${page}`);
    body = prompt && account ? new URLSearchParams({ prompt, login: account, password: "any" }) : undefined;
    url = new URL(next, url);
  }
  return url;
}

/** The address that a running `toolcrib login` has printed. */
export async function addressFrom(login) {
  await login.sees("open this address:");
  const pattern = /^(http\S+)\r?\n/m;
  while (!pattern.test(login.output())) await login.sees("\n");
  return new URL(pattern.exec(login.output())[1]);
}

/** Runs `toolcrib login` to its end. Gives the address that it printed, and all its output. */
export async function logIn(s, args, account = "ann") {
  await using login = piped(s, "login", ...args);
  const address = await addressFrom(login);
  const page = await (await fetch(await browse(address, account))).text();
  if (await login.finished !== 0) throw new Error(login.output());
  return { address, page, output: login.output() };
}
