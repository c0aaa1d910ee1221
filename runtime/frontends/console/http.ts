// The console's HTTP: who may ask, and how a request reaches its handler.
import { Buffer } from "node:buffer";
import { own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import type { ApiError } from "./api.ts";
import { readAsset } from "./assets.ts";
import type { Events } from "./events.ts";
import { type Handler, type Handlers, RouteError, STATUSES } from "./route.ts";
import type { SignIn } from "./sign_in.ts";

const SIGN_IN = "POST /api/session";
/** Anyone on this machine can send a sign-in, so its body has a limit of its own. */
const SIGN_IN_BYTES = 1024;
const PROTOCOL = "toolcrib";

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
  port: number;
  signIn: SignIn;
  events: Events;
  handlers: Handlers;
}

/** Never rejects. */
export async function respond(request: Request, site: Site): Promise<Response> {
  try {
    checkSource(request, site.port);
    const { pathname, searchParams } = new URL(request.url);
    if (!pathname.startsWith("/api/")) return await asset(request, pathname);
    if (pathname === "/api/events") return openEvents(request, site);

    const name = `${request.method} ${pathname}`;
    const token = /^Bearer (\S+)$/.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
    if (name !== SIGN_IN) admit(token, site);
    const handler = own<Handler<unknown>>(site.handlers, name);
    if (!handler) throw new RouteError("NOT_FOUND", `There is no route ${name}.`);
    const input = request.method === "GET"
      ? Object.fromEntries(searchParams)
      : await bodyOf(request, name === SIGN_IN ? SIGN_IN_BYTES : LIMITS.messageBytes);
    return Response.json(await handler(input, { signal: request.signal, token }), { headers: HEADERS });
  } catch (error) {
    const body: ApiError = { error: messageOf(error), code: codeOf(error) };
    return Response.json(body, { status: STATUSES[body.code], headers: HEADERS });
  }
}

/** The Host keeps out a name that has been pointed at loopback, and the Origin a page of any other site or port. */
function checkSource({ headers }: Request, port: number): void {
  const host = headers.get("host")?.toLowerCase();
  const hosts = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${port}`).host);
  if (!hosts.some((one) => one === host)) {
    throw new RouteError("FORBIDDEN", `The console answers only at ${hosts.join(" and ")}.`);
  }
  const origin = headers.get("origin");
  if (origin !== null && origin !== `http://${host}`) {
    throw new RouteError("FORBIDDEN", "The console takes requests only from its own page.");
  }
}

function admit(token: string, { signIn, events }: Site): void {
  if (!signIn.accepts(token)) {
    throw new RouteError("UNAUTHORIZED", 'Sign in with a link from the terminal in which "toolcrib ui" runs.');
  }
  events.notePage();
}

async function asset({ method }: Request, path: string): Promise<Response> {
  const found = method === "GET" || method === "HEAD" ? await readAsset(path) : undefined;
  if (!found) throw new RouteError("NOT_FOUND", `There is nothing at ${path}.`);
  return new Response(found.body, { headers: { ...HEADERS, "content-type": found.type } });
}

/** A browser cannot give a WebSocket a header, so the token comes as a second protocol. */
function openEvents(request: Request, site: Site): Response {
  const [protocol, token = ""] = (request.headers.get("sec-websocket-protocol") ?? "").split(/\s*,\s*/);
  admit(token, site);
  if (protocol !== PROTOCOL || request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
    throw new RouteError("BAD_REQUEST", `Open a WebSocket here, with the protocol "${PROTOCOL}".`);
  }
  const { socket, response } = Deno.upgradeWebSocket(request, { protocol });
  site.events.add(socket, token);
  return response;
}

async function bodyOf({ body }: Request, mostBytes: number): Promise<unknown> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  // The rest of a long body is read and dropped, since a client whose write fails never sees the reply.
  for await (const piece of body ?? []) if ((bytes += piece.length) <= mostBytes) pieces.push(piece);
  if (bytes > mostBytes) throw new RouteError("TOO_LARGE", `The request is over ${mostBytes} bytes.`);
  try {
    return JSON.parse(Buffer.concat(pieces).toString() || "{}");
  } catch {
    throw new RouteError("BAD_REQUEST", "The request is not JSON.");
  }
}

function codeOf(error: unknown): ApiError["code"] {
  if (error instanceof RouteError) return error.code;
  if (error instanceof ConfigError) return "UNAVAILABLE";
  const isAbsent = error instanceof ToolError && (error.code === "NOT_FOUND" || error.code === "UNKNOWN_TOOL");
  return isAbsent ? "NOT_FOUND" : "FAILED";
}
