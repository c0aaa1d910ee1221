import { hasGlobSyntax, pathGlob, textGlob } from "../core/glob.ts";
import { isWeb, percentDecoded, portOf } from "../core/url.ts";

const PATTERN = /^(?:(https?|\*):\/\/)?(\[[\da-f:.]+\]|[^\s/:?#@\\]+)(?::(\d+|\*))?(\/[^?#]*)?(?:\?([^#]*))?$/i;

/** The host of an http(s) URL in its normal form, with the port unless that is the scheme's own. */
export function hostOfUrl(value: unknown): string | undefined {
  const url = typeof value === "string" ? URL.parse(value) : null;
  if (!url || !isWeb(url)) return undefined;
  return url.port ? `${hostnameOf(url)}:${url.port}` : hostnameOf(url);
}

/** `text` as a URL, if it is one. "note: milk" parses as a URL, but does not count, as it has no host. */
export function asUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && (url.host !== "" || url.protocol === "file:") ? url : undefined;
}

/**
 * Matches http(s) URLs part by part; nothing if `pattern` is not `[scheme://]host[:port][/path][?query]`. `wide` is for
 * rules that restrict: it also matches other ports, subpaths, and spellings that a server may treat as the same.
 */
export function urlMatcher(pattern: string, wide: boolean): ((url: URL) => boolean) | undefined {
  const [, typedScheme = "*", typedHost, port, path, query] = PATTERN.exec(pattern) ?? [];
  const host = typedHost === undefined ? undefined : hostMatcher(typedHost, wide);
  if (!host) return undefined;
  const scheme = typedScheme.toLowerCase();
  const anyScheme = scheme === "*" || (wide && scheme === "https");
  const anyPort = port === "*" || (port === undefined && (wide || /^\*+$/.test(typedHost)));
  const pathMatches = path === undefined ? () => true : pathMatcher(percentDecoded(path), wide);
  const queryMatches = query === undefined ? () => true : textGlob(percentDecoded(query), { ignoreCase: wide });
  return (url) => {
    if (!isWeb(url) || !(anyScheme || url.protocol === `${scheme}:`)) return false;
    const actual = portOf(url);
    if (!anyPort && (port === undefined ? url.port !== "" : Number(port) !== actual)) return false;
    if (!wide && (url.username || url.password)) return false;
    return host(hostnameOf(url)) && pathMatches(percentDecoded(url.pathname)) &&
      queryMatches(percentDecoded(url.search.slice(1)));
  };
}

/** A URI of any scheme as a server may read it: with its escapes decoded, and then its `.` and `..` steps taken. */
export function plainUri(text: string): string {
  const [, root = "", path] = /^([^:/]*:(?:\/\/[^/]*)?)?(.*)$/s.exec(percentDecoded(URL.parse(text)?.href ?? text))!;
  return root + lexicalPath(path);
}

function hostMatcher(typed: string, wide: boolean): ((hostname: string) => boolean) | undefined {
  // Whoever writes `https://good.com*` means its pages, and not good.com.evil.com.
  const glob = wide ? typed : typed.replace(/(?<=[^.*])\*+$/, "");
  const [, wildcard = "", rest] = /^(\*\.)?(.*)$/s.exec(glob)!;
  let name = rest;
  if (!hasGlobSyntax(rest) || /^\[.*:/.test(rest)) {
    const url = URL.parse(`http://${rest}`);
    if (!url) return undefined;
    name = hostnameOf(url);
    if (!wildcard) return (hostname) => hostname === name;
  }
  const [below, itself] = [wildcard + name, name].map((text) => textGlob(text, { ignoreCase: true }));
  return (hostname) => below(hostname) || (wide && itself(hostname));
}

function pathMatcher(glob: string, wide: boolean): (path: string) => boolean {
  const matches = pathGlob(glob.endsWith("*") || (wide && glob !== "/") ? `${glob}/**` : glob, { ignoreCase: wide });
  // Servers differ on whether an escaped slash separates, and on what follows a semicolon.
  if (!wide) return (path) => !/(^|[/\\])\.\.($|[/\\;])/.test(path) && matches(path);
  return (path) => matches(path) || matches(lexicalPath(path.replace(/;[^/]*/g, "")));
}

function hostnameOf({ hostname }: URL): string {
  const [, high, low] = /^\[::ffff:([\da-f]{1,4}):([\da-f]{1,4})\]$/.exec(hostname) ?? [];
  if (high) return [high, low].map((hex) => parseInt(hex, 16)).flatMap((n) => [n >> 8, n & 255]).join(".");
  let end = hostname.length;
  while (end > 1 && hostname[end - 1] === ".") end--;
  return hostname.slice(0, end);
}

/**
 * `text` as a path with no `.`, empty or inner `..` steps, with either kind of slash. It takes linear time, which
 * `node:path` does not on a long run of `../`.
 */
export function lexicalPath(text: string): string {
  const names: string[] = [];
  for (const name of text.split(/[/\\]/)) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return /^[/\\]/.test(text) ? `/${names.filter((name) => name !== "..").join("/")}` : names.join("/");
}
