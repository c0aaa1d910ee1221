import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import type { Redis } from "npm:ioredis@6.2.0";
import { messageOf } from "../../core/result.ts";
import { markOwnPort } from "../own_ports.ts";
import { StoreUnavailable } from "../store.ts";
import { type Operation, SCRIPT } from "./script.ts";

const DEFAULT_PORT = 6379;
/** A server that sends nothing for this long, while a reply is due, counts as down. */
const SILENCE_MS = 3_000;
const TICK_MS = 250;
/** The silence may last longer while a large record is sent. */
const CHARACTERS_PER_MS = 5_000;

/** The server's URL, and where it was found, for messages. `url` is absent if its variable is not set. */
export interface ServerSetting {
  url?: string;
  source: string;
}

interface Address {
  host: string;
  port: number;
  isTls: boolean;
  database: string;
  username?: string;
  password?: string;
}

type Client = Redis & { toolcrib(...args: (string | string[])[]): Promise<unknown> };

/**
 * The connection to the server. It is made when it is needed, and made anew after any fault. A command is never queued
 * for a later connection or sent again, since the first may have had its effect.
 */
export class Connection implements Disposable {
  readonly label: string;
  /** The address, or why there is none. */
  readonly #address: Address | string;
  readonly #closedEndpoints = new Map<string, Disposable>();
  #client?: Client;
  #ready?: Promise<Client>;
  #isClosed = false;

  constructor({ url, source }: ServerSetting) {
    const address = url === undefined ? `${source} is not set` : addressOf(url);
    this.#address = address ?? `${source} must be like redis://:PASSWORD@HOST:6379/0, or start with rediss:// for TLS`;
    this.label = typeof this.#address === "string" ? source : labelOf(this.#address);
  }

  /** Keeps tools from the server's port. A name can come to lead elsewhere, so this is done again for each connection. */
  async closeToTools(): Promise<void> {
    if (typeof this.#address === "string") return;
    const { host, port } = this.#address;
    const found = isIP(host) ? [] : await unlessSilent(lookup(host, { all: true })).catch(() => []);
    const hosts = [host, ...found.map(({ address }) => address)];
    // A server on this machine may listen on its other addresses too.
    if (hosts.some((one) => one === "::1" || one.startsWith("127."))) hosts.push("0.0.0.0");
    for (const one of hosts) {
      if (!this.#isClosed && !this.#closedEndpoints.has(one)) this.#closedEndpoints.set(one, markOwnPort(one, port));
    }
  }

  async run<Reply>(operation: Operation, name: string, args: string[] = []): Promise<Reply> {
    let client: Client | undefined;
    try {
      client = await this.#connected();
      const sendingMs = args.reduce((sum, { length }) => sum + length, 0) / CHARACTERS_PER_MS;
      const { stream } = client;
      return await unlessSilent(client.toolcrib(operation, name, args), () => stream.bytesRead, sendingMs) as Reply;
    } catch (error) {
      // The next connection may lead to the new primary.
      const isUsable = error instanceof Error && error.name === "ReplyError" && !error.message.startsWith("READONLY");
      if (client && !isUsable) this.#drop(client);
      throw new StoreUnavailable(this.label, this.#inWords(error));
    }
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
    if (this.#client) this.#drop(this.#client);
    for (const mark of this.#closedEndpoints.values()) mark[Symbol.dispose]();
    this.#closedEndpoints.clear();
  }

  #connected(): Promise<Client> {
    return this.#ready ??= this.#connect().catch((error) => {
      this.#ready = undefined;
      throw error;
    });
  }

  async #connect(): Promise<Client> {
    if (typeof this.#address === "string") throw new Error(this.#address);
    const { host, port, isTls, database, username, password } = this.#address;
    // A bundle gives a CommonJS package no export but the default one.
    const [{ default: { Redis } }] = await Promise.all([import("npm:ioredis@6.2.0"), this.closeToTools()]);
    if (this.#isClosed) throw new Error("toolcrib is stopping");
    const client = new Redis({
      host,
      port,
      username,
      password,
      tls: isTls ? { servername: isIP(host) ? undefined : host } : undefined,
      protocol: 2,
      lazyConnect: true,
      retryStrategy: null,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      enableReadyCheck: false,
      disableClientInfo: true,
      maintNotifications: "disabled",
      disconnectTimeout: 0,
      scripts: { toolcrib: { lua: SCRIPT, numberOfKeys: 0 } },
    }) as Client;
    // The library rejects with "Connection is closed", and gives the cause only as an event.
    let cause: unknown;
    client.on("error", (error) => cause ??= error);
    try {
      await unlessSilent(client.connect());
      // The library's own option would go on in database 0 if this one were refused.
      if (database !== "0") await unlessSilent(client.select(database));
      if (this.#isClosed) throw new Error("toolcrib is stopping");
    } catch (error) {
      end(client);
      throw cause ?? error;
    }
    // An idle connection does not keep the process alive. While a reply is due, the timer that waits for it does.
    client.stream.unref();
    client.once("close", () => this.#drop(client));
    return this.#client = client;
  }

  #drop(client: Client): void {
    if (this.#client !== client) return;
    this.#client = this.#ready = undefined;
    end(client);
  }

  #inWords(error: unknown): string {
    const first = error instanceof AggregateError ? error.errors[0] : error;
    const message = messageOf(first).replace(/ script: .*/s, "").replace(/\.$/, "");
    if (/^(Connection is closed|Stream isn't writeable)/.test(message)) return "the connection was lost";
    const password = typeof this.#address === "string" ? undefined : this.#address.password;
    return password ? message.replaceAll(password, "[redacted]") : message;
  }
}

function end(client: Client): void {
  if (client.status !== "end") client.disconnect();
  client.stream?.destroy();
}

/** Counts ticks and not time, so that a pause of this process is not taken for the server's silence. */
function unlessSilent<T>(reply: Promise<T>, progress = () => 0, extraMs = 0): Promise<T> {
  const { promise: silence, reject } = Promise.withResolvers<never>();
  let [seen, silentMs] = [progress(), 0];
  const timer = setInterval(() => {
    silentMs = progress() === seen ? silentMs + TICK_MS : 0;
    seen = progress();
    if (silentMs >= SILENCE_MS + extraMs) reject(new Error(`it did not answer within ${SILENCE_MS / 1000} s`));
  }, TICK_MS);
  return Promise.race([reply, silence]).finally(() => clearInterval(timer));
}

function addressOf(text: string): Address | undefined {
  const url = URL.parse(text.trim());
  if (!url || !/^rediss?:$/.test(url.protocol) || url.search || url.hash) return undefined;
  if (!/^(\w[\w.-]*|\[.+\])$/.test(url.hostname) || !/^(\/\d*)?$/.test(url.pathname)) return undefined;
  try {
    return {
      host: url.hostname.replace(/^\[|\]$/g, "").toLowerCase(),
      port: Number(url.port || DEFAULT_PORT),
      isTls: url.protocol === "rediss:",
      database: url.pathname.slice(1) || "0",
      username: decodeURIComponent(url.username) || undefined,
      password: decodeURIComponent(url.password) || undefined,
    };
  } catch {
    return undefined;
  }
}

function labelOf({ host, port, isTls, database }: Address): string {
  return `${isTls ? "rediss" : "redis"}://${host.includes(":") ? `[${host}]` : host}:${port}/${database}`;
}
