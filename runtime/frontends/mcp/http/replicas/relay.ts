// HTTP from one replica to another.
import { INTERNAL_ERROR } from "@modelcontextprotocol/server";
import { Buffer } from "node:buffer";
import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../../../core/result.ts";
import { withoutBrackets } from "../../../../core/url.ts";
import { asId } from "../../json_rpc.ts";
import { type Body, type Exchange, requestsIn } from "../exchange.ts";
import { Refusal } from "../refusal.ts";
import type { Peer } from "./registry.ts";

/** Names the replica that a request is meant for. A request that has it is never passed on again. */
export const RELAYED_TO = "toolcrib-relayed-to";

const CONNECT_MS = 5_000;
/** Shorter than a replica keeps an idle connection, so that it never closes one just as it is reused. */
const IDLE_MS = 60_000;
/** These describe one connection, and not the message. */
const NOT_RELAYED = /^(connection|keep-alive|transfer-encoding|content-length|expect|upgrade|te|trailer|date)$/;
const NEWLINE = 10;

interface Message {
  method: string;
  path: string;
  headers: OutgoingHttpHeaders;
  bytes?: Uint8Array;
  signal: AbortSignal;
}

/** No connection was made, so the peer has not seen the request. */
class Unreachable extends Error {}

export class Relay implements Disposable {
  readonly #agent = new Agent({ keepAlive: true, timeout: IDLE_MS });

  constructor(private readonly report: (line: string) => void) {}

  /**
   * Passes a client's request to `peer`, which checks its token again, and gives the response as it comes. It is never
   * sent twice. A client that disconnects is disconnected from the peer too, which cancels its call.
   */
  async pass(peer: Peer, { request, sent: bytes }: Exchange, body: Body | undefined): Promise<Response> {
    const { method, signal } = request;
    const headers = Object.fromEntries(relayed(request.headers));
    const lost = `The connection to the replica ${peer.name} was lost, so the request may or may not have been ` +
      "carried out. Check before you repeat it.";
    try {
      const incoming = await this.send(peer, { method, path: "/mcp", headers, bytes, signal });
      const init = { status: incoming.statusCode, headers: relayed(Object.entries(incoming.headers)) };
      if (incoming.headers["content-type"]?.startsWith("text/event-stream")) {
        return new Response(ReadableStream.from(eventsOrErrors(incoming, body, lost)), init);
      }
      const content = await buffer(incoming);
      return new Response(content.length > 0 ? new Uint8Array(content) : null, init);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw new Refusal(502, lost, INTERNAL_ERROR);
      throw new Refusal(503, `${error.message} Nothing was run. Try again shortly.`);
    }
  }

  /** Resolves once the head of the response has come. */
  send({ id, name, address: { hostname, port } }: Peer, message: Message): Promise<IncomingMessage> {
    const { method, path, bytes, signal } = message;
    const headers = { ...message.headers, [RELAYED_TO]: id };
    const host = withoutBrackets(hostname);
    const outgoing = request({ agent: this.#agent, host, port, method, path, headers, signal });
    const timer = setTimeout(() => outgoing.destroy(new Error("no connection was made in time")), CONNECT_MS);
    let isConnected = false;
    const connected = () => {
      isConnected = true;
      clearTimeout(timer);
    };
    outgoing.on("socket", (socket) => outgoing.reusedSocket ? connected() : socket.once("connect", connected));
    outgoing.end(bytes);
    return new Promise((resolve, reject) => {
      outgoing.on("response", resolve).on("error", (error) => {
        clearTimeout(timer);
        if (isConnected || signal.aborted) return reject(error);
        const advice = "If it is running, start it with --advertise and an address that this replica can reach.";
        this.report(`The replica ${name} cannot be reached at ${hostname}:${port} (${messageOf(error)}). ${advice}`);
        reject(new Unreachable(`The replica ${name} cannot be reached.`));
      });
    });
  }

  [Symbol.dispose](): void {
    this.#agent.destroy();
  }
}

function relayed(headers: Iterable<[string, unknown]>): [string, string][] {
  return Array.from(headers).filter(([name]) => !NOT_RELAYED.test(name)).map(([name, value]) => [name, String(value)]);
}

/** If the stream breaks, each request gets an error. A client would otherwise wait for its reply until it times out. */
async function* eventsOrErrors(incoming: IncomingMessage, body: Body | undefined, message: string) {
  try {
    yield* eventsIn(incoming);
  } catch {
    for (const { id } of requestsIn(body)) {
      const reply = { jsonrpc: "2.0", id: asId(id), error: { code: INTERNAL_ERROR, message } };
      yield Buffer.from(`event: message\ndata: ${JSON.stringify(reply)}\n\n`);
    }
  }
}

/** Splits a stream into whole events, each with its blank line, since `Exchange` may drop some for a slow client. */
export async function* eventsIn(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const pieces: Uint8Array[] = [];
  let lastByte: number | undefined;
  for await (const chunk of chunks) {
    let start = 0;
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) {
      if ((at > 0 ? chunk[at - 1] : lastByte) !== NEWLINE) continue;
      yield Buffer.concat([...pieces.splice(0), chunk.subarray(start, at + 1)]);
      start = at + 1;
    }
    pieces.push(chunk.subarray(start));
    lastByte = chunk.at(-1) ?? lastByte;
  }
}
