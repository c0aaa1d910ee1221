// As much of HTTP/1.1 as a forward proxy needs. Bodies pass untouched, which Node's parser does not allow, and which is
// what makes a download as quick as a direct one. Text has one character for each byte.
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import { portOf } from "../../core/url.ts";
import type { Target } from "./egress.ts";
import type { Peer } from "./peer.ts";

export type Header = [name: string, value: string];

export interface Head {
  line: string;
  headers: Header[];
}

export interface ProxyRequest {
  method: string;
  target: Target;
  /** The host, and the port unless it is 80. */
  authority: string;
  /** With the query. Empty for CONNECT. */
  path: string;
  version: string;
  headers: Header[];
  body: number | "chunked";
}

const TOKEN = "[!#$%&'*+.^_`|~\\w-]+";
const REQUEST_LINE = new RegExp(`^(${TOKEN}) ([!-~\\x80-\\xff]+) (HTTP/1\\.[01])$`);
const HEADER = new RegExp(`^(${TOKEN}):([\\t -~\\x80-\\xff]*)$`);
const AUTHORITY = /^([\w.-]{1,254}|\[[\da-f:.]+\])(:\d*)?$/i;
const CHUNK_SIZE = /^([\da-f]{1,12})[ \t]*(;[^\r\n]*)?\r\n$/i;
/** Headers about one connection. The length of the body is not among them, since the body is passed on as it is. */
const HOP_HEADERS = /^(connection|keep-alive|upgrade|http2-settings|proxy-(connection|authorization|authenticate))$/i;

/** `undefined` if the stream ends before the head begins. */
export async function readHead(peer: Peer): Promise<Head | undefined> {
  const lines: string[] = [];
  for (let room = LIMITS.proxyHeadBytes;;) {
    const line = await peer.readLine(room);
    if (line === "" && lines.length === 0) return undefined;
    if (!line.endsWith("\n")) throw malformed("it ends within its headers");
    room -= line.length;
    const text = line.slice(0, line.endsWith("\r\n") ? -2 : -1);
    if (text !== "") lines.push(text);
    else if (lines.length > 0) return { line: lines[0], headers: lines.slice(1).map(headerIn) };
  }
}

function headerIn(line: string): Header {
  const [, name, value] = HEADER.exec(line) ?? [];
  if (name === undefined) throw malformed("one of its lines is not a header");
  // `trim` would take the byte A0 for a space.
  return [name, /[^ \t](.*[^ \t])?/.exec(value)?.[0] ?? ""];
}

export function textOf({ line, headers }: Head): string {
  return [line, ...headers.map((header) => header.join(": ")), "", ""].join("\r\n");
}

export function valuesOf(headers: Header[], name: string): string[] {
  return headers.filter(([other]) => other.toLowerCase() === name).map(([, value]) => value);
}

export function parseRequest({ line, headers }: Head): ProxyRequest {
  const [, method, address, version] = REQUEST_LINE.exec(line) ?? [];
  if (method === undefined) throw malformed("its first line is not that of HTTP/1.1");
  const isTunnel = method === "CONNECT";
  const [, authority = "", path = ""] = (isTunnel ? /^(.*:\d+)$/ : /^http:\/\/(?:[^/?#]*@)?([^/?#]*)([^#]*)/i)
    .exec(address) ?? [];
  const url = AUTHORITY.test(authority) ? URL.parse(`http://${authority}`) : null;
  const host = url?.hostname.replace(/\.$/, "");
  if (!url || !host || url.port === "0") throw malformed("a proxy takes CONNECT HOST:PORT, or a whole http:// URL");
  return {
    method,
    target: { host, port: portOf(url) },
    authority: url.host,
    path: isTunnel || path.startsWith("/") ? path : `/${path}`,
    version,
    headers,
    body: bodyOf(headers),
  };
}

/** A request that two readers could end at different places is refused, since its rest would be a request unjudged. */
function bodyOf(headers: Header[]): ProxyRequest["body"] {
  const lengths = valuesOf(headers, "content-length");
  const codings = valuesOf(headers, "transfer-encoding");
  if (lengths.length + codings.length === 0) return 0;
  if (codings.length === 0 && /^\d{1,15}$/.test(lengths.join())) return Number(lengths[0]);
  if (lengths.length === 0 && /^chunked$/i.test(codings.join())) return "chunked";
  throw malformed("the length of its body is unclear");
}

/** The protocol to which a request asks to switch. */
export function upgradeOf({ headers }: ProxyRequest): string | undefined {
  // After a switch to HTTP/2, requests could name any host.
  return valuesOf(headers, "upgrade").find((protocol) => !/h2c/i.test(protocol));
}

/** The head to send on. It is the only request of its connection, so that each is judged for itself. */
export function forwardedHead(request: ProxyRequest, prefix = "", more: Header[] = []): string {
  const { method, authority, path, version, headers } = request;
  const upgrade = upgradeOf(request);
  const kept = headers.filter(([name]) => !HOP_HEADERS.test(name) && name.toLowerCase() !== "host");
  const own: Header[] = upgrade ? [["Connection", "Upgrade"], ["Upgrade", upgrade]] : [["Connection", "close"]];
  return textOf({
    line: `${method} ${prefix}${path} ${version}`,
    headers: [["Host", authority], ...kept, ...own, ...more],
  });
}

/** A final reply's head, which tells the client to use the connection no further. */
export function closingHead({ line, headers }: Head): string {
  return textOf({ line, headers: [...headers.filter(([name]) => !HOP_HEADERS.test(name)), ["Connection", "close"]] });
}

export function statusOf(head: Head | undefined): number {
  const [, status] = /^HTTP\/1\.[01] (\d{3})( |$)/.exec(head?.line ?? "") ?? [];
  if (status === undefined) throw new Error(head ? "its reply is not HTTP" : "it closed the connection");
  return Number(status);
}

/** Copies a request's body, and not a byte more. */
export async function copyBody({ body }: ProxyRequest, from: Peer, to: Peer): Promise<void> {
  if (body !== "chunked") return void await from.copyTo(to, body);
  for (;;) {
    const [, size] = CHUNK_SIZE.exec(await from.readLine(LIMITS.proxyHeadBytes)) ?? [];
    if (size === undefined) throw malformed("a chunk of its body has no size");
    await to.write(`${size}\r\n`);
    if (parseInt(size, 16) === 0) break;
    await from.copyTo(to, parseInt(size, 16));
    if (await from.readLine(2) !== "\r\n") throw malformed("a chunk of its body is not of its size");
    await to.write("\r\n");
  }
  for (let line; (line = await from.readLine(LIMITS.proxyHeadBytes)) !== "\r\n";) {
    await to.write(`${headerIn(line.replace(/\r\n$/, "")).join(": ")}\r\n`);
  }
  await to.write("\r\n");
}

/** The proxy's own reply. Many clients show only the reason phrase, so the sentence is there too. */
export function errorReply(status: number, sentence: string, more: Header[] = []): string {
  const body = Array.from(new TextEncoder().encode(`toolcrib: ${sentence}\n`), (byte) => String.fromCharCode(byte));
  const headers: Header[] = [["Content-Type", "text/plain; charset=utf-8"], ["Content-Length", `${body.length}`]];
  const reason = sentence.replace(/[^ -~]/g, "?").slice(0, 500);
  const line = `HTTP/1.1 ${status} toolcrib: ${reason}`;
  return textOf({ line, headers: [...headers, ...more, ["Connection", "close"]] }) + body.join("");
}

function malformed(why: string): ToolError {
  return new ToolError(`The message is not valid: ${why}.`, "INVALID_INPUT");
}
