import { isLocalhost, portOf } from "../core/url.ts";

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

/** A range of IPv4 addresses, as numbers. */
type Range = [first: number, last: number];

/** Loopback, private, shared, link-local, reserved and multicast addresses. */
const PRIVATE_V4: Range[] = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "224.0.0.0/3",
].map((cidr) => rangeOf(cidr)!);

const LOCAL_V6 = ["[::1]", "[::]"];

interface NetworkPolicy {
  allowPrivate: string[];
  allowOnly?: string[];
}

/** What a tool's `permissions.net` comes to under the policy's `network`. `undefined` if that leaves no host. */
export function networkGrant(declared: readonly string[], policy: NetworkPolicy): NetworkGrant | undefined {
  const hosts = declared.map((entry) => entry.toLowerCase());
  const allow = allowedHosts(hosts, policy);
  if (allow.length === 0) return undefined;

  const anyHost = hosts.includes("*");
  // A private address that a tool names is plain to see in its prompt. Beside "*" it would be easy to miss.
  const named = anyHost ? [] : hosts.filter(isPrivate);
  const open = openAddresses([...policy.allowPrivate, ...named]);
  const openRanges = [...open.keys()].map(rangeOf).filter((range) => range !== undefined);
  const deniedV4 = subtract(PRIVATE_V4, openRanges).flatMap(blocksOf);
  const deniedV6 = LOCAL_V6.filter((address) => !open.has(address));
  // If every allowed host is private, the allow list itself keeps the tool to the ports that it names.
  const needsPorts = allow === "public" || allow.some((entry) => !isPrivate(entry));
  const ports = [...open].filter(([, ports]) => needsPorts && ports !== "all");
  return {
    allow,
    deny: [...deniedV4, ...deniedV6],
    ports: Object.fromEntries(ports) as NetworkGrant["ports"],
    opened: anyHost ? policy.allowPrivate : [],
  };
}

function allowedHosts(hosts: string[], { allowPrivate, allowOnly }: NetworkPolicy): NetworkGrant["allow"] {
  if (!allowOnly) return hosts.includes("*") ? "public" : hosts;
  const listed = [...allowOnly, ...allowPrivate];
  if (hosts.includes("*")) return listed;
  return hosts.flatMap((host) => isPrivate(host) ? [host] : overlap(host, listed));
}

/** The IP addresses and blocks among `entries`, each with its open ports. */
function openAddresses(entries: string[]): Map<string, number[] | "all"> {
  const open = new Map<string, number[] | "all">();
  for (const { host, port } of entries.map(splitHost)) {
    for (const address of isLocalhost(host) ? ["127.0.0.1", "[::1]"] : [host]) {
      const isName = !rangeOf(address) && !address.startsWith("[");
      if (isName) continue;
      const before = open.get(address) ?? [];
      open.set(address, port === undefined || before === "all" ? "all" : [...before, port]);
    }
  }
  return open;
}

/** Whether one of `entries`, such as `*.example.com` or `example.com:443`, covers a host and port. */
export function isListed(entries: readonly string[], host: string, port: number): boolean {
  return entries.map(splitHost).some((entry) =>
    narrowerHost(entry.host, host) === host && (entry.port ?? port) === port
  );
}

/** The ports of a host that `entries` cover, among the web's two and those that they name. */
export function portsFor(host: string, entries: readonly string[], isAnyHost: boolean): number[] {
  const ports = new Set([80, 443, ...entries.flatMap((entry) => splitHost(entry).port ?? [])]);
  return [...ports].filter((port) => isListed(entries, host, port) || (isAnyHost && (port === 80 || port === 443)));
}

/** Whether a grant covers a host by its name. Its addresses must pass too. */
export function allowsName({ allow }: NetworkGrant, { host, port }: { host: string; port: number }): boolean {
  return allow === "public" || isListed(allow, host, port) ||
    (isPrivate(host) && allow.some((one) => one.includes("/")));
}

/** The grant with a proxy's port of 127.0.0.1 open too. In a sandbox's own network, no part of loopback is closed. */
export function withProxyPort(grant: NetworkGrant, port: number, isOwnNetwork: boolean): NetworkGrant {
  const address = "127.0.0.1";
  const { [address]: limited, ...ports } = grant.ports;
  const isDenied = grant.deny.some((block) => isInBlock(address, block));
  if (!isOwnNetwork && (isDenied || limited)) ports[address] = [...limited ?? [], port];
  const opened = [rangeOf(isOwnNetwork ? "127.0.0.0/8" : address)!];
  const deny = grant.deny.flatMap((block) =>
    block.startsWith("127.") ? subtract([rangeOf(block)!], opened).flatMap(blocksOf) : block
  );
  const allow = grant.allow === "public" ? grant.allow : [...grant.allow, `${address}:${port}`];
  return { ...grant, allow, deny, ports };
}

