// Stands between a process and the hosts of its host-bound secrets. It reads each request, fills in the secrets, and
// takes them out of the reply. It follows no redirect, so each request is judged by the host that it really goes to.
import { Buffer } from "node:buffer";
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import { isIP } from "node:net";
import { type Duplex, Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import tls from "node:tls";
import zlib from "node:zlib";
import { own } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { portOf, withoutBrackets } from "../../core/url.ts";
import { isListed } from "../network_grant.ts";
import type { CertificateAuthority } from "./certificate_authority.ts";
import { type InterceptedRoute, isLoopback, type Target } from "./egress.ts";
import { echoesOf, type Header, type HeldSecret, Replacer, withValues } from "./placeholders.ts";
import { tlsOver } from "./tls_stream.ts";

/** One client's connection, as each of its requests needs it. */
interface Session extends InterceptedRoute {
  secrets: HeldSecret[];
  isSecure: boolean;
  agent: http.Agent;
}

const TLS_HANDSHAKE = 0x16;
const HEADER_BYTES = 128 * 1024;
/** Headers about one connection, which are not passed on. */
const HOP_HEADERS = /^(connection|keep-alive|upgrade|te|trailer|expect|proxy-.*|http2-settings|alt-svc)$/i;
const BODY_HEADERS = /^(content-length|content-encoding|transfer-encoding)$/i;

/** An agent calls these on each connection that it keeps, and the proxy's are mere streams. */
const AS_SOCKET = { setKeepAlive() {}, setTimeout() {}, ref() {}, unref() {} };

const DECODERS: Record<string, () => Transform> = {
  "gzip": () => zlib.createGunzip(),
  "x-gzip": () => zlib.createGunzip(),
  "deflate": () => zlib.createInflate(),
  "br": () => zlib.createBrotliDecompress(),
  "zstd": () => zlib.createZstdDecompress(),
};

export class Interceptor {
  readonly #echoes: Map<string, string>;
  readonly #identities = new Map<string, Promise<tls.SecureContext>>();
  #trusted?: tls.SecureContext;

  /** `roots` are the certificates, in PEM, by which a real server is verified. */
  constructor(
    private readonly secrets: HeldSecret[],
    private readonly authority: CertificateAuthority,
    private readonly roots: string[],
  ) {
    this.#echoes = echoesOf(secrets);
  }

  /** Serves a client that speaks HTTP or HTTPS. `first` is what has been read from it already, and is not empty. */
  async serve(client: Duplex, first: Uint8Array, route: InterceptedRoute): Promise<void> {
    const isSecure = first[0] === TLS_HANDSHAKE;
    const secureContext = isSecure ? await this.#identityOf(route.target) : undefined;
    if (client.destroyed) return;
    client.unshift(first);
    const socket = isSecure
      ? await tlsOver(client, (socket) => new tls.TLSSocket(socket, { isServer: true, secureContext }))
      : client;
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    agent.createConnection = (_options, done) => {
      this.#connect(route, isSecure).then((server) => done!(null, server), (error) => done!(error, undefined!));
      return undefined;
    };
    socket.on("error", () => socket.destroy()).once("close", () => agent.destroy());
    const session = { ...route, secrets: this.#secretsFor(route.target), isSecure, agent };
    const options = { keepAliveTimeout: 0, requestTimeout: 0, maxHeaderSize: HEADER_BYTES };
    const server = http.createServer(options, (request, response) => {
      this.#relay(request, response, session).catch((error) => this.#fail(response, session, error));
    });
    // Deno takes a server that does not listen for one that is closing, and hangs up after each reply.
    Object.defineProperty(server, "listening", { value: true });
    server.emit("connection", socket);
    socket.resume();
  }

  #secretsFor({ host, port }: Target): HeldSecret[] {
    return this.secrets.filter(({ hosts }) => isListed(hosts, host, port));
  }

  #identityOf({ host }: Target): Promise<tls.SecureContext> {
    if (!this.#identities.has(host)) {
      this.#identities.set(host, this.authority.identityOf(withoutBrackets(host)).then(tls.createSecureContext));
    }
    return this.#identities.get(host)!;
  }

  /** Over TLS it resolves only once the server is verified, so that no request can reach another. */
  async #connect({ target, connect }: InterceptedRoute, isSecure: boolean): Promise<Duplex> {
    const stream = await connect();
    if (!isSecure) return Object.assign(stream, AS_SOCKET);
    const host = withoutBrackets(target.host);
    const options = {
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: this.#trusted ??= tls.createSecureContext({ ca: this.roots }),
      rejectUnauthorized: true,
      ALPNProtocols: ["http/1.1"],
    };
    const secure = await tlsOver(stream, (socket) => tls.connect({ ...options, socket }));
    await once(secure, "secureConnect");
    return secure;
  }

  async #relay(request: IncomingMessage, response: ServerResponse, session: Session): Promise<void> {
    const { headers, logins, isFilled } = withValues(headersToSend(request), session.secrets);
    const refusal = refusalOf(request, session, isFilled);
    if (refusal) return refuse(response, session, 403, refusal);

    const sent = http.request({
      agent: session.agent,
      method: request.method,
      path: request.url!.replace(/^https?:\/\/[^/?]*\/?/i, "/"),
      headers: headers.flat(),
      maxHeaderSize: HEADER_BYTES,
    });
    response.once("close", () => response.writableFinished || sent.destroy());
    // A server may answer and hang up before it has read the whole body, and that answer still counts.
    request.pipe(sent.on("error", () => request.resume()));
    let reply: IncomingMessage;
    try {
      [reply] = await once(sent, "response");
    } catch (error) {
      // The server has closed an idle connection. A client tries again when that happens to its own.
      if (sent.reusedSocket) return void response.destroy();
      throw error;
    }
    const hasBody = request.method !== "HEAD" && ![204, 304].includes(reply.statusCode!) &&
      reply.headers["content-length"] !== "0";
    await passBack(reply, response, new Replacer(new Map([...this.#echoes, ...logins])), hasBody);
  }

  #fail(response: ServerResponse, session: Session, error: unknown): void {
    if (response.headersSent || response.destroyed) return void response.destroy();
    const why = new Replacer(this.#echoes).replace(messageOf(error)).replace(/\.$/, "");
    refuse(response, session, 502, `The request to ${nameOf(session.target)} failed: ${why}.`);
  }
}

function refusalOf(request: IncomingMessage, session: Session, isFilled: boolean): string | undefined {
  const { target, isSecure, secrets } = session;
  const refused = `A request to ${nameOf(target)}, which gets ${secrets.map(({ env }) => env).join(" and ")}, ` +
    "was refused:";
  if (!namesTarget(request, session)) {
    return `${refused} its TLS name, its Host header and its URL must name that host.`;
  }
  if (/websocket/i.test(request.headers.upgrade ?? "")) return `${refused} a WebSocket cannot be searched for secrets.`;
  if (isFilled && !isSecure && !isLoopback(target.host)) return `${refused} a secret goes only over https.`;
}

/** One server often serves many hosts, and picks one by any of these names. */
function namesTarget(request: IncomingMessage, { target, isSecure }: Session): boolean {
  const scheme = isSecure ? "https" : "http";
  const isTarget = (authority: string) => {
    const url = /^[\w.:[\]-]+$/.test(authority) ? URL.parse(`${scheme}://${authority}`) : null;
    return url !== null && withoutDot(url.hostname) === target.host && portOf(url) === target.port;
  };
  const hosts = pairsOf(request.rawHeaders).filter(([name]) => name.toLowerCase() === "host");
  const [, inUrl] = new RegExp(`^${scheme}://([^/?]*)`, "i").exec(request.url!) ?? [];
  const isUrlRight = inUrl === undefined ? /^(\/|\*$)/.test(request.url!) : isTarget(inUrl);
  // TLS has no name for an address.
  const tlsName = (request.socket as tls.TLSSocket).servername ||
    (isIP(withoutBrackets(target.host)) ? withoutBrackets(target.host) : "");
  const isTlsNameRight = !isSecure || withoutDot(tlsName.toLowerCase()) === withoutBrackets(target.host);
  return hosts.length === 1 && isTarget(hosts[0][1]) && isUrlRight && isTlsNameRight;
}

function headersToSend({ rawHeaders, headers, method }: IncomingMessage): Header[] {
  const kept = pairsOf(rawHeaders).filter(([name]) => !HOP_HEADERS.test(name) && !/^accept-encoding$/i.test(name));
  // A part of a compressed body cannot be read.
  const offered = headers.range === undefined ? listIn(headers["accept-encoding"]) : [];
  const readable = offered.filter((coding) => own(DECODERS, coding.split(";")[0]));
  kept.push(["Accept-Encoding", readable.join(", ") || "identity"]);
  const hasNoBody = !headers["content-length"] && !headers["transfer-encoding"];
  if (hasNoBody && /^P/.test(method!)) kept.push(["Content-Length", "0"]);
  return kept;
}

/** The body goes uncompressed and in chunks, since it has to be read and its length may change. */
async function passBack(reply: IncomingMessage, response: ServerResponse, echoes: Replacer, hasBody: boolean) {
  const codings = [reply.headers["content-encoding"], reply.headers["transfer-encoding"]].flatMap(listIn)
    .filter((coding) => hasBody && !/^(identity|chunked|none|utf-8)$/.test(coding));
  const unknown = codings.find((coding) => !own(DECODERS, coding));
  if (unknown !== undefined) {
    reply.destroy();
    throw new Error("its reply has an encoding that cannot be searched for secrets");
  }
  const headers = pairsOf(reply.rawHeaders)
    .filter(([name]) => !HOP_HEADERS.test(name) && !(hasBody && BODY_HEADERS.test(name)))
    .flatMap((header) => header.map((text) => echoes.replace(text)));
  response.writeHead(reply.statusCode!, echoes.replace(reply.statusMessage ?? ""), headers);
  // Such a head is the whole reply, so it waits until the server's connection is free for the next request.
  if (!hasBody) return void reply.resume().once("end", () => response.end());
  response.flushHeaders();
  const withoutEchoes = new Transform({
    transform(bytes: Buffer, _, done) {
      const text = bytes.toString("latin1");
      const safe = echoes.push(text);
      // Turning text back into bytes takes far longer than the search.
      done(null, safe === text ? bytes : Buffer.from(safe, "latin1"));
    },
    flush: (done) => done(null, Buffer.from(echoes.end(), "latin1")),
  });
  await pipeline([reply, ...codings.reverse().map((coding) => DECODERS[coding]()), withoutEchoes, response]);
}

function refuse(response: ServerResponse, { refused }: InterceptedRoute, status: number, sentence: string): void {
  refused(sentence);
  response.writeHead(status, { "Content-Type": "text/plain; charset=utf-8" }).end(`toolcrib: ${sentence}\n`);
}

function pairsOf(raw: string[]): Header[] {
  return Array.from({ length: raw.length / 2 }, (_, at) => [raw[2 * at], raw[2 * at + 1]]);
}

function listIn(header: string | string[] | undefined): string[] {
  return String(header ?? "").toLowerCase().replace(/\s/g, "").split(",").filter(Boolean);
}

function nameOf({ host, port }: Target): string {
  return `${host}:${port}`;
}

function withoutDot(name: string): string {
  return name.replace(/\.$/, "");
}
