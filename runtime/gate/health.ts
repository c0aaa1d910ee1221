import { gapsOf, type WallName } from "../sandbox/walls/wall.ts";
import { messageOf } from "../shared/result.ts";
import type { GateParts } from "./gate.ts";
import { unseenNotice } from "./off_limits.ts";
import { isAccessible } from "./workspaces.ts";

/** How a host stands, for `doctor`. */
export interface Health {
  wall: WallName;
  passedOver: string[];
  gaps: string[];
  /** Why no call can run. */
  fault?: string;
  workspaces: {
    path: string;
    policy: string;
    trusted: boolean;
    scan: { entries: number; protected: number; links: number; complete: boolean; notice?: string };
  }[];
  tools: number;
  state: string;
}

export async function healthOf({ sandbox, sites, catalog, home }: GateParts): Promise<Health> {
  const { name, passedOver } = await sandbox.wall();
  const workspaces = await Promise.all(
    sites.entries.filter(({ workspace }) => isAccessible(workspace)).map(async ({ workspace, policy }) => {
      const site = await sites.current(workspace.name);
      const { entries, offLimits: { hidden, frozen, links }, unseen, complete } = await site.scan("whole").current();
      const counts = { entries, protected: hidden.length + frozen.length, links: links.hidden.length };
      const scan = { ...counts, complete, ...!complete && { notice: unseenNotice(unseen.paths) } };
      return { path: workspace.path, policy: policy.known.label, trusted: policy.trusted, scan };
    }),
  );
  const fault = await sandbox.sufficientWall().then(() => undefined, messageOf);
  return {
    wall: name,
    passedOver,
    gaps: gapsOf(name),
    fault,
    workspaces,
    tools: catalog.tools.length,
    state: home.state,
  };
}
