import { portOf } from "../core/url.ts";
import {
  blocksOf,
  isNonPublicV6,
  isPrivateHost,
  PRIVATE_V4,
  type Range,
  rangeOf,
  splitHost,
  without,
} from "./addresses.ts";

export interface NetworkGrant {
  /** Hosts; or "public" for every host that is not denied. */
  allow: string[] | "public";
  /** Addresses and blocks. Deno checks them after it has resolved a name. */
  deny: string[];
  /** Private addresses that are open on some ports only. */
  ports: Record<string, number[]>;
  /** The entries of `allowPrivate` that take effect, for prompts. */
  opened: string[];
}

const LOCAL_V6 = ["[::1]", "[::]"];

/** What a tool's `net` comes to under the policy's `network`; `undefined` if to nothing. */
export function networkGrant(
  declared: readonly string[],
  { allowPrivate, allowOnly }: { allowPrivate: string[]; allowOnly?: string[] },
): NetworkGrant | undefined {
  const isPrivate = (entry: string) => isPrivateHost(splitHost(entry).host);
  const hosts = declared.map((entry) => entry.toLowerCase());
  const anyHost = hosts.includes("*");
  // A private address that a tool names outright is in its prompt for all to see; beside "*" it would be easy to miss.
  const named = anyHost ? [] : hosts.filter(isPrivate);
  const allow = anyHost
    ? allowOnly ? [...allowOnly, ...allowPrivate] : "public"
    : hosts.flatMap((host) => !allowOnly || isPrivate(host) ? [host] : overlap(host, [...allowOnly, ...allowPrivate]));
  if (allow.length === 0) return undefined;

  const holes: Range[] = [];
  const open = new Map<string, number[] | "all">();
  for (const entry of [...allowPrivate, ...named]) {
    const { host, port } = splitHost(entry);
    for (const address of /(^|\.)localhost$/.test(host) ? ["127.0.0.1", "[::1]"] : [host]) {
      const range = rangeOf(address);
      if (range) holes.push(range);
      else if (!address.startsWith("[")) continue;
      const before = open.get(address) ?? [];
      open.set(address, port === undefined || before === "all" ? "all" : [...before, port]);
    }
  }
  const deny = [...without(PRIVATE_V4, holes).flatMap(blocksOf), ...LOCAL_V6.filter((address) => !open.has(address))];
  // A list of hosts that all give their port already keeps to those ports.
  const needsPorts = allow === "public" || allow.some((entry) => !isPrivate(entry));
  const ports = [...open].filter(([, open]) => needsPorts && open !== "all");
  return {
    allow,
    deny,
    ports: Object.fromEntries(ports) as NetworkGrant["ports"],
    opened: anyHost ? allowPrivate : [],
  };
}

/** Whether a URL names a private or IPv4-mapped IPv6 address that is not opened. No flag can deny those ranges. */
export function isClosedV6(url: URL, grant: NetworkGrant | undefined): boolean {
  if (!isNonPublicV6(url.hostname)) return false;
  const wanted = portOf(url);
  const entries = !grant ? [] : grant.allow === "public" ? grant.opened : grant.allow;
  return !entries.map(splitHost).some(({ host, port = wanted }) => {
    const address = /(^|\.)localhost$/.test(host) ? "[::1]" : URL.parse(`http://${host}`)?.hostname;
    return address === url.hostname && port === wanted;
  });
}

/** What `entry` and a list of hosts both cover. */
function overlap(entry: string, list: string[]): string[] {
  const covers = (wide: string, narrow: string) =>
    wide === narrow || (wide.startsWith("*.") && narrow.endsWith(wide.slice(1)));
  const a = splitHost(entry);
  return list.map(splitHost).flatMap((b) => {
    const host = covers(a.host, b.host) ? b.host : covers(b.host, a.host) ? a.host : undefined;
    const port = a.port ?? b.port;
    return host === undefined || (b.port ?? port) !== port ? [] : [port === undefined ? host : `${host}:${port}`];
  });
}
