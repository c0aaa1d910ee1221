// The network of a process under bubblewrap: a namespace with only loopback, in which the host listens as its proxy.
import { messageOf } from "../../core/result.ts";
import { isLocalhost, withoutBrackets } from "../../core/url.ts";
import type { Command } from "../walls/wall_spec.ts";
import { type Egress, type Interception, isLoopback, type Target } from "./egress.ts";
import { LinuxSocket } from "./linux_socket.ts";
import { acceptAll, lazyProxy, LOOPBACK_NAMES, proxyVariables } from "./listeners.ts";
import type { Inside } from "./name_server.ts";
import { listeningPorts, Namespace } from "./namespace.ts";
import type { Connection } from "./peer.ts";
import { joinPorts } from "./ports.ts";

/** Above the ports that the kernel hands out, and far from those that servers choose. */
const PROXY_PORT = 61_080;

/** Make one, start the process with `env`, and let it do nothing until `attach` has resolved. */
export class SandboxNetwork implements Disposable {
  readonly env: Record<string, string>;
  readonly port: number;
  readonly #end = new AbortController();
  /** The ports in the sandbox that lead to the same ports of the user's machine. */
  readonly #mirrored = new Set<number>();

  constructor(private readonly egress: Egress, private readonly interception?: Interception) {
    const taken = [...egress.loopback?.map(({ port }) => port) ?? [], ...egress.ports?.listed ?? []];
    for (this.port = PROXY_PORT; taken.includes(this.port);) this.port++;
    // Unless the policy speaks of the user's loopback, the sandbox's own is left wholly alone.
    const exceptions = egress.loopback ? [] : LOOPBACK_NAMES;
    this.env = proxyVariables(`http://127.0.0.1:${this.port}`, exceptions);
  }

  /** `pid` is the wall's. If the process is left with no network, this gives a sentence that says why. */
  async attach(pid: number, alsoServe?: (inside: Inside) => void): Promise<string | undefined> {
    try {
      const namespace = await Namespace.of(pid);
      if (!namespace || this.#end.signal.aborted) return void namespace?.[Symbol.dispose]();
      this.#end.signal.addEventListener("abort", () => namespace[Symbol.dispose]());
      this.#listenIn(namespace, alsoServe);
    } catch (error) {
      return `It had no network, as its proxy could not be set up: ${messageOf(error)}.`;
    }
  }

  [Symbol.dispose](): void {
    this.#end.abort();
  }

  #listenIn(namespace: Namespace, alsoServe?: (inside: Inside) => void): void {
    const { egress, interception } = this;
    const { signal } = this.#end;
    const ownServer = (target: Target) => this.#ownServer(namespace, target);
    const proxy = lazyProxy(egress, { signal, interception, ownServer, outside: { connect } });
    const listen = (address: string, port: number) => namespace.socketFor(address).listen(address, port);
    acceptAll(listen("127.0.0.1", this.port), signal, async (client) => (await proxy()).serve(client));
    alsoServe?.({ listen, signal, serveAs: async (target, client) => (await proxy()).serveAs(target, client) });
    // Some clients never use a proxy for loopback, and a database's client uses none at all.
    for (const target of egress.loopback ?? []) {
      if (this.#mirrored.has(target.port) || egress.ports?.listed.includes(target.port)) continue;
      this.#mirrored.add(target.port);
      const listener = listen(addressesOf(target)[0], target.port);
      acceptAll(listener, signal, async (client) => (await proxy()).serveAs(target, client));
    }
    if (egress.ports) joinPorts(namespace, egress.ports, this.#mirrored, signal);
  }

  /** To a command, `localhost` is first of all its own sandbox. */
  async #ownServer(namespace: Namespace, target: Target): Promise<Connection | undefined> {
    const { host, port } = target;
    if (!isLoopback(host) && host !== "0.0.0.0" || port === this.port) return undefined;
    // Under another name for loopback, a mirrored port leads where it does for a client that ignores the proxy.
    const isNamed = this.egress.loopback?.some((entry) => entry.host === host && entry.port === port);
    if (this.#mirrored.has(port) && (isNamed || this.interception?.covers(target))) return undefined;
    for (const address of addressesOf(target)) {
      const connection = await Promise.try(() => namespace.socketFor(address).connect(address, port)).catch(() => {});
      if (connection) return connection;
    }
    if (listeningPorts("self").has(port)) return undefined;
    const isListed = this.egress.ports?.listed.includes(port);
    const advice = isListed ? "" : " If a job serves that port, the policy's sandbox.shell.ports must list it.";
    this.egress.failed?.(`Nothing answered at ${host}:${port}.${advice}`);
    // A script that waits for its own server to start must see a failure, and not a reply.
    throw new Error("Nothing listens there");
  }
}

/** Between two such sockets, the kernel itself passes the bytes on. */
function connect(address: string, port: number, signal: AbortSignal): Promise<Connection> {
  return LinuxSocket.for(address).connect(address, port, signal);
}

function addressesOf({ host }: Target): string[] {
  return isLocalhost(host) ? ["127.0.0.1", "::1"] : [withoutBrackets(host)];
}

/** For a program with no guest around it: it starts only once a line, which it does not see, is written to its input. */
export function afterOneLine(argv: Command["argv"]): Command["argv"] {
  return ["/bin/sh", "-c", 'read -r _ && exec "$@"', "sh", ...argv];
}
