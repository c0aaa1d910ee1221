// Which addresses a login may use. They come from a server's metadata, so none is taken on trust.
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import type { FetchLike } from "@modelcontextprotocol/client";
import { LIMITS } from "../../../core/limits.ts";
import { messageOf, ToolError } from "../../../core/result.ts";
import { isLoopback, isWeb } from "../../../core/url.ts";
import { isOpenAddress, networkGrant } from "../../../sandbox/network_grant.ts";

const PUBLIC_ONLY = networkGrant(["*"], { allowPrivate: [] })!;

/** Gives a name's IP addresses. */
type Resolve = (hostname: string) => Promise<string[]>;

/**
 * Throws unless `url` is https or loopback, and has no private address beyond those of the `namedHosts`. A name could
 * resolve otherwise when it is used, but a private service then has no certificate for it, and gets no request.
 */
export async function checkEndpoint(url: URL, namedHosts: string[], resolve: Resolve = resolveName): Promise<void> {
  if (!isWeb(url)) throw new ToolError(`A login takes only web addresses, and the server named a ${url.protocol} one.`);
  if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw new ToolError(`A login needs https, or a loopback address, and ${url.origin} is neither.`);
  }
  if (namedHosts.includes(url.hostname)) return;
  const addresses = await addressesOf(url.hostname, resolve);
  const closed = addresses.filter((address) => !isOpenAddress(PUBLIC_ONLY, address, 443));
  if (closed.length === 0) return;
  const named = (await Promise.all(namedHosts.map((host) => addressesOf(host, resolve)))).flat();
  if (closed.every((address) => named.includes(address))) return;
  throw new ToolError(
    `The server sends its login to ${url.origin}, a private address that is not its own. ` +
      "If that is your authorization server, name it in the entry's oauth.issuer.",
  );
}

/** As a URL writes them, with the usual names of loopback as one address. */
async function addressesOf(hostname: string, resolve: Resolve): Promise<string[]> {
  if (/(^|\.)localhost\.?$/.test(hostname)) return ["127.0.0.1"];
  const isLiteral = hostname.startsWith("[") || isIP(hostname) !== 0;
  const found = isLiteral ? [hostname] : (await resolve(hostname)).map(asHostname);
  return found.map((address) => address === "[::1]" ? "127.0.0.1" : address);
}

function asHostname(address: string): string {
  return isIP(address) === 4 ? address : URL.parse(`http://[${address}]`)?.hostname ?? "[::]";
}

/** Behind a company's proxy, public names often resolve only there. Without a proxy, the request then fails by itself. */
async function resolveName(hostname: string): Promise<string[]> {
  const found = await lookup(hostname, { all: true }).catch(() => []);
  return found.map(({ address }) => address);
}

/** A `fetch` for the requests of a login. It follows no redirect, and bounds each reply in time and size. */
export function checkedFetch(namedHosts: string[]): FetchLike {
  return async (input, init) => {
    const url = new URL(input);
    await checkEndpoint(url, namedHosts);
    try {
      const signal = AbortSignal.timeout(LIMITS.loginRequestMs);
      const response = await fetch(url, { ...init, redirect: "manual", signal });
      const body = await boundedBody(response);
      return new Response(body.size > 0 ? body : null, response);
    } catch (error) {
      throw new ToolError(`The request to ${url.origin} failed: ${reasonOf(error)}.`);
    }
  };
}

async function boundedBody({ body }: Response): Promise<Blob> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > LIMITS.loginReplyBytes) throw new Error(`its reply is over ${LIMITS.loginReplyBytes} bytes`);
    chunks.push(chunk);
  }
  return new Blob(chunks);
}

/** Why a `fetch` failed, without the URL, in which a variable may have put a secret. */
export function reasonOf(error: unknown): string {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return messageOf(cause).replace(/^.*? for (url \()?https?:\/\/\S+( \(\S+\))?: /, "").replace(/\.$/, "");
}