/** Whether a grant lets a connection go to an IP address, which is written as a URL writes it. */
export function isOpenAddress(grant: NetworkGrant, address: string, port: number): boolean {
  if (grant.ports[address]?.includes(port) === false) return false;
  if (address.startsWith("[")) {
    return !grant.deny.includes(address) && !isClosedV6(new URL(`http://${address}:${port}`), grant);
  }
  return rangeOf(address) !== undefined && !grant.deny.some((block) => isInBlock(address, block));
}

/** Whether `host` is an IPv4 address within `block`, such as `10.0.0.0/8`. */
export function isInBlock(host: string, block: string): boolean {
  const [address, range] = [rangeOf(host), rangeOf(block)];
  return address !== undefined && range !== undefined && address[0] >= range[0] && address[0] <= range[1];
}

/** Whether a URL names a private or IPv4-mapped IPv6 address that is not opened. No flag can deny those ranges. */
export function isClosedV6(url: URL, grant: NetworkGrant | undefined): boolean {
  if (!isNonPublicV6(url.hostname)) return false;
  if (!grant) return true;
  const wanted = portOf(url);
  const entries = grant.allow === "public" ? grant.opened : grant.allow;
  return !entries.map(splitHost).some(({ host, port = wanted }) => {
    const address = isLocalhost(host) ? "[::1]" : URL.parse(`http://${host}`)?.hostname;
    return address === url.hostname && port === wanted;
  });
}

/** The hosts and ports that both `entry` and `list` cover. */
function overlap(entry: string, list: string[]): string[] {
  const wanted = splitHost(entry);
  return list.map(splitHost).flatMap((listed) => {
    const host = narrowerHost(wanted.host, listed.host);
    const port = wanted.port ?? listed.port;
    const portsDiffer = listed.port !== undefined && listed.port !== port;
    if (host === undefined || portsDiffer) return [];
    return [port === undefined ? host : `${host}:${port}`];
  });
}

/** `undefined` if neither covers the other. */
function narrowerHost(a: string, b: string): string | undefined {
  const covers = (wide: string, narrow: string) =>
    wide === narrow || (wide.startsWith("*.") && narrow.endsWith(wide.slice(1)));
  if (covers(a, b)) return b;
  return covers(b, a) ? a : undefined;
}

/** Splits `host`, `host:port` or `[v6]:port`. */
export function splitHost(entry: string): { host: string; port?: number } {
  const [, host, port] = /^(.*?)(?::(\d+))?$/s.exec(entry.toLowerCase())!;
  return { host, port: port === undefined ? undefined : Number(port) };
}

/** The addresses of `a.b.c.d` or `a.b.c.d/n`; `undefined` for anything else. */
function rangeOf(text: string): Range | undefined {
  const [, address, bits = "32"] = /^(\d+\.\d+\.\d+\.\d+)(?:\/(\d+))?$/.exec(text) ?? [];
  if (address === undefined) return undefined;
  const size = 2 ** (32 - Number(bits));
  const value = address.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0);
  const first = Math.floor(value / size) * size;
  return [first, first + size - 1];
}

export function isPrivate(entry: string): boolean {
  const { host } = splitHost(entry);
  const range = rangeOf(host);
  if (range) return PRIVATE_V4.some(([first, last]) => range[0] >= first && range[0] <= last);
  return /^((.*\.)?localhost|\[(::|f[cdf][0-9a-f]{2}:|fe[89ab][0-9a-f]:).*)$/.test(host);
}

/** For a host as `URL` writes it. Public IPv6 is 2000::/3, less 6to4 and Teredo, which wrap any IPv4 address. */
function isNonPublicV6(hostname: string): boolean {
  return hostname.startsWith("[") && (!/^\[[23][0-9a-f]{3}:/.test(hostname) || /^\[(2002:|2001:0?:)/.test(hostname));
}

function subtract(ranges: Range[], holes: Range[]): Range[] {
  for (const [from, to] of holes) {
    const pieces = ranges.flatMap(([first, last]): Range[] => {
      const below: Range = [first, Math.min(last, from - 1)];
      const above: Range = [Math.max(first, to + 1), last];
      return [below, above];
    });
    ranges = pieces.filter(([first, last]) => first <= last);
  }
  return ranges;
}

/** The fewest CIDR blocks that cover a range exactly. */
function blocksOf([first, last]: Range): string[] {
  if (first > last) return [];
  const fits = (size: number) => first % size === 0 && first + size - 1 <= last;
  let bits = 32;
  while (bits > 0 && fits(2 ** (33 - bits))) bits--;
  const address = [24, 16, 8, 0].map((shift) => (first >>> shift) & 255).join(".");
  return [`${address}/${bits}`, ...blocksOf([first + 2 ** (32 - bits), last])];
}

/** Reads `sandbox.shell.network`: the hosts that it lists, and whether it asks about others. `true` gives neither. */
export function shellHosts(network: boolean | "ask" | string[] = false): { listed: string[]; asks: boolean } {
  const entries = typeof network === "boolean" ? [] : [network].flat();
  return { listed: entries.filter((entry) => entry !== "ask"), asks: entries.includes("ask") };
}
