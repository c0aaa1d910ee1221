import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Limits } from "../../../core/limits.ts";
import { ConfigError, messageOf } from "../../../core/result.ts";
import { type Address, withoutBrackets } from "./address.ts";
import { Exchange } from "./exchange.ts";

/** Longer than clients and proxies keep an idle connection, so that it is never closed just as they reuse it. */
const KEEP_ALIVE_MS = 120_000;

export interface Listener {
  url: string;
  /** Resolves when the responses now being sent are. */
  flushed(): Promise<unknown>;
  close(): void;
}

/** Throws a `ConfigError` if the address cannot be had. */
export async function listen(
  { hostname, port }: Address,
  limits: Limits,
  handle: (exchange: Exchange) => Promise<Response>,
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
  const server = createServer(timeouts, (incoming, outgoing) => {
    // A broken connection shows as the end of its exchange.
    incoming.on("error", () => {});
    outgoing.on("error", () => {});
    const { socket } = incoming;
    const pipeline = pipelines.get(socket) ?? new Pipeline(socket);
    pipelines.set(socket, pipeline);
    pipeline.add(() => serve(incoming, outgoing));
  });
  server.maxConnections = limits.httpConnections;
  // Left to a resolver, "localhost" need not be this machine.
  server.listen(port, hostname === "localhost" ? "127.0.0.1" : withoutBrackets(hostname));
  await once(server, "listening").catch((error) => {
    throw new ConfigError(
      `Cannot listen on ${hostname}:${port} (${messageOf(error)}). Choose another address, or port 0.`,
    );
  });
  return {
    url: `http://${hostname}:${(server.address() as AddressInfo).port}/mcp`,
    flushed: () => Promise.all(open),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** With more requests than this waiting on one connection, no more are read from it. */
const MOST_PIPELINED = 32;

/**
 * The requests of one connection. HTTP lets a client send the next before it has read a response, and the server would
 * otherwise run them all and keep every response in memory. Here each waits until the one before it has been sent.
 */
export class Pipeline {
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
    for (let serve; !this.socket.destroyed && (serve = this.#waiting.shift());) {
      if (this.#waiting.length === MOST_PIPELINED) this.socket.resume();
      await serve();
    }
    this.#isServing = false;
  }

  #pauseIfFull(): void {
    if (this.#waiting.length > MOST_PIPELINED) this.socket.pause();
  }
}
