// What the policy's `network` makes of a host that a command or a confined server connects to.
import { printableLine } from "../core/printable.ts";
import { ToolError } from "../core/result.ts";
import { isLocalhost } from "../core/url.ts";
import type { Policy } from "../policy/policy.ts";
import type { Target } from "../sandbox/network/egress.ts";
import { allowsName, isOpenAddress, isPrivate, type NetworkGrant, networkGrant } from "../sandbox/network_grant.ts";

/**
 * The grant that the host's addresses must pass. Throws an error that names each line of policy that it lacks.
 * `lineFor` is given if the program's own list lacks the host, and writes the line that would list an entry.
 */
export function hostGrant(
  target: Target,
  network: Policy["network"],
  lineFor?: (entry: string) => string,
): NetworkGrant {
  const { host, port } = target;
  const grant = networkGrant(["*"], network);
  const address = isLocalhost(host) ? "127.0.0.1" : host;
  const isClosed = isPrivate(host) && !(grant && isOpenAddress(grant, address, port));
  const entry = JSON.stringify(nameOf(target));
  const missing = [
    ...lineFor ? [lineFor(entry)] : [],
    ...isClosed ? [`network: { allowPrivate: [${JSON.stringify(`${host}:${port}`)}] }`] : [],
    ...!isClosed && !(grant && allowsName(grant, target)) ? [`network: { allowOnly: [${entry}] }`] : [],
  ];
  if (grant && missing.length === 0) return grant;
  const message = `${nameOf(target)} was refused. To allow it, the policy needs ${missing.join(" and ")}.`;
  throw new ToolError(message, "NOT_PERMITTED");
}

/** As the policy would list it. The web's two ports count as one, and are left out. */
export function nameOf({ host, port }: Target): string {
  return printableLine(port === 80 || port === 443 ? host : `${host}:${port}`);
}
