// Decides which hosts a confined server, or the installer of its packages, may reach, and logs each.
import type { Attempt } from "../../audit/entry.ts";
import { LIMITS } from "../../core/limits.ts";
import { portOf } from "../../core/url.ts";
import { hostGrant, nameOf } from "../../gate/host_grant.ts";
import type { Policy } from "../../policy/policy.ts";
import { type Egress, type HostGrant, loopbackOf, type Target } from "../../sandbox/network/egress.ts";
import { isListed, isPrivate, networkGrant, portsFor } from "../../sandbox/network_grant.ts";

export interface HostRules {
  server: string;
  /** The entry's `sandbox.net`. */
  net: string[];
  network: Policy["network"];
  /**
   * Set for an installer, which may reach any public host. These are the URLs of the registries that the user has named,
   * which it may reach wherever they are.
   */
  registries?: string[];
}

type Log = (facts: Pick<Attempt, "args" | "decision" | "reason" | "outcome" | "error">) => void;

/** The connections of one process. */
export class ServerEgress implements Egress {
  readonly loopback: Egress["loopback"];
  readonly #registries: string[];
  /** Each host that has been logged, with its latest refusal. */
  readonly #hosts = new Map<string, { refusal?: string; time: number }>();

  constructor(private readonly rules: HostRules, private readonly log: Log) {
    const { net, network: { allowPrivate }, registries = [] } = rules;
    this.#registries = registries.flatMap((text) => URL.parse(text) ?? []).map((url) =>
      `${url.hostname}:${portOf(url)}`
    );
    this.loopback = loopbackOf([...net, ...net.includes("*") ? allowPrivate : [], ...this.#registries], allowPrivate);
  }

  authorize(target: Target): Promise<HostGrant> {
    return Promise.try(() => this.#grantFor(target));
  }

  report(target: Target, refusal?: string): void {
    const host = nameOf(target);
    const before = this.#hosts.get(host);
    // A server runs for days, so it has no limit on hosts. Past this many, a host is logged once more.
    if (!before && this.#hosts.size >= LIMITS.hostsPerCall) this.#hosts.clear();
    if (!before || refusal !== undefined) this.#hosts.set(host, { refusal, time: performance.now() });
    if (before && (refusal === undefined || refusal === before.refusal)) return;
    if (refusal !== undefined) {
      return this.log({ args: { host }, decision: "DENY", outcome: "NOT_PERMITTED", error: refusal });
    }
    const { server, registries } = this.rules;
    const reason = registries ? "its packages are being fetched" : `servers.${server}.sandbox.net covers it`;
    this.log({ args: { host }, decision: "APPROVE", reason, outcome: "success" });
  }

  portsOf(host: string): number[] {
    const { net, registries } = this.rules;
    return portsFor(host, [...net, ...this.#registries], net.includes("*") || registries !== undefined);
  }

  /** A sentence for each of the first few hosts that were refused since a time of `performance.now()`. */
  refusalsSince(since: number): string[] {
    const recent = [...this.#hosts.values()].filter(({ time }) => time >= since);
    return recent.flatMap(({ refusal }) => refusal ?? []).slice(0, LIMITS.reportedProblems);
  }

  #grantFor(target: Target): HostGrant {
    const { server, net, network, registries } = this.rules;
    const { host, port } = target;
    if (isListed(this.#registries, host, port)) {
      return { ...networkGrant([`${host}:${port}`], { allowPrivate: [] })!, deny: [] };
    }
    const isWanted = net.includes("*") || isListed(net, host, port);
    const isForInstaller = !isWanted && registries !== undefined && !isPrivate(host);
    const rules = isForInstaller ? { ...network, allowPrivate: [] } : network;
    const lineFor = (entry: string) => `servers: { ${server}: { sandbox: { net: [${entry}] } } }`;
    const addresses = hostGrant(target, rules, isWanted || isForInstaller ? undefined : lineFor);
    return { ...addresses, isNamed: isListed(net, host, port) };
  }
}
