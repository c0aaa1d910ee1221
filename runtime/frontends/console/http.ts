// The console's HTTP: who may ask, and how a request reaches its handler.
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { untilAborted } from "../../core/async.ts";
import { own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import { StoreUnavailable } from "../../state/store.ts";
import type { ApiError } from "./api.ts";
import { readAsset } from "./assets.ts";
import type { Events } from "./events.ts";
import { type Handler, type Handlers, RouteError, STATUSES } from "./route.ts";
import type { Viewer } from "./viewer.ts";

export const LOOPBACK = "127.0.0.1";

const SIGN_IN = ["POST /api/session", "POST /api/session/start"];
/** Anyone can send a sign-in, so its body has a limit of its own. Some providers' codes have thousands of characters. */
const SIGN_IN_BYTES = 8 * 1024;
const PROTOCOL = "toolcrib";
/** How long closing waits for the last replies to reach their pages. */
const FLUSH_MS = 1_000;

const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "font", "connect"].map((kind) => `${kind}-src 'self'`),
    // A tool's result may hold an image.
    "img-src 'self' data:",
    "worker-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

export interface Site {
  /** The request's address, with the page at `/`. Throws unless it comes from the console's own page. */
  urlOf(incoming: IncomingMessage): URL | Promise<URL>;
  /** Throws `UNAUTHORIZED` unless the token is that of a sign-in. */
  admit(token: string): Viewer | Promise<Viewer>;
  events: Events;
  handlers: Handlers;
}

interface Reply {
  status: number;
  type: string;
  body: string | Uint8Array<ArrayBuffer>;
}

export interface Listener extends AsyncDisposable {
  port: number;
  serve(site: Site): void;
}

/** Listens on loopback. It is built on `node:http`, which tells a client that has left from one that has its reply. */
export async function listen(port: number): Promise<Listener> {
  const server = createServer({ requestTimeout: LIMITS.httpReceiveMs });
  server.maxConnections = LIMITS.httpConnections;
  await once(server.listen(port, LOOPBACK), "listening");
  const bound = (server.address() as AddressInfo).port;
  const replying = new Set<Promise<unknown>>();
  return {
    port: bound,
    serve(site) {
      server.on("request", (incoming, outgoing) => {
        const sent = respond(incoming, outgoing, site).finally(() => replying.delete(sent));
        replying.add(sent);
      });
      server.on("upgrade", (incoming, socket, head) => upgrade(incoming, socket as Socket, head, site));
    },
    async [Symbol.asyncDispose]() {
      server.close();
      await untilAborted(Promise.all(replying), AbortSignal.timeout(FLUSH_MS));
      server.closeAllConnections();
    },
  };
}

/** Resolves once the reply is sent or the client has left. */
async function respond(incoming: IncomingMessage, outgoing: ServerResponse, site: Site): Promise<void> {
  const left = new AbortController();
  const closed = new Promise((resolve) => outgoing.once("close", resolve));
  closed.then(() => outgoing.writableEnded || left.abort());
  // A broken connection shows as the end of its exchange.
  for (const stream of [incoming, outgoing]) stream.on("error", () => {});
  const { status, type, body } = await replyTo(incoming, left.signal, site).catch(errorReply);
  outgoing.writeHead(status, { ...HEADERS, "content-type": type }).end(body);
  await closed;
}

/** The same reply, for a server that sends it itself. */
export async function responseTo(incoming: IncomingMessage, signal: AbortSignal, site: Site): Promise<Response> {
  const { status, type, body } = await replyTo(incoming, signal, site).catch(errorReply);
  return new Response(body, { status, headers: { ...HEADERS, "content-type": type } });
}

