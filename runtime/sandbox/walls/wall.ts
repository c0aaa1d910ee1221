import { ConfigError } from "../../core/result.ts";
import type { WallSpec } from "./wall_spec.ts";

export const WALLS = ["bubblewrap", "landlock", "flags"] as const;

export type WallName = typeof WALLS[number];

/** A command line and its environment. */
export interface Start {
  command: string[];
  env: Record<string, string>;
}

/** What stands around a tool's process and all that it starts, beyond Deno's own checks. */
export interface Wall {
  name: WallName;
  /** Why the stronger walls are not in use. */
  passedOver: string[];
  around(start: Start, wallSpec: WallSpec): Start;
}

/** The strongest wall that works here, or the one that is asked for. Each is tried, since being installed is not enough. */
export async function chooseWall(wanted: string | undefined): Promise<Wall> {
  if (wanted !== undefined && !WALLS.includes(wanted as WallName)) {
    throw new ConfigError(`TOOLCRIB_WALL must be ${WALLS.join(", ")} or empty, not ${JSON.stringify(wanted)}.`);
  }
  const passedOver: string[] = [];
  for (const name of ["bubblewrap", "landlock"] as const) {
    if (wanted !== undefined && wanted !== name) continue;
    const found = Deno.build.os !== "linux"
      ? "it needs Linux"
      : name === "bubblewrap"
      ? await (await import("./bubblewrap.ts")).findBubblewrap()
      : (await import("./landlock.ts")).findLandlock();
    if (typeof found !== "string") return { name, passedOver, around: found };
    if (wanted === name) throw new ConfigError(`TOOLCRIB_WALL asks for ${name}, but ${found}.`);
    passedOver.push(`${name}: ${found}`);
  }
  return { name: "flags", passedOver, around: (start) => start };
}

/** What a wall leaves open to the programs that a tool starts, for the person who approves it. */
export function gapsOf(wall: WallName): string[] {
  if (wall === "bubblewrap") return [];
  return [
    wall === "landlock"
      ? "Under Landlock, its programs stay in the workspace, but can read protected files there and change .git. What they change in tools or the policy is set aside."
      : "With no kernel wall, its programs can do all that you can: read and change any file, tools and the policy included, and use the network.",
  ];
}
