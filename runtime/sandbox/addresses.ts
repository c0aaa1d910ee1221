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
