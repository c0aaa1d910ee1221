import type { ServerSandbox } from "../../core/manifest.ts";
import type { Wall } from "../../sandbox/walls/wall.ts";

const UNCONFINE = "remove its sandbox to run it unconfined";

/** Why `wall` cannot hold a server to these grants, whatever the files are. `undefined` if it can. */
export function whyUnenforceable({ workspace, net }: ServerSandbox, wall: Wall): string | undefined {
  if (!wall.isKernel) {
    const why = wall.passedOver.join("; ") || "TOOLCRIB_WALL is flags";
    return `There is no kernel wall here to confine it (${why}). You can ${UNCONFINE}.`;
  }
  if (workspace === "write" && !wall.masksPaths) {
    return needsBubblewrap("keep a server that writes the workspace from its protected files", "set workspace: read");
  }
  if (net !== true && net.length > 0 && !wall.forcesProxy) {
    return needsBubblewrap("hold a server to a list of hosts", "set net: true for the whole network");
  }
}

export function needsBubblewrap(purpose: string, otherwise: string): string {
  return `Only bubblewrap can ${purpose}. Install it, ${otherwise}, or ${UNCONFINE}.`;
}
