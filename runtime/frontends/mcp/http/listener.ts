import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Limits } from "../../../core/limits.ts";
import { ConfigError, messageOf } from "../../../core/result.ts";
import { markOwnPort } from "../../../state/own_ports.ts";
import { withoutBrackets } from "../../../core/url.ts";
import type { Address } from "./address.ts";
import { Exchange } from "./exchange.ts";

/** Longer than clients and proxies keep an idle connection, so that it is never closed just as they reuse it. */
const KEEP_ALIVE_MS = 120_000;

export interface Listener {
  url: string;
  port: number;
  /** Refuses new connections, which a balancer can then safely make elsewhere. */
  stopAccepting(): void;
  /** Resolves when the responses in progress have been sent. */
  flushed(): Promise<unknown>;
  close(): void;
}

/** Takes over the connections of some requests that ask for a WebSocket. */
export interface Upgrader {
  takes(incoming: IncomingMessage): boolean;
  upgrade(incoming: IncomingMessage, socket: Socket, head: Uint8Array): void;
}

/** Throws a `ConfigError` if it cannot listen on the address. */
export async function listen(
  { hostname, port }: Address,
  limits: Limits,
  handle: (exchange: Exchange) => Promise<Response>,
  upgrader: Upgrader,
): Promise<Listener> {
  const open = new Set<Promise<void>>();
  const timeouts = { requestTimeout: limits.httpReceiveMs, keepAliveTimeout: KEEP_ALIVE_MS };
  const pipelines = new WeakMap<Socket, Pipeline>();
  const serve = async (incoming: IncomingMessage, outgoing: ServerResponse) => {
    try {
      const exchange = new Exchange(incoming, outgoing);
      open.add(exchange.ended);
      exchange.ended.then(() => open.delete(exchange.ended));
      await exchange.respond(await handle(exchange));
      await exchange.ended;
    } catch {
      outgoing.destroy();
    }
  };
  // Other requests may offer an upgrade too, as Java's client does to HTTP/2, and are served as they are.
  const shouldUpgradeCallback = (incoming: IncomingMessage) =>
    incoming.headers.upgrade?.toLowerCase() === "websocket" && upgrader.takes(incoming);
  const options = { ...timeouts, shouldUpgradeCallback };
  const server = createServer(options, (incoming, outgoing) => {
    // A broken connection shows as the end of its exchange.
    incoming.on("error", () => {});
    outgoing.on("error", () => {});
    const { socket } = incoming;
    const pipeline = pipelines.get(socket) ?? new Pipeline(socket);
    pipelines.set(socket, pipeline);
    pipeline.add(() => serve(incoming, outgoing));
  });
  server.on("upgrade", (incoming, socket, head) => upgrader.upgrade(incoming, socket as Socket, head));
  server.maxConnections = limits.httpConnections;
  // A resolver could map "localhost" to another address, so it is not asked.
  server.listen(port, hostname === "localhost" ? "127.0.0.1" : withoutBrackets(hostname));
  await once(server, "listening").catch((error) => {
    throw new ConfigError(
      `Cannot listen on ${hostname}:${port} (${messageOf(error)}). Choose another address, or port 0.`,
    );
  });
  const bound = server.address() as AddressInfo;
  const ownPort = markOwnPort(bound.address, bound.port);
  return {
    url: `http://${hostname}:${bound.port}/mcp`,
    port: bound.port,
    stopAccepting: () => void server.close(),
    flushed: () => Promise.all(open),
    close() {
      ownPort[Symbol.dispose]();
      server.close();
      server.closeAllConnections();
    },
  };
}

/** With more requests than this waiting on one connection, no more are read from it. */
const MOST_PIPELINED = 32;

/**
 * Serves the requests of one connection one at a time. HTTP pipelining lets a client send requests without reading
 * responses, and the server would otherwise run them all and hold every response in memory.
 */
class Pipeline {
  readonly #waiting: (() => Promise<unknown>)[] = [];
  #isServing = false;

  constructor(private readonly socket: Socket) {
    // The HTTP server resumes the socket whenever a body is read.
    socket.on("resume", () => this.#pauseIfFull());
  }

  /** `serve` resolves when its response has left this process. It never runs if the client leaves first. */
  add(serve: () => Promise<unknown>): void {
    this.#waiting.push(serve);
    this.#pauseIfFull();
    if (!this.#isServing) this.#serveAll();
  }

  async #serveAll(): Promise<void> {
    this.#isServing = true;
    while (!this.socket.destroyed) {
      const serve = this.#waiting.shift();
      if (!serve) break;
      if (this.#waiting.length === MOST_PIPELINED) this.socket.resume();
      await serve();
    }
    this.#isServing = false;
  }

  #pauseIfFull(): void {
    if (this.#waiting.length > MOST_PIPELINED) this.socket.pause();
  }
}
