import { portOf } from "../core/url.ts";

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

/** A run of IPv4 addresses, as numbers. */
export type Range = [first: number, last: number];

/** Loopback, private, shared, link-local, reserved and multicast addresses. */
export const PRIVATE_V4: Range[] = [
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

/** `host`, `host:port` or `[v6]:port`, split. */
export function splitHost(entry: string): { host: string; port?: number } {
  const [, host, port] = /^(.*?)(?::(\d+))?$/s.exec(entry.toLowerCase())!;
  return { host, port: port === undefined ? undefined : Number(port) };
}

/** The addresses of `a.b.c.d` or `a.b.c.d/n`; `undefined` for anything else. */
export function rangeOf(text: string): Range | undefined {
  const [, address, bits = "32"] = /^(\d+\.\d+\.\d+\.\d+)(?:\/(\d+))?$/.exec(text) ?? [];
  if (address === undefined) return undefined;
  const size = 2 ** (32 - Number(bits));
  const first = Math.floor(address.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0) / size) * size;
  return [first, first + size - 1];
}

export function isPrivateHost(host: string): boolean {
  const range = rangeOf(host);
  if (range) return PRIVATE_V4.some(([first, last]) => range[0] >= first && range[0] <= last);
  return /^((.*\.)?localhost|\[(::|f[cdf][0-9a-f]{2}:|fe[89ab][0-9a-f]:).*)$/.test(host);
}

/** For a host as `URL` writes it. Public IPv6 is 2000::/3, less 6to4 and Teredo, which wrap any IPv4 address. */
export function isNonPublicV6(hostname: string): boolean {
  return hostname.startsWith("[") && (!/^\[[23][0-9a-f]{3}:/.test(hostname) || /^\[(2002:|2001:0?:)/.test(hostname));
}

export function without(ranges: Range[], holes: Range[]): Range[] {
  return holes.reduce(
    (left, [from, to]) =>
      left.flatMap(([first, last]): Range[] => [[first, Math.min(last, from - 1)], [Math.max(first, to + 1), last]])
        .filter(([first, last]) => first <= last),
    ranges,
  );
}

/** The fewest CIDR blocks that cover a range exactly. */
export function blocksOf([first, last]: Range): string[] {
  if (first > last) return [];
  let bits = 32;
  while (bits > 0 && first % 2 ** (33 - bits) === 0 && first + 2 ** (33 - bits) - 1 <= last) bits--;
  const address = [24, 16, 8, 0].map((shift) => (first >>> shift) & 255).join(".");
  return [`${address}/${bits}`, ...blocksOf([first + 2 ** (32 - bits), last])];
}
