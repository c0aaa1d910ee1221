// The proxy that the user's environment names, through which the host itself has to go.
import { ToolError } from "../../core/result.ts";
import { percentDecoded, portOf } from "../../core/url.ts";
import { isInBlock, splitHost } from "../network_grant.ts";
import { isLoopback, type Target } from "./egress.ts";

export interface CompanyProxy extends Target {
  isSecure: boolean;
  /** The value of `Proxy-Authorization`. */
  login?: string;
}

export type Lookup = (name: string) => string | undefined;

export function hasCompanyProxy(): boolean {
  return ["http_proxy", "https_proxy", "all_proxy"].flatMap(inBothCases).some((name) => Deno.env.get(name));
}

/** `scheme` is `https` for any tunnel. `undefined` if the connection goes straight to its target. */
export function companyProxyFor(
  target: Target,
  scheme: "http" | "https",
  lookup: Lookup,
): CompanyProxy | undefined {
  const name = [`${scheme}_proxy`, "all_proxy"].flatMap(inBothCases).find(lookup);
  const exceptions = inBothCases("no_proxy").map(lookup).find(Boolean)?.split(/[\s,]+/).filter(Boolean) ?? [];
  // To the company's proxy, loopback would be its own machine.
  if (!name || isLoopback(target.host) || exceptions.some((entry) => covers(entry, target))) return undefined;
  const value = lookup(name)!.trim();
  const url = URL.parse(value.includes("://") ? value : `http://${value}`);
  // The value is not quoted, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new ToolError(`${name} is not the URL of an http or https proxy, such as http://proxy.example.com:3128.`);
  }
  const login = new TextEncoder().encode(`${percentDecoded(url.username)}:${percentDecoded(url.password)}`);
  return {
    host: url.hostname,
    port: portOf(url),
    isSecure: url.protocol === "https:",
    ...(url.username || url.password) && { login: `Basic ${login.toBase64()}` },
  };
}

function inBothCases(name: string): string[] {
  return [name, name.toUpperCase()];
}

/** An entry of NO_PROXY is `*`, a domain with all beneath it, an address or a block, and may have a port. */
function covers(entry: string, target: Target): boolean {
  const isBareV6 = /^[\da-f]*:[\da-f]*:/i.test(entry);
  const { host, port = target.port } = splitHost(isBareV6 ? `[${entry}]` : entry);
  const domain = host.replace(/^\*?\.|\.$/g, "");
  const isCovered = host === "*" || `.${target.host}`.endsWith(`.${domain}`) || isInBlock(target.host, host);
  return isCovered && port === target.port;
}
