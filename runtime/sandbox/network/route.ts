// From a target to a connection: its name is judged, then resolved, and then each address is judged.
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { isLocalhost, withoutBrackets } from "../../core/url.ts";
import { isOwnEndpoint } from "../../state/own_ports.ts";
import { isOpenAddress } from "../network_grant.ts";
import { type CompanyProxy, companyProxyFor, type Lookup } from "./company_proxy.ts";
import type { Egress, HostGrant, Target } from "./egress.ts";
import { type Header, readHead, statusOf, textOf } from "./http_message.ts";
import { type Connection, Peer } from "./peer.ts";

/** The way to a target that has been allowed. */
export interface Route {
  target: Target;
  /** Those that have passed. The name is never resolved again. */
  addresses: string[];
  via?: CompanyProxy;
  outside: Outside;
}

/** The network beyond the proxy. */
export interface Outside {
  /** Gives a variable of the user's environment. */
  lookup: Lookup;
  /** Gives a name's IP addresses. */
  resolve(name: string): Promise<string[]>;
  connect(address: string, port: number, signal: AbortSignal): Promise<Connection>;
}

export const SYSTEM: Outside = {
  lookup: (name) => Deno.env.get(name),
  /** Unlike `Deno.resolveDns`, this obeys /etc/hosts and the system's other settings. */
  async resolve(name) {
    const { lookup } = await import("node:dns/promises");
    return (await lookup(name, { all: true })).map(({ address }) => address);
  },
  async connect(hostname, port, signal) {
    const connection = await Deno.connect({ hostname, port, signal });
    connection.setNoDelay();
    return connection;
  },
};

/** After this, the next address is tried beside one that has not answered. */
const NEXT_ADDRESS_MS = 250;

/** Throws a `Refusal` if the target is not allowed. */
export async function routeTo(
  target: Target,
  scheme: "http" | "https",
  egress: Pick<Egress, "authorize" | "report">,
  outside: Outside,
): Promise<Route> {
  const grant = await egress.authorize(target).catch((error) => refuse(messageOf(error)));
  const via = companyProxyFor(target, scheme, outside.lookup);
  const found = await addressesOf(target.host, outside).catch((error) => {
    // In many companies only the proxy can resolve public names.
    if (via) return [];
    throw error;
  });
  if (found.some((address) => isOwnEndpoint(address, target.port))) {
    refuse(`${target.host}:${target.port} was refused: it is toolcrib's own port, which no policy can open.`);
  }
  const addresses = found.filter((address) => grant === "any" || isOpenAddress(grant, address, target.port));
  const closed = found.find((address) => !addresses.includes(address));
  // A company's proxy picks the address itself, so there each must pass.
  if (closed !== undefined && (via || addresses.length === 0)) refuse(privateAddress(target, closed));
  if (found.length === 0 && grant !== "any" && !namesItsHosts(grant)) {
    refuse(
      `${target.host} was refused: it cannot be resolved here, and your proxy might lead it to a private address. ` +
        `To allow it, the policy needs network: { allowOnly: [${JSON.stringify(target.host)}] }.`,
    );
  }
  egress.report(target);
  return { target, addresses, via, outside };

  function refuse(sentence: string): never {
    egress.report(target, sentence);
    throw new Refusal(sentence);
  }
}

export class Refusal extends Error {}

function namesItsHosts({ allow, isNamed }: HostGrant): boolean {
  return isNamed || allow !== "public";
}

function privateAddress({ host, port }: Target, address: string): string {
  const what = host === address ? "is a private address" : `leads to the private address ${address}`;
  return `${host} was refused: it ${what}. To allow it, the policy needs network: { allowPrivate: ["${address}:${port}"] }.`;
}

/** Written as a URL writes them. */
async function addressesOf(host: string, { resolve }: Outside): Promise<string[]> {
  if (/^(\[.*|[\d.]+)$/.test(host)) return [host];
  if (isLocalhost(host)) return ["127.0.0.1", "[::1]"];
  const found = await resolve(host);
  if (found.length === 0) throw new Error("it has no address");
  return found.map((address) => new URL(`http://${address.includes(":") ? `[${address}]` : address}`).hostname);
}

/** A connection that carries bytes to the target itself. */
export async function openTunnel(route: Route, signal: AbortSignal): Promise<Peer> {
  const { target: { host, port }, via } = route;
  const peer = await openFirstHop(route, signal);
  if (!via) return peer;
  const timer = setTimeout(peer.close, LIMITS.proxyWaitMs);
  try {
    const headers: Header[] = [["Host", `${host}:${port}`], ...loginFor(via)];
    await peer.write(textOf({ line: `CONNECT ${host}:${port} HTTP/1.1`, headers }));
    const status = statusOf(await readHead(peer));
    if (status >= 200 && status < 300) return peer;
    throw new Error(answerOf(via, status));
  } catch (error) {
    peer.close();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export function loginFor(via: CompanyProxy | undefined): Header[] {
  return via?.login ? [["Proxy-Authorization", via.login]] : [];
}

export function answerOf({ host, port }: CompanyProxy, status: number): string {
  const advice = status === 407 ? ", so check the login in its URL" : "";
  return `your proxy at ${host}:${port} answered ${status}${advice}`;
}

/** A connection to the company's proxy if there is one, and else to the target. */
export async function openFirstHop({ target, addresses, via, outside }: Route, signal: AbortSignal): Promise<Peer> {
  if (!via) return new Peer(await connectToAny(outside, addresses, target.port, signal), signal);
  try {
    const connection = via.isSecure
      ? await Deno.connectTls({ hostname: withoutBrackets(via.host), port: via.port, caCerts: await trustedRoots() })
      : await connectToAny(outside, await addressesOf(via.host, outside), via.port, signal);
    return new Peer(connection, signal);
  } catch (error) {
    throw new ToolError(`your proxy at ${via.host}:${via.port} cannot be reached (${messageOf(error)})`);
  }
}

let roots: Promise<string[]> | undefined;

function trustedRoots(): Promise<string[]> {
  return roots ??= import("./user_roots.ts").then(({ userRoots }) => userRoots());
}

/** The first address that answers. A host's IPv6 address often does not. */
async function connectToAny(
  { connect }: Outside,
  addresses: string[],
  port: number,
  ended: AbortSignal,
): Promise<Connection> {
  const done = new AbortController();
  const signal = AbortSignal.any([ended, done.signal]);
  const deadline = setTimeout(() => done.abort(), LIMITS.proxyWaitMs);
  let turn = Promise.resolve();
  const attempts = addresses.map(async (address) => {
    const [own, next] = [turn, Promise.withResolvers<void>()];
    turn = next.promise;
    await own;
    const timer = setTimeout(next.resolve, NEXT_ADDRESS_MS);
    try {
      signal.throwIfAborted();
      const connection = await connect(withoutBrackets(address), port, signal);
      if (signal.aborted) connection.close();
      signal.throwIfAborted();
      done.abort();
      return connection;
    } finally {
      clearTimeout(timer);
      next.resolve();
    }
  });
  try {
    return await Promise.any(attempts);
  } catch (error) {
    throw done.signal.aborted ? new Error("it does not answer") : (error as AggregateError).errors[0];
  } finally {
    clearTimeout(deadline);
  }
}
