import { isIP } from "node:net";
import { hostname as machineName } from "node:os";
import { signRecordsAs } from "../../../../audit/entry.ts";
import { canonicalJson, isObject } from "../../../../core/json.ts";
import { ConfigError, messageOf } from "../../../../core/result.ts";
import { idOf } from "../../../../core/sha256.ts";
import { isLoopback } from "../../../../core/url.ts";
import type { Host } from "../../../../host/host.ts";
import { type HostOptions, namedPolicyOf, toolFoldersOf } from "../../../../host/options.ts";
import { homeFolders } from "../../../../state/home.ts";
import { issuerOf } from "../../issued_ids.ts";
import type { SessionOptions } from "../../session.ts";
import { type Address, parseHostAndPort } from "../address.ts";
import { type Body, type Exchange, requestsIn } from "../exchange.ts";
import { Refusal } from "../refusal.ts";
import { PEER_PATH, PeerRequests } from "./peer_requests.ts";
import { type Peer, Registry } from "./registry.ts";
import { Relay, RELAYED_TO } from "./relay.ts";

/** How often a replica looks whether another has stopped. */
const WATCH_MS = 2_000;
const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

export interface ReplicaOptions {
  /** This server's name in the audit log. Default: the machine's name and the port. */
  replica?: string;
  /** `HOST[:PORT]`, at which the other replicas reach this one. */
  advertise?: string;
  compact?: boolean;
}

/**
 * This server, as one of those that share a state folder and offer the same. A 2025 session, and a call that waits for
 * the answer to a form, live in one process. Their ids name it, and the other replicas relay their requests to it.
 */
export class Replica implements Disposable {
  readonly #relay: Relay;
  readonly #requests: PeerRequests;
  /** The relayed requests that have no reply yet. */
  readonly #relaying = new Set<Promise<void>>();
  #watch?: ReturnType<typeof setInterval>;
  #knownPeers = new Set<string>();
  /** The port, while the address is still to be learned from a request. */
  #unsettledPort?: number;
  #wasListed = true;

  private constructor(
    private readonly host: Host,
    private readonly registry: Registry,
    private readonly given: { name?: string; address?: Partial<Address> },
    private readonly report: (line: string) => void,
  ) {
    this.#relay = new Relay(report);
    this.#requests = new PeerRequests(host, registry, this.#relay);
  }

  /** Throws a `ConfigError` if an option is not valid. */
  static async join(
    host: Host,
    hostOptions: HostOptions,
    { replica: name, advertise, compact }: ReplicaOptions,
    report: (line: string) => void,
  ): Promise<Replica> {
    if (name !== undefined && !/^[\w.:@-]{1,100}$/.test(name)) {
      throw new ConfigError(`--replica takes a short name, such as tools-1, not ${JSON.stringify(name)}.`);
    }
    const address = advertise === undefined ? undefined : parseHostAndPort(advertise);
    const registry = await Registry.join(homeFolders(hostOptions.home).state, groupOf(host, hostOptions, compact));
    return new Replica(host, registry, { name, address }, report);
  }

  /** The start of each session id and request state that this replica issues. */
  get id(): string {
    return this.registry.id;
  }

  /** Tells the other replicas where this one listens. */
  async announce(bound: Address): Promise<void> {
    const { name = `${machineName()}:${bound.port}`, address: given } = this.given;
    const isUnknown = given === undefined && EVERY_ADDRESS.includes(bound.hostname);
    if (isUnknown) this.#unsettledPort = bound.port;
    const hostname = given?.hostname ?? (isUnknown ? loopbackFor(bound.hostname) : bound.hostname);
    signRecordsAs(name);
    this.registry.update({ name, address: { hostname, port: given?.port ?? bound.port } });
    this.#lookAround();
    this.#watch = setInterval(() => this.#lookAround(), WATCH_MS);
    await this.#requests.catchUp();
  }

  /** For the session of a caller's 2026 requests, which is the same session on every replica. */
  sharedSession(caller: string): Partial<SessionOptions> {
    const id = `mcp-${idOf(canonicalJson([this.registry.own.generation, caller]))}`;
    return { id, issuer: this.id, onActivate: (skill) => this.#requests.spreadSkill(id, skill) };
  }

  /** The response, if the request is another replica's own or has reached the wrong one. */
  intercept(exchange: Exchange): Promise<Response> | undefined {
    const meantFor = exchange.request.headers.get(RELAYED_TO);
    if (meantFor === null) return undefined;
    if (meantFor !== this.id) {
      const message = "The request was relayed to an address at which another replica answers. Nothing was run. " +
        "If this lasts, each replica needs --advertise with an address of its own.";
      return Promise.resolve(new Refusal(503, message).response());
    }
    if (exchange.path !== PEER_PATH) return undefined;
    return this.#requests.answer(exchange).catch((error) =>
      (error instanceof Refusal ? error : new Refusal(500, messageOf(error))).response()
    );
  }

