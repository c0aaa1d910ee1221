import type { RequestId } from "@modelcontextprotocol/server";

const SERVER_ERROR = -32000;
const HEADERS_BY_STATUS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": 'Bearer realm="toolcrib"' },
  429: { "retry-after": "1" },
  503: { "retry-after": "1" },
};

/** An HTTP error response. Its body is a JSON-RPC error, because that is what clients show. */
export class Refusal extends Error {
  override name = "Refusal";
  #headers?: Record<string, string>;

  constructor(readonly status: number, message: string, readonly code: number = SERVER_ERROR) {
    super(message);
  }

  withHeaders(headers: Record<string, string>): this {
    this.#headers = headers;
    return this;
  }

  response(id: RequestId | null = null): Response {
    const { status, code, message } = this;
    return Response.json({ jsonrpc: "2.0", id, error: { code, message } }, {
      status,
      headers: this.#headers ?? HEADERS_BY_STATUS[status],
    });
  }
}