async function replyTo(incoming: IncomingMessage, signal: AbortSignal, site: Site): Promise<Reply> {
  const { pathname, searchParams } = await site.urlOf(incoming);
  const { method, headers, socket } = incoming;
  if (!pathname.startsWith("/api/")) {
    const asset = method === "GET" || method === "HEAD" ? await readAsset(pathname) : undefined;
    if (!asset) throw new RouteError("NOT_FOUND", `There is nothing at ${pathname}.`);
    return { status: 200, ...asset };
  }

  const name = `${method} ${pathname}`;
  const token = /^Bearer (\S+)$/.exec(headers.authorization ?? "")?.[1] ?? "";
  const viewer = SIGN_IN.includes(name) ? undefined : await admit(token, site);
  const handler = own<Handler<unknown>>(site.handlers, name);
  if (!handler) throw new RouteError("NOT_FOUND", `There is no route ${name}.`);
  const input = method === "GET"
    ? Object.fromEntries(searchParams)
    : await bodyOf(incoming, viewer ? LIMITS.messageBytes : SIGN_IN_BYTES);
  const exchange = {
    signal,
    token,
    address: socket.remoteAddress ?? "unknown",
    get viewer() {
      if (!viewer) throw new RouteError("UNAUTHORIZED", "Sign in first.");
      return viewer;
    },
  };
  return jsonReply(200, await handler(input, exchange));
}

/** A browser cannot give a WebSocket a header, so the token comes as a second protocol. It never rejects. */
export async function upgrade(incoming: IncomingMessage, socket: Socket, head: Uint8Array, site: Site): Promise<void> {
  socket.on("error", () => {});
  try {
    const url = await site.urlOf(incoming);
    const [protocol, token = ""] = (incoming.headers["sec-websocket-protocol"] ?? "").split(/\s*,\s*/);
    const viewer = await admit(token, site);
    if (url.pathname !== "/api/events" || protocol !== PROTOCOL) throw new RouteError("NOT_FOUND", "");
    const request = new Request(url, { headers: incoming.headers as HeadersInit });
    const page = { token, viewer, readmit: async () => await site.admit(token) };
    site.events.add(Deno.upgradeWebSocket(request, { protocol, socket, head }).socket, page);
  } catch (error) {
    socket.end(`HTTP/1.1 ${errorReply(error).status} Refused\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`);
  }
}

/**
 * The request's address, if it comes from the page of a console on loopback. The Host keeps out a name that has been
 * pointed at loopback, and the Origin a page of any other site or port.
 */
export function loopbackUrl({ url, headers: { host, origin } }: IncomingMessage, port: number): URL {
  const bases = [LOOPBACK, "localhost"].map((name) => new URL(`http://${name}:${port}`));
  const base = bases.find((one) => one.host === host?.toLowerCase());
  if (!base) throw new RouteError("FORBIDDEN", `The console answers only at ${bases.join(" and ")}.`);
  if (origin !== undefined && origin !== base.origin) {
    throw new RouteError("FORBIDDEN", "The console takes requests only from its own page.");
  }
  return new URL(url ?? "/", base);
}

async function admit(token: string, site: Site): Promise<Viewer> {
  const viewer = await site.admit(token);
  site.events.notePage();
  return viewer;
}

async function bodyOf(incoming: IncomingMessage, mostBytes: number): Promise<unknown> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  // The rest of a long body is read and dropped, since a client whose write fails never sees the reply.
  for await (const piece of incoming) if ((bytes += piece.length) <= mostBytes) pieces.push(piece);
  if (bytes > mostBytes) throw new RouteError("TOO_LARGE", `The request is over ${mostBytes} bytes.`);
  try {
    return JSON.parse(Buffer.concat(pieces).toString() || "{}");
  } catch {
    throw new RouteError("BAD_REQUEST", "The request is not JSON.");
  }
}

function jsonReply(status: number, value: unknown): Reply {
  return { status, type: "application/json", body: JSON.stringify(value) };
}

function errorReply(error: unknown): Reply {
  const body: ApiError = { error: messageOf(error), code: codeOf(error) };
  return jsonReply(STATUSES[body.code], body);
}

function codeOf(error: unknown): ApiError["code"] {
  if (error instanceof RouteError) return error.code;
  if (error instanceof ConfigError || error instanceof StoreUnavailable) return "UNAVAILABLE";
  const isAbsent = error instanceof ToolError && (error.code === "NOT_FOUND" || error.code === "UNKNOWN_TOOL");
  return isAbsent ? "NOT_FOUND" : "FAILED";
}
