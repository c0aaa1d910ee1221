// Leads a job's listed ports out of its sandbox: to the user's loopback, and into the sandboxes of the same caller.
// A port is taken only while the job really serves it, so it stays free for the user and for a command's own server.
import { messageOf } from "../../core/result.ts";
import type { Egress } from "./egress.ts";
import { LinuxSocket } from "./linux_socket.ts";
import { acceptAll } from "./listeners.ts";
import { listeningPorts, type Namespace } from "./namespace.ts";
import { join, Peer } from "./peer.ts";

type Ports = NonNullable<Egress["ports"]>;

const LOOK_MS = 100;
/** The share of the host's time that looking at one job's ports may take. */
const TIME_SHARE = 1 / 50;

/** The sandboxes that are running, of all callers. */
const members = new Set<SharedPorts>();

/** Lets a sandbox reach its caller's jobs, and serve if it is one, until `signal` aborts. */
export function joinPorts(namespace: Namespace, ports: Ports, signal: AbortSignal): void {
  members.add(new SharedPorts(namespace, ports, signal));
}

class SharedPorts {
  /** The listed ports that this job serves, each with the address at which it does. */
  readonly #served = new Map<number, { address: string; end: AbortController }>();
  /** The ports in this sandbox that lead to a job, each with the signal that ends that. */
  readonly #borrowed = new Map<number, AbortSignal>();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly namespace: Namespace,
    private readonly ports: Ports,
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
      this.#lookLater(Math.max(LOOK_MS, (performance.now() - began) / TIME_SHARE));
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
      if (!isBorrowed && this.ports.listed.includes(port) && !this.#served.has(port)) this.#publish(port, address);
    }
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
