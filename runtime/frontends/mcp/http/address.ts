import { isIP } from "node:net";
import { ConfigError } from "../../../core/result.ts";
import { isLoopback, withoutBrackets } from "../../../core/url.ts";
import { Refusal } from "./refusal.ts";

export interface Address {
  /** As a URL spells it: in lower case, and an IPv6 address in brackets. */
  hostname: string;
  port: number;
}

export function parseAddress(written: string): Address {
  const [, host = "127.0.0.1", port] = /^(?:(.+):)?(\d{1,5})$/.exec(written) ?? [];
  const hostname = hostnameOf(host);
  if (hostname !== undefined && Number(port) <= 65535) return { hostname, port: Number(port) };
  throw new ConfigError(
    `--http takes [HOST:]PORT, such as 8080, 0.0.0.0:8080 or [::1]:8080, not ${JSON.stringify(written)}.`,
  );
}

export function parseHostAndPort(written: string): Partial<Address> {
  const [, host = "", port] = /^(.+?)(?::(\d{1,5}))?$/.exec(written) ?? [];
  // A URL would read a port alone as an address, and "every address" leads to no other machine.
  const hostname = /^(\d+|0\.0\.0\.0|\[::\])$/.test(host) ? undefined : hostnameOf(host);
  const isPort = port === undefined || (Number(port) > 0 && Number(port) <= 65535);
  if (hostname !== undefined && isPort) return { hostname, port: port === undefined ? undefined : Number(port) };
  throw new ConfigError(
    `--advertise takes HOST[:PORT], such as 10.0.0.5 or tools-1:8080, not ${JSON.stringify(written)}.`,
  );
}

export function parseHostName(written: string): string {
  const hostname = hostnameOf(written);
  if (hostname !== undefined) return hostname;
  throw new ConfigError(`--allow-host takes a name alone, such as tools.example.com, not ${JSON.stringify(written)}.`);
}

/**
 * Rejects requests from web pages. DNS rebinding shows in the Host header, and any other page in Origin. An IP address
 * cannot be rebound, so a server that is open to the network accepts any of those as Host.
 */
export function checkHostAndOrigin(headers: Headers, bound: Address, hostNames: string[]): void {
  const host = headers.get("host") ?? "";
  const name = hostnameOf(host.replace(/:\d+$/, "")) ?? "";
  const isOwnName = isLoopback(name) || name === bound.hostname || hostNames.includes(name);
  const isNetworkAddress = !isLoopback(bound.hostname) && isIP(withoutBrackets(name)) !== 0;
  if (!isOwnName && !isNetworkAddress) {
    throw new Refusal(
      403,
      `This server does not answer to the Host ${JSON.stringify(host)}. Start it with --allow-host to add a name.`,
    );
  }
  const origin = headers.get("origin");
  const ownOrigins = ["http", "https"].map((scheme) => `${scheme}://${host.toLowerCase()}`);
  if (origin === null || ownOrigins.includes(origin.toLowerCase())) return;
  throw new Refusal(
    403,
    `Requests from the Origin ${JSON.stringify(origin)} are not accepted. Connect from a program, not a web page.`,
  );
}

function hostnameOf(host: string): string | undefined {
  return /^([\w.-]+|\[[\da-f:.]+\])$/i.test(host) ? URL.parse(`http://${host}`)?.hostname : undefined;
}
