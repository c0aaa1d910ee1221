// A wall confines a tool's process, and all that it starts, beyond Deno's own permission checks. To add one, write its
// `probe` in a file of its own and give it an entry in `WALL_DEFINITIONS`.
import { ConfigError } from "../../core/result.ts";
import type { Probed, TryOverlay, Wrap } from "./wall_spec.ts";

interface WallDefinition {
  /** The value of `TOOLCRIB_WALL` that picks it. */
  name: string;
  /** The kernel holds a tool's programs to the tool's grants. `sandbox.requireKernelWall` asks for this. */
  isKernel: boolean;
  /** It enforces a spec's `hidden` and `readOnly` paths too. Behind other walls, snapshots and guards protect those. */
  masksPaths: boolean;
  /** It can give a process no network but the proxy. Behind other walls, a program has the whole network or none. */
  forcesProxy: boolean;
  /** What it leaves open to a tool's programs. Approval prompts and `doctor` show these sentences. */
  gaps: readonly string[];
  /** Tries the wall, since one can be installed and still not work. It loads the wall's code, which is kept lazy. */
  probe(): Promise<Probed>;
}

/** Strongest first. The last one works everywhere. */
export const WALL_DEFINITIONS = [
  {
    name: "bubblewrap",
    isKernel: true,
    masksPaths: true,
    forcesProxy: true,
    gaps: [],
    probe: linuxOnly(() => import("./bubblewrap.ts")),
  },
  {
    name: "landlock",
    isKernel: true,
    masksPaths: false,
    forcesProxy: false,
    gaps: [
      "Under Landlock, its programs stay in the workspace, but can read protected files there. What they change in tools, the policy or git's hooks is taken back afterwards.",
    ],
    probe: linuxOnly(() => import("./landlock.ts")),
  },
  {
    name: "flags",
    isKernel: false,
    masksPaths: false,
    forcesProxy: false,
    gaps: [
      "With no kernel wall, its programs can do all that you can: read and change any file, tools and the policy included, and use the network.",
    ],
    probe: (): Promise<Probed> => Promise.resolve({ wrap: (command) => command }),
  },
] as const satisfies WallDefinition[];

export type WallName = typeof WALL_DEFINITIONS[number]["name"];

export const WALLS: WallName[] = WALL_DEFINITIONS.map(({ name }) => name);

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
  const candidates = WALL_DEFINITIONS.filter(({ name }) => wanted === undefined || name === wanted);
  const passedOver: string[] = [];
  for (const { probe, ...wall } of candidates) {
    const probed = await probe();
    if ("wrap" in probed) return { ...wall, ...probed, passedOver };
    if (wanted !== undefined) throw new ConfigError(`TOOLCRIB_WALL asks for ${wanted}, but ${probed.unavailable}.`);
    passedOver.push(`${wall.name}: ${probed.unavailable}`);
  }
  throw new ConfigError(`TOOLCRIB_WALL must be ${WALLS.join(", ")} or empty, not ${JSON.stringify(wanted)}.`);
}

function linuxOnly(load: () => Promise<{ probe(): Probed | Promise<Probed> }>): () => Promise<Probed> {
  return async () => {
    if (Deno.build.os !== "linux") return { unavailable: "it needs Linux" };
    const { probe } = await load();
    return await probe();
  };
}
