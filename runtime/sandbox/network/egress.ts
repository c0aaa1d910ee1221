// What the proxy is told about one process. It decides nothing itself, apart from judging addresses by a grant.
import type { NetworkGrant } from "../network_grant.ts";

/** `host` is as a URL gives it: lower case, punycode, and IPv6 in brackets. */
export interface Target {
  host: string;
  port: number;
}

export interface Egress {
  /**
   * Called before a name is resolved, since a lookup can carry data out. Gives the grant that the host's addresses must
   * pass too. It may wait for a person, and throws a `ToolError` to refuse.
   */
  authorize(target: Target): Promise<NetworkGrant>;
  /** Hears of each connection that has been judged. `refusal` is a sentence. */
  report(target: Target, refusal?: string): void;
  /** The process is likely to fetch packages, and so needs caches that it can write to. */
  mayFetch?: boolean;
  /** Loopback ports that a job may serve, to the user and to the other commands of the same `owner`. */
  ports?: { listed: number[]; owner: string };
}
