// Leads a job's listed ports out of its sandbox: to the user's loopback, and into the sandboxes of the same caller.
// A port is taken only while the job really serves it, so it stays free for the user and for a command's own server.
import { LIMITS } from "../../core/limits.ts";
import { messageOf } from "../../core/result.ts";
import type { Egress } from "./egress.ts";
import { LinuxSocket } from "./linux_socket.ts";
import { acceptAll } from "./listeners.ts";
import { listeningPorts, type Namespace } from "./namespace.ts";
import { join, Peer } from "./peer.ts";

type Ports = NonNullable<Egress["ports"]>;

const LOOK_MS = 100;
/** With no port listed, a look can only lead to advice. */
const IDLE_LOOK_MS = 1_000;
/** The kernel hands out the ports from here on, to servers that nobody outside will look for. */
const FIRST_RANDOM_PORT = 32_768;
/** The share of the host's time that looking at one job's ports may take. */
const TIME_SHARE = 1 / 50;

/** The sandboxes that are running, of all callers. */
const members = new Set<SharedPorts>();

/**
 * Lets a sandbox reach its caller's jobs, and serve if it is one, until `signal` aborts. `mirrored` are the ports at
 * which the host itself listens there.
 */
export function joinPorts(namespace: Namespace, ports: Ports, mirrored: Set<number>, signal: AbortSignal): void {
  members.add(new SharedPorts(namespace, ports, mirrored, signal));
}

class SharedPorts {
  /** The listed ports that this job serves, each with the address at which it does. */
  readonly #served = new Map<number, { address: string; end: AbortController }>();
  /** The ports in this sandbox that lead to a job, each with the signal that ends that. */
  readonly #borrowed = new Map<number, AbortSignal>();
  /** The unlisted ports of which the job has been told. */
  readonly #mentioned = new Set<number>();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly namespace: Namespace,
    private readonly ports: Ports,
    private readonly mirrored: Set<number>,
    private readonly signal: AbortSignal,
  ) {
    // A server that has only just started must be there for the very next command.
    for (const other of this.#others()) {
      other.#look();
      for (const port of other.#served.keys()) other.#lendTo(this, port);
    }
    signal.addEventListener("abort", () => {
      members.delete(this);
      clearTimeout(this.#timer);
      for (const { end } of this.#served.values()) end.abort();
    });
    if (ports.tellJob) this.#lookLater(LOOK_MS);
  }

  #others(): SharedPorts[] {
    return [...members].filter((other) => other !== this && other.ports.owner === this.ports.owner);
  }

  #lookLater(pauseMs: number): void {
    this.#timer = setTimeout(() => {
      const began = performance.now();
      this.#look();
      const shortest = this.ports.listed.length > 0 ? LOOK_MS : IDLE_LOOK_MS;
      this.#lookLater(Math.max(shortest, (performance.now() - began) / TIME_SHARE));
    }, pauseMs);
  }

  #look(): void {
    if (!this.ports.tellJob) return;
    const listening = listeningPorts(this.namespace.pid);
    for (const [port, { address, end }] of this.#served) {
      if (listening.get(port) === address) continue;
      this.#served.delete(port);
      end.abort();
    }
    for (const [port, address] of listening) {
      const isBorrowed = this.#borrowed.get(port)?.aborted === false;
      if (!this.ports.listed.includes(port)) this.#mention(port, address);
      else if (!isBorrowed && !this.#served.has(port)) this.#publish(port, address);
    }
  }

  /** A dev server prints its address as if it could be reached. */
  #mention(port: number, address: string): void {
    // The host's name server has a low port, and its other listeners have addresses of their own.
    const isJobs = port >= 1024 && !this.mirrored.has(port) && ["127.0.0.1", "::1"].includes(address);
    if (!isJobs || port >= FIRST_RANDOM_PORT) return;
    if (this.#mentioned.has(port) || this.#mentioned.size >= LIMITS.reportedProblems) return;
    this.#mentioned.add(port);
    const line = `sandbox: { shell: { ports: [${[...this.ports.listed, port].join(", ")}] } }`;
    this.ports.tellJob!(`Only this job can reach its port ${port}. For others to reach it, the policy needs ${line}.`);
  }

  #publish(port: number, address: string): void {
    const end = new AbortController();
    this.#served.set(port, { address, end });
    for (const other of this.#others()) this.#lendTo(other, port);
    try {
      this.#forward(LinuxSocket.for("127.0.0.1").listen("127.0.0.1", port), port, end.signal);
    } catch (error) {
      this.ports.tellJob!(`Port ${port} of the user's machine does not lead to this job: ${messageOf(error)}.`);
    }
  }

  #lendTo(other: SharedPorts, port: number): void {
    if (!other.ports.listed.includes(port) || other.#borrowed.get(port)?.aborted === false) return;
    const signal = AbortSignal.any([this.#served.get(port)!.end.signal, other.signal]);
    try {
      this.#forward(other.namespace.socketFor("127.0.0.1").listen("127.0.0.1", port), port, signal);
      other.#borrowed.set(port, signal);
    } catch {
      // That sandbox has a server of its own on the port, which comes first there.
    }
  }

  /** A connection that is open outlasts its listener, as it would without the sandbox. */
  #forward(listener: LinuxSocket, port: number, signal: AbortSignal): void {
    const { address } = this.#served.get(port)!;
    acceptAll(listener, signal, async (connection) => {
      using client = new Peer(connection, this.signal);
      const inside = await this.namespace.socketFor(address).connect(address, port, this.signal);
      using server = new Peer(inside, this.signal);
      await join(client, server);
    });
  }
}
