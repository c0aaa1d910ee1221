import { INVALID_REQUEST, PARSE_ERROR } from "@modelcontextprotocol/server";
import { Buffer } from "node:buffer";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { LIMITS, type Limits } from "../../../core/limits.ts";
import { Refusal } from "./refusal.ts";

const NOTIFICATION = /^event: message\ndata: \{(?:"jsonrpc":"2\.0",)?"method":"notifications\/([\w/]+)"/;

/**
 * One request and its response, as the web types that the SDK takes. It is built on `node:http`, which reports how much
 * a client has left unread and tells a disconnect from a finished response.
 */
export class Exchange {
  /** The request without its body. Its signal aborts only if the client disconnects before the response is complete. */
  readonly request: Request;
  readonly path: string;
  /** Resolves once the response is sent or the client has left. */
  readonly ended: Promise<void>;
  /** The body as it came, kept until it is known that no other replica needs it. */
  sent?: Buffer;
  /** Held here because a `Request` follows its signal only weakly. */
  readonly #disconnected = new AbortController();
  readonly #unsentChanges = new Set<string>();

  constructor(readonly incoming: IncomingMessage, private readonly outgoing: ServerResponse) {
    const headers = Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]);
    this.path = (incoming.url ?? "").replace(/\/?(\?.*)?$/s, "");
    this.request = new Request("http://localhost/mcp", {
      method: incoming.method,
      headers,
      signal: this.#disconnected.signal,
    });
    this.ended = new Promise((resolve) =>
      outgoing.once("close", () => {
        if (!outgoing.writableEnded) this.#disconnected.abort();
        resolve();
      })
    );
  }

  async respond(response: Response): Promise<void> {
    const { outgoing } = this;
    if (this.#disconnected.signal.aborted) return await response.body?.cancel();
    outgoing.statusCode = response.status;
    for (const [name, value] of response.headers) outgoing.setHeader(name, value);
    if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
      return void outgoing.end(Buffer.from(await response.arrayBuffer()));
    }
    outgoing.flushHeaders();
    const events = response.body.getReader();
    this.ended.then(() => events.cancel()).catch(() => {});
    while (true) {
      const { value: event } = await events.read();
      if (!event) break;
      this.#sendEvent(event);
    }
    outgoing.end();
  }

  /** For a client that reads too slowly, drops progress and keep-alive events and queues no news of a change twice. */
  #sendEvent(event: Uint8Array): void {
    const { outgoing } = this;
    if (outgoing.writableLength <= LIMITS.unreadBytes) return void outgoing.write(event);
    const start = Buffer.from(event.subarray(0, 100)).toString();
    const notification = NOTIFICATION.exec(start)?.[1];
    if (notification === "progress" || start.startsWith(":")) return;
    if (!/\/(list_changed|updated)$/.test(notification ?? "")) return void outgoing.write(event);
    const change = Buffer.from(event).toString();
    if (this.#unsentChanges.has(change)) return;
    this.#unsentChanges.add(change);
    outgoing.write(event, () => this.#unsentChanges.delete(change));
  }
}

/** What is posted: one message, or a batch. */
export type Body = JsonObject | JsonObject[];

/** The requests in a body, without its notifications and replies. */
export function requestsIn(body: Body = []): JsonObject[] {
  return [body].flat().filter(({ method, id }) => method !== undefined && id !== undefined);
}

/** A body this small is accepted even when the server is full, since answers and cancellations are what free it. */
const ALWAYS_FITS_BYTES = 16 * 1024;

/** Reads one token's request bodies. Each counts against the token's memory limit until its exchange ends. */
export class BodyReader {
  #held = 0;

  constructor(private readonly limits: Limits) {}

  /** Throws a `Refusal` unless the body is one JSON object, or a batch of them, that there is room for. */
  async read(exchange: Exchange): Promise<Body> {
    if (!/^application\/json\s*(;|$)/i.test(exchange.request.headers.get("content-type") ?? "")) {
      throw new Refusal(415, "The Content-Type must be application/json.");
    }
    exchange.sent = await this.#bytes(exchange);
    const value = parsed(exchange.sent.toString());
    if (isObject(value) || (Array.isArray(value) && value.every(isObject))) return value;
    throw new Refusal(400, "The body must be a JSON-RPC message.", INVALID_REQUEST);
  }

  #bytes({ incoming, ended }: Exchange): Promise<Buffer> {
    const { messageBytes, httpBodiesBytes } = this.limits;
    return new Promise((resolve, reject) => {
      let pieces: Buffer[] = [];
      let bytes = 0;
      // The rest of the body is discarded, not cut off: a client whose write fails never reads the error response.
      const stop = (refusal: Refusal) => {
        incoming.off("data", take).resume();
        this.#held -= bytes;
        pieces = [];
        bytes = 0;
        reject(refusal);
      };
      const take = (piece: Buffer) => {
        pieces.push(piece);
        bytes += piece.length;
        this.#held += piece.length;
        if (bytes > messageBytes) {
          stop(new Refusal(413, `The body is over ${messageBytes} bytes. Send less in one call.`));
        } else if (this.#held > httpBodiesBytes && bytes > ALWAYS_FITS_BYTES) {
          stop(new Refusal(503, `The requests in progress hold over ${httpBodiesBytes} bytes. Try again shortly.`));
        }
      };
      incoming.on("data", take).on("end", () => resolve(Buffer.concat(pieces.splice(0))));
      ended.then(() => {
        if (incoming.complete && pieces.length === 0) this.#held -= bytes;
        else stop(new Refusal(400, "The body was cut short."));
      });
    });
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal(400, "The body is not JSON. Send one JSON-RPC message.", PARSE_ERROR);
  }
}
