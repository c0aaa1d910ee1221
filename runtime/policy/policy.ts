import type { JsonObject } from "../shared/json.ts";
import type { Classification, ToolLimits } from "../shared/manifest.ts";

export type Permission = "APPROVE" | "ASK_USER" | "DENY";

/** What the policy knows of a tool. */
export interface Subject {
  name: string;
  /** Every class that it draws on; its own comes first. */
  classes: readonly Classification[];
  category?: string;
  alwaysAsk: boolean;
}

export interface Decision {
  permission: Permission;
  /** A clause that names the deciding setting and its place: `tools.run_shell is DENY (toolcrib.yaml:3)`. */
  reason: string;
}

/** The settings of a loaded policy that shape a tool's process. Every field is present, empty where the file is silent. */
export interface PolicySettings {
  /** Absolute paths of the files that this policy was read from. */
  files: string[];
  protect: string[];
  unprotect: string[];
  network: { allowPrivate: string[]; allowOnly?: string[] };
  /** Tool name to the environment variables that it may have. */
  secrets: Record<string, string[]>;
  config: Record<string, JsonObject>;
  sandbox: { requireKernelWall: boolean; shell: { network: boolean; read: string[]; write: string[] } };
  limits: ToolLimits & { callsPerMinute: Record<string, number> };
}

export interface Policy extends PolicySettings {
  /** The preset's name or the file's path, for messages. */
  label: string;
}
