// The forward proxy of one sandboxed process. It takes CONNECT and plain HTTP, and asks its `Egress` about each target.
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import type { Egress, Interception, Target } from "./egress.ts";
import * as http from "./http_message.ts";
import { bytesOf, type Connection, join, Peer } from "./peer.ts";
import {
  answerOf,
  loginFor,
  openFirstHop,
  openTunnel,
  type Outside,
  Refusal,
  type Route,
  routeTo,
  SYSTEM,
} from "./route.ts";

export interface ProxyOptions {
  /** Ends every connection. */
  signal: AbortSignal;
  interception?: Interception;
  /** The `Proxy-Authorization` that each request must have, where other processes can reach the proxy. */
  login?: string;
  /** Connects to a server of the sandbox's own, if the target is one. Throws if nothing is there to connect to. */
  ownServer?(target: Target): Promise<Connection | undefined>;
  outside?: Partial<Outside>;
}

const ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";

/** Node's HTTP code calls these on a connection that it keeps open. None has anything to do here. */
const SOCKET_METHODS = { setKeepAlive() {}, setNoDelay() {}, setTimeout() {}, ref() {}, unref() {} };

export class ForwardProxy {
  readonly #outside: Outside;

  constructor(private readonly egress: Egress, private readonly options: ProxyOptions) {
    this.#outside = { ...SYSTEM, ...options.outside };
  }

  /** Serves a client that knows it talks to a proxy. It resolves once the connection is closed. */
  async serve(connection: Connection): Promise<void> {
    using client = new Peer(connection, this.options.signal);
    // When either side hangs up or fails, there is nobody left to tell.
    await this.#serve(client).catch(() => {});
  }

  /** Serves a client that believes it has connected to `target`. */
  async serveAs(target: Target, connection: Connection): Promise<void> {
    using client = new Peer(connection, this.options.signal);
    const tunnel = async () => {
      const route = await routeTo(target, "https", this.egress, this.#outside);
      if (this.options.interception?.covers(target)) return await this.#intercept(client, await client.read(), route);
      using server = await openTunnel(route, this.options.signal);
      await join(client, server).catch(() => {});
    };
    await tunnel().catch((error) => this.#turnAway(client, target, error)).catch(() => {});
  }

  async #serve(client: Peer): Promise<void> {
    let request: http.ProxyRequest | undefined;
    try {
      const head = await within(client, http.readHead(client));
      request = head && http.parseRequest(head);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      return await replyWith(client, http.errorReply(error.code === "LIMIT" ? 431 : 400, error.message));
    }
    if (!request) return;
    const { login, ownServer, signal } = this.options;
    if (login && !isSame(http.valuesOf(request.headers, "proxy-authorization").join(), login)) {
      const challenge: http.Header = ["Proxy-Authenticate", 'Basic realm="toolcrib"'];
      return await replyWith(client, http.errorReply(407, "This proxy is for one process only.", [challenge]));
    }
    const own = await ownServer?.(request.target);
    if (!own) return await this.#leaveSandbox(client, request);
    using server = new Peer(own, signal);
    await carry(client, request, server);
  }

  async #leaveSandbox(client: Peer, request: http.ProxyRequest): Promise<void> {
    const { interception, signal } = this.options;
    const { target } = request;
    const isTunnel = request.method === "CONNECT";
    const isIntercepted = interception?.covers(target);
    let route: Route;
    let opened: Peer | undefined;
    try {
      route = await routeTo(target, isTunnel || isIntercepted ? "https" : "http", this.egress, this.#outside);
      if (!isIntercepted) {
        opened = await (isTunnel || http.upgradeOf(request) ? openTunnel : openFirstHop)(route, signal);
      }
    } catch (error) {
      return await this.#turnAway(client, target, error);
    }
    using server = opened;
    if (server) return await carry(client, request, server, http.upgradeOf(request) ? undefined : route.via);
    if (isTunnel) await client.write(ESTABLISHED);
    await this.#intercept(client, isTunnel ? await client.read() : bytesOf(http.forwardedHead(request)), route);
  }

  async #turnAway(client: Peer, target: Target, error: unknown): Promise<void> {
    if (!(error instanceof Refusal) && !this.options.signal.aborted) this.egress.failed?.(failureOf(error, target));
    await replyWith(client, errorReplyFor(error, target));
  }

