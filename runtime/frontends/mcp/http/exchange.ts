import { Buffer } from "node:buffer";
import type { IncomingMessage, ServerResponse } from "node:http";
import { LIMITS } from "../../../core/limits.ts";

const NOTIFICATION = /^event: message\ndata: \{(?:"jsonrpc":"2\.0",)?"method":"notifications\/([\w/]+)"/;

/**
 * One request and its response, in the web's types for the SDK. It stands on `node:http`, which says how much a client
 * has left unread, and tells a disconnect from a finished response.
 */
export class Exchange {
  /** Without its body. Its signal aborts only if the client leaves before the response is whole. */
  readonly request: Request;
  readonly path: string;
  /** Resolves once the response is sent or the client has left. */
  readonly ended: Promise<void>;
  /** Held here because a `Request` follows its signal only weakly. */
  readonly #left = new AbortController();
  #isChangeUnsent = false;

  constructor(readonly incoming: IncomingMessage, private readonly outgoing: ServerResponse) {
    const headers = Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]);
    this.path = (incoming.url ?? "").replace(/\/?(\?.*)?$/s, "");
    this.request = new Request("http://localhost/mcp", { method: incoming.method, headers, signal: this.#left.signal });
    this.ended = new Promise((resolve) =>
      outgoing.once("close", () => {
        if (!outgoing.writableEnded) this.#left.abort();
        resolve();
      })
    );
  }

  async respond(response: Response): Promise<void> {
    const { outgoing } = this;
    if (this.#left.signal.aborted) return await response.body?.cancel();
    outgoing.statusCode = response.status;
    for (const [name, value] of response.headers) outgoing.setHeader(name, value);
    if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
      return void outgoing.end(Buffer.from(await response.arrayBuffer()));
    }
    outgoing.flushHeaders();
    const events = response.body.getReader();
    this.ended.then(() => events.cancel()).catch(() => {});
    for (let event; (event = (await events.read()).value);) this.#sendEvent(event);
    outgoing.end();
  }

  /** A client that is behind misses progress and keep-alive comments, and hears only once that the list has changed. */
  #sendEvent(event: Uint8Array): void {
    const { outgoing } = this;
    if (outgoing.writableLength <= LIMITS.unreadBytes) return void outgoing.write(event);
    const start = Buffer.from(event.subarray(0, 100)).toString();
    const notification = NOTIFICATION.exec(start)?.[1];
    if (notification === "progress" || start.startsWith(":")) return;
    if (notification !== "tools/list_changed") return void outgoing.write(event);
    if (this.#isChangeUnsent) return;
    this.#isChangeUnsent = true;
    outgoing.write(event, () => this.#isChangeUnsent = false);
  }
}
