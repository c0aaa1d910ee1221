// Requests to a real `mcp --http`, with nothing between the test and the wire.
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { bearer, envelope, httpMcp } from "../../../support/mcp_client.ts";
import { CHECKOUT } from "../../../support/scratch.ts";

let lastId = 0;

/** `last` is the last JSON-RPC message of the response, once it is whole. A `message` that is a string goes as it is. */
export function send(url, message, { token = undefined, headers = {}, method = "POST" } = {}) {
  const all = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    ...bearer(token),
    ...headers,
  };
  const sent = request(url, { method, headers: all, agent: false });
  const response = new Promise((resolve, reject) => sent.on("response", resolve).on("error", reject));
  sent.end(typeof message === "object" ? JSON.stringify({ jsonrpc: "2.0", id: ++lastId, ...message }) : message);
  const whole = response.then(async (incoming) => ({
    status: incoming.statusCode,
    headers: incoming.headers,
    last: JSON.parse((await text(incoming)).match(/\{.*/g)?.at(-1) ?? "null"),
  }));
  whole.catch(() => {});
  return Object.assign(whole, { hangUp: () => sent.destroy() });
}

export function initialize(url, options = {}, protocolVersion = "2025-11-25") {
  const params = { protocolVersion, capabilities: {}, clientInfo: { name: "raw", version: "0" } };
  return send(url, { method: "initialize", params }, options);
}

/** Gives `call(name, params, options)` for a client of that generation. */
export async function rawCaller(url, generation, { token = undefined, capabilities = {} } = {}) {
  const modern = generation === "2026";
  const session = modern ? undefined : (await initialize(url, { token })).headers["mcp-session-id"];
  const call = (name, params = {}, options = {}) => {
    const headers = modern
      ? { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name }
      : { "mcp-session-id": session };
    const message = {
      method: "tools/call",
      params: { name, ...params, ...modern && { _meta: envelope(capabilities) } },
    };
    return send(url, message, { token, headers, ...options });
  };
  return Object.assign(call, { session });
}

/** A server with smaller limits than the command line's. */
export function limitedServer(s, limits, hostOptions = {}) {
  const source = `import { serveMcpHttp } from "./runtime/frontends/mcp/http/serve.ts";
    await serveMcpHttp(${JSON.stringify({ workspace: s.workspace, tools: [s.tools], ...hostOptions })}, ${
    JSON.stringify({ address: "0", limits })
  });`;
  const file = s.write("../serve.ts", source.replace("./", `${CHECKOUT}/`));
  return httpMcp(s, { command: [Deno.execPath(), "run", "-A", "--config", `${CHECKOUT}/deno.json`, file] });
}
