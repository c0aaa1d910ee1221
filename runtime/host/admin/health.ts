import { type Manifest, reliesOnWall } from "../../core/manifest.ts";
import { messageOf } from "../../core/result.ts";
import { type Subject, unenforcedInWords } from "../../policy/policy.ts";
import { spellingGaps } from "../../sandbox/folding_disk.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { WallName } from "../../sandbox/walls/wall.ts";
import type { HomeFolders } from "../../state/home.ts";
import { unseenNotice } from "../../workspace/protected_paths.ts";
import type { WorkspaceRegistry } from "../../workspace/registry.ts";
import { isAccessible } from "../../workspace/workspace.ts";

/** The state of a host, as `doctor` shows it. */
export interface Health {
  wall: WallName;
  passedOver: string[];
  gaps: readonly string[];
  /** Why no call can run. */
  fault?: string;
  workspaces: {
    path: string;
    policy: string;
    trusted: boolean;
    /** Why commands get a checkpoint here. Absent if they get an overlay. */
    noOverlay?: string;
    scan: { entries: number; protected: number; links: number; complete: boolean; notice?: string };
  }[];
  tools: number;
  /** For each READ or WRITE tool with programs or native code, a clause that says how it is judged. */
  judged: string[];
  state: string;
}

const NO_PROXY = "It cannot hold a command to the policy's hosts and ports, so you are asked for the whole network.";

export async function healthOf(
  sandbox: Sandbox,
  workspaces: WorkspaceRegistry,
  tools: { manifest: Manifest; subject: Subject }[],
  home: HomeFolders,
): Promise<Health> {
  const wall = await sandbox.wall();
  const { name, passedOver, forcesProxy } = wall;
  const wantsProxy = workspaces.entries.some(({ policy }) => {
    const { network, ports } = policy.known.sandbox.shell;
    return network !== true && (network !== false || ports.length > 0);
  });
  const { whyNoOverlay } = await import("../../calls/overlay_run.ts");
  const reports = await Promise.all(
    workspaces.entries.filter(({ workspace }) => isAccessible(workspace)).map(async ({ workspace, policy }) => {
      const context = await workspaces.current(workspace.name);
      const { entries, protectedPaths: { hidden, readOnly, links }, unseen, complete } = await context.scan("whole")
        .current();
      const counts = { entries, protected: hidden.length + readOnly.length, links: links.hidden.length };
      const scan = { ...counts, complete, ...!complete && { notice: unseenNotice(unseen.paths) } };
      const noOverlay = await whyNoOverlay(sandbox, home, workspace.path);
      return { path: workspace.path, policy: policy.known.label, trusted: policy.trusted, noOverlay, scan };
    }),
  );
  const gaps = [...wall.gaps, ...new Set(reports.flatMap(({ path }) => spellingGaps(wall, path)))];
  const fault = await sandbox.sufficientWall().then(() => undefined, messageOf);
  return {
    wall: name,
    passedOver,
    gaps: wantsProxy && !forcesProxy ? [...gaps, NO_PROXY] : gaps,
    fault,
    workspaces: reports,
    tools: tools.length,
    judged: tools.filter(({ manifest }) => reliesOnWall(manifest)).map(({ manifest, subject }) =>
      unenforcedInWords(subject) ?? `${subject.name} counts as ${manifest.classification}, which the wall enforces`
    ),
    state: home.state,
  };
}
