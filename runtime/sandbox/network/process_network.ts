// Gives a tool's process a proxy, if it needs one.
import { bypassesFlags } from "../../core/manifest.ts";
import { ToolError } from "../../core/result.ts";
import type { ProxyAccess } from "../confinement.ts";
import type { Grants } from "../grants.ts";
import { allowsName } from "../network_grant.ts";
import { hasCompanyProxy } from "./company_proxy.ts";
import type { Egress } from "./egress.ts";
import { listenOnLoopback, LOOPBACK_NAMES } from "./listeners.ts";
import { type Inside, NameServer, RESOLVER_VARIABLES } from "./name_server.ts";

export interface ProcessNetwork extends Disposable {
  access: ProxyAccess;
  /** Call it with the wall's process, and run nothing there until it resolves. It may give a sentence for the result. */
  attach?(pid: number): Promise<string | undefined>;
  /** A sentence on the latest connection that failed since this was last called. An `egress` keeps its own. */
  takeProblem(): string | undefined;
}

/**
 * With an `egress`, the wall leaves the process no network but the proxy. Any other process keeps the network that its
 * grants give it, and has a proxy only for the sake of a host-bound secret or the company's proxy. That way neither the
 * secret nor the company's login enters the sandbox. `cache` is toolcrib's cache folder.
 */
export async function networkFor(
  grants: Grants,
  cache: string,
  egress?: Egress,
  { hasOwnNetwork } = { hasOwnNetwork: true },
): Promise<ProcessNetwork | undefined> {
  const { boundSecrets } = grants;
  if (!egress && !boundSecrets && !hasCompanyProxy()) return undefined;
  let problem: string | undefined;
  using parts = new DisposableStack();
  const keeper = parts.use(
    boundSecrets && await (await import("./secret_keeper.ts")).SecretKeeper.open(boundSecrets, cache),
  );
  const proxy = parts.use(
    egress && hasOwnNetwork
      ? new (await import("./sandbox_network.ts")).SandboxNetwork(egress, keeper)
      : listenOnLoopback(
        egress ?? egressOf(grants, (sentence) => problem = sentence),
        keeper,
        egress || keeper?.coversLoopback ? [] : LOOPBACK_NAMES,
      ),
  );
  const portsOf = hasOwnNetwork ? egress?.portsOf?.bind(egress) : undefined;
  const serveNames = egress && portsOf && ((inside: Inside) => new NameServer(inside, egress, portsOf).start());
  const kept = parts.move();
  return {
    access: {
      isForced: egress !== undefined,
      port: proxy.port,
      env: { ...keeper?.env, ...proxy.env, ...serveNames && RESOLVER_VARIABLES },
      files: keeper ? [keeper.rootsFile] : [],
    },
    ..."attach" in proxy && { attach: (pid) => proxy.attach(pid, serveNames) },
    takeProblem() {
      const latest = problem;
      problem = undefined;
      return latest;
    },
    [Symbol.dispose]: () => kept.dispose(),
  };
}

/** What the process could reach without the proxy. Programs that are not forced through it have the whole network. */
function egressOf(grants: Grants, failed: (sentence: string) => void): Egress {
  const { net } = grants;
  return {
    authorize(target) {
      if (bypassesFlags(grants)) return Promise.resolve("any");
      if (net && allowsName(net, target)) return Promise.resolve(net);
      const refusal = `${target.host}:${target.port} was refused: it is not in the tool's permissions.net.`;
      return Promise.reject(new ToolError(refusal, "NOT_PERMITTED"));
    },
    report: (_target, refusal) => refusal && failed(refusal),
    failed,
  };
}
