import { resolve } from "node:path";
import type { JsonObject } from "../core/json.ts";
import { isPresetName } from "../policy/policy.ts";
import { installation } from "../sandbox/installation.ts";
import type { HomeFolders } from "../state/home.ts";
import { existingFolder, type WorkspaceOptions } from "../workspace/workspace.ts";

export interface HostOptions extends WorkspaceOptions {
  /** Folders of tools, beside the built-in ones, the user's own and a trusted workspace's. */
  tools?: string[];
  /** A preset's name, a file, or the policy itself. */
  policy?: string | JsonObject;
  /** The feature for calls that name none. */
  feature?: string;
  /** Skills that are active for every caller. */
  skills?: string[];
  /** The folder for configuration and state, in place of `TOOLCRIB_HOME`. */
  home?: string;
  /** The folder whose trust decides which projects' code a tool may import. Default: `home`. */
  trustHome?: HomeFolders;
  /** The wall to use, in place of `TOOLCRIB_WALL`. Default: the strongest that works. */
  wall?: string;
  /** Whether commands may run on an overlay, in place of `TOOLCRIB_OVERLAY`. Default: wherever one works. */
  overlay?: boolean;
  /** Open even if the policy requires a kernel wall and there is none. Calls are still refused. */
  evenWithoutWall?: boolean;
  /** Asks whether to trust a workspace whose own files, named in `ignored`, do not count yet. `summary` says what they run. */
  offerTrust?(folder: string, ignored: string[], summary: string[]): Promise<"yes" | "no" | "never">;
  /** The host is opened only to be looked at, so a policy file from a folder that is not trusted starts no server. */
  inspecting?: boolean;
  /** Follow the tool folders and the policy between calls too, so that listeners hear of changes. */
  watch?: boolean;
  /** Start processes before their calls come, unless `TOOLCRIB_AHEAD` says otherwise. It needs `watch`. */
  startsAhead?: boolean;
  /** It serves one client, in another process. A burst of that client's calls then takes a shorter way. */
  hasOneClient?: boolean;
  /** Gets what the user should know: a broken tool file, a setting with no effect. */
  notify?(line: string): void;
}

export function toolFoldersOf({ tools = [] }: HostOptions): string[] {
  return tools.map((folder) => existingFolder(folder, "tool folder"));
}

/** The policy that was asked for by name, if any was. */
export function namedPolicyOf(
  { policy = Deno.env.get("TOOLCRIB_POLICY") || installation().bakedPolicy }: HostOptions,
): HostOptions["policy"] {
  return typeof policy === "string" && !isPresetName(policy) ? resolve(policy) : policy;
}
