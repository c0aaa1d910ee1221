// A wall confines a tool's process, and all that it starts, beyond Deno's own permission checks. To add one, write its
// `probe` in a file of its own and give it an entry in `WALL_DEFINITIONS`.
import { PLATFORM, type Platform } from "../../core/platform.ts";
import { ConfigError } from "../../core/result.ts";
import type { Probed, TryOverlay, Wrap } from "./wall_spec.ts";

interface WallDefinition {
  /** The value of `TOOLCRIB_WALL` that picks it. */
  name: string;
  /** The only platform that has it. */
  platform?: Platform;
  /** The kernel holds a tool's programs to the tool's grants. `sandbox.requireKernelWall` asks for this. */
  isKernel: boolean;
  /** It enforces a spec's `hidden` and `readOnly` paths too. Behind other walls, snapshots and guards protect those. */
  masksPaths: boolean;
  /** It can give a process no network but the proxy. Behind other walls, a program has the whole network or none. */
  forcesProxy: boolean;
  /** A process has a loopback of its own, where it can serve, and where the proxy listens. */
  hasOwnNetwork: boolean;
  /** What it leaves open to a tool's programs. Approval prompts and `doctor` show these sentences. */
  gaps: readonly string[];
  /** Tries the wall, since one can be installed and still not work. It loads the wall's code, which is kept lazy. */
  probe(): Promise<Probed>;
}

/** Strongest first. The last one works everywhere. */
export const WALL_DEFINITIONS = [
  {
    name: "bubblewrap",
    platform: "linux",
    isKernel: true,
    masksPaths: true,
    forcesProxy: true,
    hasOwnNetwork: true,
    gaps: [],
    probe: async () => (await import("./bubblewrap.ts")).probe(),
  },
  {
    name: "landlock",
    platform: "linux",
    isKernel: true,
    masksPaths: false,
    forcesProxy: false,
    hasOwnNetwork: false,
    gaps: [
      "Under Landlock, its programs stay in the workspace, but can read protected files there. What they change in tools, the policy or git's hooks is taken back afterwards.",
    ],
    probe: async () => (await import("./landlock.ts")).probe(),
  },
  {
    name: "seatbelt",
    platform: "darwin",
    isKernel: true,
    masksPaths: true,
    forcesProxy: true,
    hasOwnNetwork: false,
    gaps: [
      "Under Seatbelt, its programs can learn that a file outside exists, and one that detaches itself outlives the call, still confined. This wall passed a trial on this machine, but has had no other test on a Mac.",
    ],
    probe: async () => (await import("./seatbelt.ts")).probe(),
  },
  {
    name: "flags",
    platform: undefined,
    isKernel: false,
    masksPaths: false,
    forcesProxy: false,
    hasOwnNetwork: false,
    gaps: [
      "With no kernel wall, its programs can do all that you can: read and change any file, tools and the policy included, and use the network.",
    ],
    probe: (): Promise<Probed> => Promise.resolve({ wrap: (command) => command }),
  },
] as const satisfies WallDefinition[];

export type WallName = typeof WALL_DEFINITIONS[number]["name"];

const OF_THIS_PLATFORM = WALL_DEFINITIONS.filter(({ platform = PLATFORM }) => platform === PLATFORM);
const PLATFORM_NAMES = { linux: "Linux", darwin: "macOS", windows: "Windows" };

/** The walls that this platform can have. */
export const WALLS: WallName[] = OF_THIS_PLATFORM.map(({ name }) => name);

/** The wall in use. */
export interface Wall extends Omit<WallDefinition, "probe"> {
  name: WallName;
  wrap: Wrap;
  /** There if the wall can mount an overlay at all. */
  tryOverlay?: TryOverlay;
  /** Why each stronger wall is not in use. */
  passedOver: string[];
}

/** The wall that is asked for, or else the strongest one that works here. */
export async function chooseWall(wanted: string | undefined): Promise<Wall> {
  // A platform with no kernel wall of its own is told why it has none of the others.
  const usual = OF_THIS_PLATFORM.some(({ isKernel }) => isKernel) ? OF_THIS_PLATFORM : WALL_DEFINITIONS;
  const candidates = wanted === undefined ? usual : WALL_DEFINITIONS.filter(({ name }) => name === wanted);
  const passedOver: string[] = [];
  for (const { probe, ...wall } of candidates) {
    const { platform = PLATFORM } = wall;
    const probed = platform === PLATFORM ? await probe() : { unavailable: `it needs ${PLATFORM_NAMES[platform]}` };
    if ("wrap" in probed) return { ...wall, ...probed, passedOver };
    if (wanted !== undefined) throw new ConfigError(`TOOLCRIB_WALL asks for ${wanted}, but ${probed.unavailable}.`);
    passedOver.push(`${wall.name}: ${probed.unavailable}`);
  }
  throw new ConfigError(`TOOLCRIB_WALL must be ${WALLS.join(", ")} or empty, not ${JSON.stringify(wanted)}.`);
}