  /** The replica that must serve a signed-in caller's request, unless that is this one. Throws a `Refusal`. */
  peerFor(exchange: Exchange, body: Body | undefined): Peer | undefined {
    this.#learnAddress(exchange);
    if (exchange.request.headers.has(RELAYED_TO)) return undefined;
    const issuer = issuerOf(continuedBy(exchange, body));
    if (issuer === this.id) return undefined;
    const owner = issuer === undefined ? undefined : this.registry.find(issuer);
    if (owner && owner.group !== this.registry.own.group) {
      throw new Refusal(
        404,
        "The request continues one that a server with other options began. Start again. " +
          "Replicas need the same workspaces, policy, tool folders and flags.",
      );
    }
    if (owner || !this.registry.own.isDraining || requestsIn(body).length === 0) return owner;
    // A balancer that does not poll for readiness still sends new requests here, and cannot safely send them again.
    const takers = this.registry.peers().filter(({ isDraining }) => !isDraining);
    return takers.at(Math.floor(Math.random() * takers.length));
  }

  relay(peer: Peer, exchange: Exchange, body: Body | undefined, { isStream = false } = {}): Promise<Response> {
    if (!isStream) {
      this.#relaying.add(exchange.ended);
      exchange.ended.then(() => this.#relaying.delete(exchange.ended));
    }
    return this.#relay.pass(peer, exchange, body);
  }

  /** From now on, new requests go to the other replicas. */
  drain(): void {
    try {
      this.registry.update({ isDraining: true });
    } catch (error) {
      this.report(`The other replicas could not be told that this one is stopping: ${messageOf(error)}`);
    }
  }

  /** Resolves when no relayed request waits for its reply. */
  async relayed(): Promise<void> {
    while (this.#relaying.size > 0) await Promise.all(this.#relaying);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#watch);
    this.#relay[Symbol.dispose]();
    this.registry[Symbol.dispose]();
  }

  /** A server that listens on every address can be reached at the one that the balancer uses. */
  #learnAddress({ incoming: { socket } }: Exchange): void {
    const port = this.#unsettledPort;
    if (port === undefined || socket.localAddress === undefined) return;
    const local = socket.localAddress.replace(/^::ffff:(?=\d+\.)/, "");
    const hostname = isIP(local) === 6 ? `[${local}]` : local;
    if (isLoopback(hostname)) return;
    this.registry.update({ address: { hostname, port } });
    this.#unsettledPort = undefined;
  }

  /** Settles what a replica that has died left half done, which would otherwise wait for the next start or commit. */
  async #lookAround(): Promise<void> {
    try {
      const before = this.#knownPeers;
      this.#knownPeers = new Set(this.registry.peers().map(({ id }) => id));
      const isListed = this.registry.isListed;
      if (this.#wasListed && !isListed) {
        this.report(
          "This server's entry in the state folder has gone, so no other replica can reach it. If the folder is on " +
            "a network volume, its file locks do not work between machines. Mend that, and restart this server.",
        );
      }
      this.#wasListed = isListed;
      if (!before.isSubsetOf(this.#knownPeers)) (await this.host.recover()).forEach((line) => this.report(line));
    } catch (error) {
      this.report(`The other replicas could not be checked: ${messageOf(error)}`);
    }
  }
}

/** The request state or the session id that a request carries. */
function continuedBy({ request }: Exchange, body: Body | undefined): unknown {
  const { method, params } = Array.isArray(body) ? {} as Record<string, unknown> : body ?? {};
  if (method === "initialize") return undefined;
  return (isObject(params) ? params.requestState : undefined) ?? request.headers.get("mcp-session-id");
}

function loopbackFor(everyAddress: string): string {
  return everyAddress === "[::]" ? "[::1]" : "127.0.0.1";
}

/** Servers that share a state folder may have nothing else in common. One must not hand its callers to a laxer one. */
function groupOf(host: Host, options: HostOptions, compact = false): string {
  const policy = namedPolicyOf(options) ?? homeFolders(options.home).config;
  const { feature = null, skills = [] } = options;
  return idOf(canonicalJson([host.workspaces, policy, toolFoldersOf(options), feature, skills, compact]));
}
