// Clients of a real `toolcrib mcp` process, started in a scratch folder (see scratch.ts).
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { SLOWDOWN } from "./running.ts";

const MODERN = "2026-07-28";
const IDENTITY = { name: "toolcrib-tests", version: "0" };

/** The libraries' own time limit for a request, stretched under an emulator. */
const PATIENCE = { timeout: 60_000 * SLOWDOWN };

export const GENERATIONS = ["2025", "2026"];

/** Things that arrive, and a way to wait for one without guessing how long it takes. */
function inbox() {
  const items = [];
  let arrival = Promise.withResolvers();
  return {
    items,
    add(item) {
      items.push(item);
      arrival.resolve();
      arrival = Promise.withResolvers();
    },
    /** Returns the first truthy value of `look`, trying it now and after each arrival. */
    async until(look) {
      while (true) {
        const next = arrival.promise;
        const found = await look();
        if (found) return found;
        await next;
      }
    },
  };
}

async function client2025(server, capabilities, listen) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const client = new Client(IDENTITY, { capabilities });
  listen(client);
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  await client.connect(
    server.url ? new StreamableHTTPClientTransport(server.url, server) : new StdioClientTransport(server),
    PATIENCE,
  );
  return { client, call: (params, options) => client.callTool(params, undefined, options) };
}

async function client2026(server, capabilities, listen) {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(IDENTITY, { capabilities, versionNegotiation: { mode: { pin: MODERN } } });
  listen(client);
  // The SDK probes a subclass in place, where it would start a second server for the base class.
  await client.connect(
    server.url
      ? new StreamableHTTPClientTransport(server.url, server)
      : new (class extends StdioClientTransport {})(server),
    PATIENCE,
  );
  await client.listen({ toolsListChanged: true });
  const _meta = { "io.modelcontextprotocol/logLevel": "debug" };
  return { client, call: (params, options) => client.callTool({ ...params, _meta }, options) };
}

/**
 * Connects the official client of a generation. With `onForm`, which answers an elicitation's params, it declares
 * elicitation. `args` go to the `mcp` command. With `url`, it starts none and connects over HTTP, with `token` or
 * `authProvider` if given.
 */
export async function connectMcp(
  scratch,
  { generation = "2025", onForm = undefined, args = [], url = undefined, token = undefined, authProvider = undefined } =
    {},
) {
  const server = url ? { url: new URL(url), authProvider, requestInit: { headers: bearer(token) } } : {
    command: scratch.program,
    args: scratch.cliArgs("mcp", ...args),
    env: { ...Deno.env.toObject(), ...scratch.env },
    stderr: "ignore",
  };
  const notifications = inbox();
  const types = await import("@modelcontextprotocol/sdk/types.js");
  const connect = generation === "2025" ? client2025 : client2026;
  const { client, call } = await connect(server, onForm ? { elicitation: {} } : {}, (client) => {
    client.fallbackNotificationHandler = (notification) => Promise.resolve(notifications.add(notification));
    const elicit = generation === "2025" ? types.ElicitRequestSchema : "elicitation/create";
    if (onForm) client.setRequestHandler(elicit, (request) => onForm(request.params));
  });
  return {
    client,
    notifications: notifications.items,
    call: (name, args = {}, options = {}) => call({ name, arguments: args }, { ...PATIENCE, ...options }),
    /** The first notification that `wanted` accepts, whether it has come or is yet to. */
    notified: (wanted) => notifications.until(() => notifications.items.find(wanted)),
    /** The tools by name, once `ready` accepts them. It lists again only when the server sends a notification. */
    tools: (ready = (_tools) => true) =>
      notifications.until(async () => {
        const tools = Object.fromEntries(
          (await client.listTools(undefined, PATIENCE)).tools.map((tool) => [tool.name, tool]),
        );
        return ready(tools) && tools;
      }),
    [Symbol.asyncDispose]: () => client.close(),
  };
}

/** A real `mcp --http` on a free loopback port. `command` starts something else that prints its URL. */
export async function httpMcp(
  scratch,
  { args = [], env = {}, command = [scratch.program, ...scratch.cliArgs("mcp", "--http", "0", ...args)] } = {},
) {
  const child = spawn(command[0], command.slice(1), { env: { ...Deno.env.toObject(), ...scratch.env, ...env } });
  const said = inbox();
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => said.add(String(chunk)));
  const exited = once(child, "close").then(([code]) => ({ code, stderr: said.items.join("") }));
  const says = async (pattern) => {
    const found = await Promise.race([said.until(() => pattern.exec(said.items.join(""))), exited]);
    if ("stderr" in found) throw new Error(`The server exited without saying ${pattern}.\n${found.stderr}`);
    return found[0];
  };
  return {
    url: await says(/http:\S+\/mcp/),
    child,
    exited,
    says,
    /** Deno's `child.kill` sends only one signal, and then hides the exit code. */
    signal: () => Deno.kill(child.pid, "SIGTERM"),
    async [Symbol.asyncDispose]() {
      child.kill("SIGTERM");
      await exited;
    },
  };
}

export function bearer(token) {
  return token === undefined ? {} : { authorization: `Bearer ${token}` };
}

/** A server spoken to line by line. A line on its stdout that is not JSON fails the test. */
export function rawMcp(scratch, ...args) {
  const child = spawn(scratch.program, scratch.cliArgs("mcp", ...args), {
    env: { ...Deno.env.toObject(), ...scratch.env },
  });
  const messages = inbox();
  let stderr = "";
  let ended = false;
  let lastId = 0;
  createInterface({ input: child.stdout }).on("line", (line) => messages.add(JSON.parse(line)));
  child.stderr.on("data", (chunk) => stderr += chunk);
  child.stdin.on("error", () => {});
  const exited = once(child, "close").then(([code]) => ({ code, stderr }));
  const failure = exited.then(() => ended = true);

  const write = (text) => void child.stdin.write(text);
  const send = (message) => write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  const received = async (wanted) => {
    await Promise.race([messages.until(() => messages.items.find(wanted)), failure]);
    const message = messages.items.find(wanted);
    if (!message && ended) throw new Error(`The server exited without the awaited message.\n${stderr}`);
    return message;
  };
  const reply = (id) => received((message) => message.id === id && !message.method);
  const request = (method, params = {}) => {
    const id = `request-${++lastId}`;
    send({ id, method, params });
    return reply(id);
  };
  return {
    child,
    exited,
    messages: messages.items,
    write,
    send,
    received,
    reply,
    request,
    /** The 2025 handshake. It is sent at once, so more may follow without waiting for the reply. */
    initialize(capabilities = {}, protocolVersion = "2025-11-25") {
      const replied = request("initialize", { protocolVersion, capabilities, clientInfo: IDENTITY });
      send({ method: "notifications/initialized" });
      return replied;
    },
    async [Symbol.asyncDispose]() {
      child.kill("SIGTERM");
      await exited;
    },
  };
}

/** The `_meta` that every 2026 request carries. */
export function envelope(capabilities = {}) {
  return {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": IDENTITY,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
}

/** The error code of a tool result; `undefined` for a success. */
export function codeOf(result) {
  return result.isError ? result._meta["toolcrib/code"] : undefined;
}

export function accept(content) {
  return { action: "accept", content };
}
