// The two kinds of pattern that a policy holds: globs over the workspace, and hosts.
import { pathGlob } from "../core/glob.ts";
import { messageOf } from "../core/result.ts";
import { defineShape, mismatch, type Shape, text } from "./shape.ts";

/** A glob over the workspace's paths. One that could never match is refused, since it would protect nothing. */
export const workspaceGlob: Shape<string> = text("a glob relative to the workspace", (glob) => {
  if (/^(\/|~(\/|$)|[a-z]:[\\/])/i.test(glob)) return `Start from the workspace, as in "private/**".`;
  // Before a bracket or a brace a backslash is an escape. Anywhere else it is far more likely a Windows separator.
  if (/\\(?![[\]{}])/.test(glob)) return `Separate folders with "/", on Windows too.`;
  if (glob.startsWith("!")) return `"!" does not negate here; exceptions go in unprotect.`;
  if (glob !== glob.trim()) return "Remove the spaces around it.";
  if (/^[“”„‘’].*[“”‘’]$/.test(glob)) return "Its quotes are curly, and would count as part of the name. Retype them.";
  if (glob.endsWith(",")) return "Remove the comma after it.";
  const names = glob.split("/");
  if (names.includes("..")) return `".." cannot be part of it.`;
  if (names.every((name) => name === "" || name === ".")) return `For the whole workspace, write "**".`;
  try {
    pathGlob(glob);
  } catch (error) {
    return error instanceof RangeError ? "It has too many alternatives; split it into several." : messageOf(error);
  }
});

const OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const RANGE = new RegExp(`^${OCTET}(\\.${OCTET}){3}/(3[0-2]|[12]?\\d)$`);
const HOST = /^(\*\.)?(\[[\da-f:.]+\]|[\p{L}\p{M}\p{N}_.-]+)(?::([1-9]\d*))?$/iu;
const NAME = /^[\w-]{1,63}(\.[\w-]{1,63})*$/;
const LAST_PORT = 65_535;

/** A host in the form that a URL gives it: lower case, punycode, IPv6 compressed. `ranges` admits IPv4 CIDR. */
export function hostPattern({ ranges }: { ranges: boolean }): Shape<string> {
  const wanted = `a host, host:port, [IPv6]:port${ranges ? ", *.domain or an IPv4 range" : " or *.domain"}`;
  const read = text(wanted);
  return defineShape(read.schema, (source) => {
    const typed = read(source);
    if (ranges && RANGE.test(typed)) return typed;
    return normalHost(typed) ?? mismatch(source, wanted, advice(typed, ranges));
  });
}

function normalHost(typed: string): string | undefined {
  const [, wildcard = "", host, port] = HOST.exec(typed) ?? [];
  if (host === undefined || Number(port) > LAST_PORT) return undefined;
  const name = URL.parse(`http://${host}`)?.hostname.replace(/\.$/, "") ?? "";
  const isIpv4 = /^[\d.]+$/.test(name);
  const isAddress = isIpv4 || name.startsWith("[");
  // A URL reads `010.0.0.1` as 8.0.0.1 and `8080` as 0.0.31.144, which is not what anyone who types them means.
  if (isIpv4 && name !== host) return undefined;
  if (isAddress && wildcard) return undefined;
  if (!isAddress && !NAME.test(name)) return undefined;
  return `${wildcard}${name}${port ? `:${port}` : ""}`;
}

function advice(typed: string, ranges: boolean): string {
  if (/[,\s]/.test(typed)) return " Give each host as its own item, with no commas or spaces.";
  if (RANGE.test(typed)) return " Only network.allowPrivate takes a range.";
  if (/^[\d.]+\/\d+$/.test(typed)) return ranges ? ` A range looks like "192.168.0.0/16".` : "";
  if (normalHost(`[${typed}]`)) return ` Put an IPv6 address in brackets: "[${typed}]".`;
  const bare = normalHost(typed.replace(/^[a-z][a-z\d+.-]*:\/\//i, "").replace(/[/?#].*/, ""));
  if (bare) return ` Leave out the scheme and the path: "${bare}".`;
  if (typed.includes("*")) return ` "*" stands only before a domain, as in "*.example.com".`;
  if (/:\d*$/.test(typed)) return ` A port is a number from 1 to ${LAST_PORT}.`;
  return ` Write it like "example.com" or "127.0.0.1:8080".`;
}
