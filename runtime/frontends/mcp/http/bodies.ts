import { INVALID_REQUEST, PARSE_ERROR } from "@modelcontextprotocol/server";
import { Buffer } from "node:buffer";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { Limits } from "../../../core/limits.ts";
import type { Exchange } from "./exchange.ts";
import { Refusal } from "./refusal.ts";

/** Answers and cancellations are this small, and must get through when the server is full: they are what empties it. */
const ALWAYS_FITS_BYTES = 16 * 1024;

/** Reads one token's request bodies. Each counts against its allowance until its exchange ends. */
export class Bodies {
  #held = 0;

  constructor(private readonly limits: Limits) {}

  /** Throws a `Refusal` unless the body is one JSON object that there is room for. */
  async read(exchange: Exchange): Promise<JsonObject> {
    if (!/^application\/json\s*(;|$)/i.test(exchange.request.headers.get("content-type") ?? "")) {
      throw new Refusal(415, "The Content-Type must be application/json.");
    }
    const value = parsed(await this.#text(exchange));
    if (isObject(value)) return value;
    throw new Refusal(400, "The body must be one JSON-RPC message. Batches are not supported.", INVALID_REQUEST);
  }

  #text({ incoming, ended }: Exchange): Promise<string> {
    const { messageBytes, httpBodiesBytes } = this.limits;
    return new Promise((resolve, reject) => {
      let pieces: Buffer[] = [];
      let bytes = 0;
      // The rest is read and thrown away, since a client that is cut off while it writes never sees the refusal.
      const stop = (refusal: Refusal) => {
        incoming.off("data", take).resume();
        this.#held -= bytes;
        [pieces, bytes] = [[], 0];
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
      incoming.on("data", take).on("end", () => resolve(Buffer.concat(pieces.splice(0)).toString()));
      ended.then(() =>
        incoming.complete && pieces.length === 0
          ? this.#held -= bytes
          : stop(new Refusal(400, "The body was cut short."))
      );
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
