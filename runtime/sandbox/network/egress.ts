// What the proxy is told about one process. It decides nothing itself, apart from judging addresses by a grant.
import type { Duplex } from "node:stream";
import { isLocalhost } from "../../core/url.ts";
import { type NetworkGrant, splitHost } from "../network_grant.ts";

/** `host` is as a URL gives it: lower case, punycode, and IPv6 in brackets. */
export interface Target {
  host: string;
  port: number;
}

export interface HostGrant extends NetworkGrant {
  /** The user has listed or approved the host, so it is not just one of all the public ones. */
  isNamed?: boolean;
}

export interface Egress {
  /**
   * Called before a name is resolved, since a lookup can carry data out. Gives the grant that the host's addresses must
   * pass too, or "any" for a process that has the whole network. It may wait for a person, and throws a `ToolError` to
   * refuse.
   */
  authorize(target: Target): Promise<HostGrant | "any">;
  /** Hears of each connection that has been judged. `refusal` is a sentence. */
  report(target: Target, refusal?: string): void;
  /** Hears why a connection that was allowed could not be made. Few clients show the proxy's own reply. */
  failed?(sentence: string): void;
  /** The process is likely to fetch packages, and so needs caches that it can write to. */
  mayFetch?: boolean;
  /** Set if the policy speaks of the user's loopback at all. These ports of it also appear in the sandbox's own. */
  loopback?: Target[];
  /** Loopback ports that a job may serve, to the user and to the other commands of the same `owner`. */
  ports?: {
    listed: number[];
    owner: string;
    /** Set for a job. It adds a sentence to the job's output. */
    tellJob?(sentence: string): void;
  };
  /** The ports at which a program that ignores the proxy variables can reach a host. Absent if it can reach no host. */
  portsOf?(host: string): number[];
}

/** Takes over the connections to some hosts, once they have been allowed. */
export interface Interception {
  covers(target: Target): boolean;
  /** `first` is what the client has sent so far: the start of a tunnel, or the head of a plain request. */
  serve(client: Duplex, first: Uint8Array, route: InterceptedRoute): Promise<void>;
}

export interface InterceptedRoute {
  target: Target;
  /** Opens a connection to the target's judged address. It can be called again if the server closes one. */
  connect(): Promise<Duplex>;
  /** Hears why a request was not sent, as a sentence. */
  refused(sentence: string): void;
}

export function isLoopback(host: string): boolean {
  return isLocalhost(host) || /^(127(\.\d+){3}(\/\d+)?|\[::1\])$/.test(host);
}

/** `Egress.loopback`, from the entries that a process may reach, and those that the policy opens to anybody. */
export function loopbackOf(reachable: readonly string[], allowPrivate: readonly string[]): Target[] | undefined {
  const local = (entries: readonly string[]) => entries.map(splitHost).filter(({ host }) => isLoopback(host));
  if (local([...reachable, ...allowPrivate]).length === 0) return undefined;
  return local(reachable).flatMap(({ host, port }) => port === undefined || /[*/]/.test(host) ? [] : { host, port });
}
