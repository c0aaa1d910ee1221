import { type Manifest, reliesOnWall } from "../../core/manifest.ts";
import { PLATFORM } from "../../core/platform.ts";
import { messageOf } from "../../core/result.ts";
import { type Subject, unenforcedInWords } from "../../policy/policy.ts";
import { spellingGaps } from "../../sandbox/folding_disk.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Remedy } from "../../sandbox/walls/enable_bubblewrap.ts";
import type { Wall, WallName } from "../../sandbox/walls/wall.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Store } from "../../state/store.ts";
import { unseenNotice } from "../../workspace/protected_paths.ts";
import type { WorkspaceRegistry } from "../../workspace/registry.ts";
import { isAccessible } from "../../workspace/workspace.ts";

/** The state of a host, as `doctor` shows it. */
export interface Health {
  wall: WallName;
  passedOver: string[];
  gaps: readonly string[];
  /** On Linux without bubblewrap: how to get it, and what is weaker until then. */
  bubblewrap?: { remedies: Remedy[]; weaker: string[] };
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
  /** Absent if the policy names no store. `fault` says why it cannot be used, and `unchecked` why nothing was tried. */
  store?: { url?: string; fault?: string; unchecked?: string };
}

const NO_PROXY = "It cannot hold a command to the policy's hosts and ports, so you are asked for the whole network.";

const NO_OVERLAY = "No command is tried on an overlay first, so more of them ask, and undo leaves out ignored files.";
const UNDER_LANDLOCK = [
  "A command that you approve can read protected files, such as .env.",
  "A command has the whole network or none, and cannot be held to the policy's hosts.",
  "A mounted server can be confined only if it does not write the workspace and has no list of hosts.",
];
const WITH_FLAGS_ALONE = ["A command that you approve can do all that you can.", "No mounted server can be confined."];

async function adviceOnBubblewrap({ passedOver, isKernel }: Wall): Promise<Health["bubblewrap"]> {
  if (PLATFORM !== "linux" || passedOver.length === 0) return undefined;
  const { remediesFor, thisMachine } = await import("../../sandbox/walls/enable_bubblewrap.ts");
  const weaker = [...isKernel ? UNDER_LANDLOCK : WITH_FLAGS_ALONE, NO_OVERLAY];
  return { remedies: remediesFor(thisMachine()), weaker };
}

export async function healthOf(
  sandbox: Sandbox,
  workspaces: WorkspaceRegistry,
  tools: { manifest: Manifest; subject: Subject }[],
  home: HomeFolders,
  store: Store,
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
    bubblewrap: await adviceOnBubblewrap(wall),
    fault,
    workspaces: reports,
    tools: tools.length,
    judged: tools.filter(({ manifest }) => reliesOnWall(manifest)).map(({ manifest, subject }) =>
      unenforcedInWords(subject) ?? `${subject.name} counts as ${manifest.classification}, which the wall enforces`
    ),
    state: home.state,
    ...workspaces.entries[0].policy.known.store && { store: await healthOfStore(store) },
  };
}

async function healthOfStore(store: Store): Promise<Health["store"]> {
  if (!store.isShared) return { unchecked: `its policy's folder is not trusted. Run "toolcrib trust" there` };
  return { url: store.label, fault: await store.check().then(() => undefined, messageOf) };
}