  async #intercept(client: Peer, first: Uint8Array, route: Route): Promise<void> {
    if (first.length === 0) return;
    const { interception, signal } = this.options;
    const { target } = route;
    const { Duplex } = await import("node:stream");
    const streamOf = (peer: Peer) =>
      Object.assign(
        new Duplex({
          read() {
            peer.read().then((bytes) => this.push(bytes.length > 0 ? bytes.slice() : null), () => this.destroy());
          },
          write: (bytes, _, done) => void peer.write(bytes).then(() => done(), done),
          final: (done) => void peer.closeWrite().then(() => done(), done),
          destroy(error, done) {
            peer.close();
            done(error);
          },
        }),
        SOCKET_METHODS,
      );
    const stream = streamOf(client).on("error", () => {});
    const closed = new Promise((resolve) => stream.once("close", resolve));
    await interception!.serve(stream, first.slice(), {
      target,
      connect: async () => streamOf(await openTunnel(route, signal)),
      refused: (sentence) => this.egress.report(target, sentence),
    });
    await closed;
  }
}

/** Passes a request on to `server`, which is the company's proxy if `via` is given, and its reply back. */
async function carry(client: Peer, request: http.ProxyRequest, server: Peer, via?: Route["via"]): Promise<void> {
  if (request.method === "CONNECT") {
    await client.write(ESTABLISHED);
    return await join(client, server);
  }
  const isSwitched = Promise.withResolvers<boolean>();
  const send = async () => {
    await server.write(http.forwardedHead(request, via && `http://${request.authority}`, loginFor(via)));
    // A server may answer and hang up before it has read the whole body, and that answer still counts.
    await http.copyBody(request, client, server).catch((error) => error instanceof ToolError && server.close());
    if (http.upgradeOf(request) && await isSwitched.promise) return await client.pipeTo(server);
    await client.drain();
    await server.closeWrite();
  };
  const receive = async () => {
    let reply: { status: number; head: http.Head };
    try {
      reply = await finalReplyOf(server, client);
      if (via && reply.status === 407) throw new Error(answerOf(via, reply.status));
    } catch (error) {
      isSwitched.resolve(false);
      await client.write(errorReplyFor(error, request.target));
      return await client.closeWrite();
    }
    isSwitched.resolve(reply.status === 101);
    await client.write(reply.status === 101 ? http.textOf(reply.head) : http.closingHead(reply.head));
    await server.pipeTo(client);
  };
  await Promise.all([send(), receive()]);
}

/** Interim replies, such as 100 Continue, are passed on meanwhile. */
async function finalReplyOf(server: Peer, client: Peer): Promise<{ status: number; head: http.Head }> {
  for (;;) {
    const head = (await http.readHead(server))!;
    const status = http.statusOf(head);
    if (status >= 200 || status === 101) return { status, head };
    await client.write(http.textOf(head));
  }
}

function errorReplyFor(error: unknown, target: Target): string {
  if (error instanceof Refusal) return http.errorReply(403, error.message);
  return http.errorReply(502, failureOf(error, target));
}

function failureOf(error: unknown, { host, port }: Target): string {
  return `The connection to ${host}:${port} failed: ${messageOf(error).replace(/\.$/, "")}.`;
}

async function replyWith(client: Peer, reply: string): Promise<void> {
  await client.write(reply);
  await client.closeWrite();
  await within(client, client.drain());
}

/** Hangs up on a client that keeps `work` waiting. */
function within<T>(client: Peer, work: Promise<T>): Promise<T> {
  const timer = setTimeout(client.close, LIMITS.proxyWaitMs);
  return work.finally(() => clearTimeout(timer));
}

/** It takes as long wherever the first difference is. */
function isSame(given: string, wanted: string): boolean {
  let difference = given.length ^ wanted.length;
  for (let at = 0; at < wanted.length; at++) difference |= given.charCodeAt(at) ^ wanted.charCodeAt(at);
  return difference === 0;
}
